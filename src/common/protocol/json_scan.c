#include "common/protocol/json_scan.h"

#include "common/base/buf.h"
#include "common/base/utf8.h"

enum { UNIT_ESCAPE_SIZE = 6 }; /* A backslash, 'u' and four digits. */

/* The UTF-16 unit that is escaped at `at`, or a negative number. */
static int32_t escaped_unit(const uint8_t *at, const uint8_t *end) {
    if (end - at < UNIT_ESCAPE_SIZE || at[0] != '\\' || at[1] != 'u') return -1;
    int32_t unit = 0;
    for (size_t i = 2; i < UNIT_ESCAPE_SIZE; i++) {
        int digit = hex_digit_value(at[i]);
        if (digit < 0) return -1;
        unit = unit << 4 | digit;
    }
    return unit;
}

static const uint8_t *unescape_units(const uint8_t *at, const uint8_t *end, uint8_t **to) {
    int32_t unit = escaped_unit(at, end);
    if (unit < 0) return NULL;
    at += UNIT_ESCAPE_SIZE;
    if (unit >= UTF16_HIGH_FIRST && unit <= UTF16_LOW_LAST) {
        int32_t low = escaped_unit(at, end);
        if (unit < UTF16_LOW_FIRST && low >= UTF16_LOW_FIRST && low <= UTF16_LOW_LAST) {
            unit = UTF16_PAIRED_FIRST + ((unit - UTF16_HIGH_FIRST) << 10) + (low - UTF16_LOW_FIRST);
            at += UNIT_ESCAPE_SIZE;
        } else {
            unit = '?';
        }
    }
    *to = utf8_put(*to, (uint32_t)unit);
    return at;
}

__attribute__((noinline)) static const uint8_t *unescape_one(const uint8_t *at, const uint8_t *end,
                                                             uint8_t **to) {
    static const uint8_t meanings[UINT8_MAX + 1] = {
        ['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['\''] = '\'', ['b'] = '\b',
        ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t',  ['v'] = '\v',
    };
    if (end - at < 2 || meanings[at[1]] == 0) return unescape_units(at, end, to);
    *(*to)++ = meanings[at[1]];
    return at + 2;
}

/* Every send's properties are full of these, as separators. */
static bool is_low_escape(const uint8_t *at, const uint8_t *end) {
    return end - at >= UNIT_ESCAPE_SIZE && memcmp(at + 1, "u000", 4) == 0 && at[5] >= '0' &&
           at[5] <= '9';
}

const uint8_t *json_unescape(const uint8_t *at, const uint8_t *end, uint8_t **to) {
    uint8_t *next = *to; /* In a register: any byte written might be part of `*to`. */
    while (at < end && *at != '"') {
        if (*at != '\\') {
            size_t size = (size_t)(json_skip_plain(at, end) - at);
            next = put_few(next, slice_of(at, size));
            at += size;
        } else if (is_low_escape(at, end)) {
            *next++ = (uint8_t)(at[5] - '0');
            at += UNIT_ESCAPE_SIZE;
        } else {
            *to = next;
            at = unescape_one(at, end, to);
            if (at == NULL) return NULL;
            next = *to;
        }
    }
    *to = next;
    return at < end ? at + 1 : NULL;
}
