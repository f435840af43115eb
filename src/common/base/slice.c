#include "common/base/slice.h"

#include <strings.h>

#include "common/base/scan.h"

bool slice_is_nocase(struct slice s, const char *text) {
    return s.size == strlen(text) &&
           (s.size == 0 || strncasecmp((const char *)s.data, text, s.size) == 0);
}

int slice_compare(struct slice a, struct slice b) {
    size_t shared = MIN(a.size, b.size);
    int order = shared == 0 ? 0 : memcmp(a.data, b.data, shared);
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

struct slice slice_trim(struct slice s) {
    while (s.size > 0 && s.data[0] <= ' ') s = slice_skip(s, 1);
    while (s.size > 0 && s.data[s.size - 1] <= ' ') s.size--;
    return s;
}

char *slice_dup(struct slice s) {
    char *copy = mem_alloc(s.size + 1);
    if (s.size > 0) memcpy(copy, s.data, s.size);
    return copy;
}

bool slice_split(struct slice *rest, char separator, struct slice *part) {
    if (rest->size == 0) return false;
    const uint8_t *at = rest->data, *end = at + rest->size;
    const uint8_t *stop = scan_for(at, end, (uint8_t)separator, (uint8_t)separator);
    const uint8_t *next = stop + (stop < end);
    *part = slice_of(at, (size_t)(stop - at));
    *rest = slice_of(next, (size_t)(end - next));
    return true;
}

bool slice_to_i64(struct slice s, int64_t *value) {
    bool negative = s.size > 0 && s.data[0] == '-';
    if (negative || (s.size > 0 && s.data[0] == '+')) s = slice_skip(s, 1);
    if (s.size == 0) return false;
    int64_t sum;
    size_t read = slice_read_digits(s, &sum);
    sum = -sum; /* Kept negative, since that side reaches one further. */
    for (size_t i = read; i < s.size; i++) {
        int digit = s.data[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_sub_overflow(sum, digit, &sum))
            return false;
    }
    if (!negative && sum == INT64_MIN) return false;
    *value = negative ? sum : -sum;
    return true;
}
