/* For binary formats, in which moving a byte ruins all that follows: most mutations overwrite one
 * number in place, often with a value at which arithmetic goes wrong. */
#include "common/base/slice.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t size_max);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t size_max, unsigned seed);

static size_t draw(uint64_t *state, size_t limit) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*state >> 33) % limit;
}

static uint64_t change(uint64_t number, uint64_t *state) {
    static const uint64_t edges[] = {0,         INT32_MAX, UINT32_MAX, INT64_MAX / 4, INT64_MAX / 2,
                                     INT64_MAX, UINT64_MAX};
    switch (draw(state, 4)) {
    case 0: return number + draw(state, 17) - 8;
    case 1: return number ^ UINT64_C(1) << draw(state, 64);
    case 2: return (number & ~(uint64_t)UINT16_MAX) | draw(state, 4096);
    default: return edges[draw(state, ARRAY_SIZE(edges))] + draw(state, 3) - 1;
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t size_max, unsigned seed) {
    uint64_t state = seed;
    if (size < sizeof state || draw(&state, 4) == 0) return LLVMFuzzerMutate(data, size, size_max);
    uint8_t *at = data + draw(&state, size - sizeof state + 1);
    store_be64(at, change(load_be64(at), &state));
    return size;
}
