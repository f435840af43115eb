#include "unit.h"

void assert_slice_is(struct slice actual, const char *expected) {
    if (!slice_is(actual, expected)) fail_msg("\"%.*s\" != \"%s\"", SLICE_ARG(actual), expected);
}

void assert_contains(const char *text, const char *part) {
    if (strstr(text, part) == NULL) fail_msg("\"%s\" lacks \"%s\"", text, part);
}

void assert_ok(int status, const crk_error *err) {
    if (status != CRK_OK) fail_msg("error %d: %s", status, err->message);
}

uint64_t unit_random(uint64_t *seed) { /* SplitMix64 */
    uint64_t z = *seed += 0x9E3779B97F4A7C15U;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
    z = (z ^ z >> 27) * 0x94D049BB133111EBU;
    return z ^ z >> 31;
}

size_t unit_random_below(uint64_t *seed, size_t bound) {
    return (size_t)(unit_random(seed) % bound);
}

uint8_t *unit_mutate(uint64_t *seed, struct slice text, size_t *size) {
    static const char syntax[] = "\"\\{}[]:,u0-.$ ";
    *size = unit_random_below(seed, 4) == 0 ? 1 + unit_random_below(seed, text.size) : text.size;
    uint8_t *copy = memcpy(mem_alloc(*size), text.data, *size);
    for (size_t left = unit_random_below(seed, 4); left > 0; left--) {
        uint64_t choice = unit_random(seed);
        copy[unit_random_below(seed, *size)] =
            choice & 1 ? (uint8_t)(choice >> 8) : (uint8_t)syntax[(choice >> 8) % sizeof syntax];
    }
    return copy;
}
