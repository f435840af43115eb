/* Text to numbers, for value.h. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "broker/filter/sql/value.h"
#include "common/base/utf8.h"

enum {
    DIGITS_KEPT = 800,      /* A tie between two doubles has at most 768 digits. */
    DIGITS_EXACT = 15,      /* So many always fit a double, */
    POWER_EXACT = 22,       /* and so does ten to this power. */
    EXPONENT_MAX = 1 << 24, /* Beyond what the digits of any text could make up for. */
};

/* digits * 10^exponent, or digits * 2^exponent in base 16. */
struct numeral {
    int base;
    size_t count;
    int64_t exponent;
    char digits[DIGITS_KEPT + 1];
};

static bool take(struct slice *rest, char c) {
    if (rest->size == 0 || rest->data[0] != (uint8_t)c) return false;
    *rest = slice_skip(*rest, 1);
    return true;
}

static bool take_letter(struct slice *rest, char lower) {
    return take(rest, lower) || take(rest, (char)(lower - 'a' + 'A'));
}

/* True if it was a minus. */
static bool take_sign(struct slice *rest) {
    return !take(rest, '+') && take(rest, '-');
}

/* Integers may be written in the decimal digits of any script of Unicode's basic plane. */
static int take_integer_digit(struct slice *rest) {
    static const uint16_t zeros[] = {
        0x0660, 0x06F0, 0x07C0, 0x0966, 0x09E6, 0x0A66, 0x0AE6, 0x0B66, 0x0BE6,
        0x0C66, 0x0CE6, 0x0D66, 0x0DE6, 0x0E50, 0x0ED0, 0x0F20, 0x1040, 0x1090,
        0x17E0, 0x1810, 0x1946, 0x19D0, 0x1A80, 0x1A90, 0x1B50, 0x1BB0, 0x1C40,
        0x1C50, 0xA620, 0xA8D0, 0xA900, 0xA9D0, 0xA9F0, 0xAA50, 0xABF0, 0xFF10,
    };
    uint32_t c = rest->data[0];
    if (c < 0x80) {
        *rest = slice_skip(*rest, 1);
        return c - '0' < 10 ? (int)(c - '0') : -1;
    }
    c = utf8_take(rest);
    for (size_t i = 0; i < ARRAY_SIZE(zeros); i++)
        if (c - zeros[i] < 10) return (int)(c - zeros[i]);
    return -1;
}

bool sql_parse_long(struct slice text, int64_t *value) {
    bool negative = take_sign(&text);
    if (text.size == 0) return false;
    int64_t sum = 0;
    while (text.size > 0) {
        int digit = take_integer_digit(&text);
        if (digit < 0 || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, negative ? -digit : digit, &sum))
            return false;
    }
    *value = sum;
    return true;
}

/* Digits with at most one point. Of those past DIGITS_KEPT, rounding needs only to know whether any
 * is not zero, which one more digit stands for. */
static bool take_digits(struct slice *rest, struct numeral *n) {
    int step = n->base == 16 ? 4 : 1;
    bool any = false, fraction = false;
    for (;; any = true, *rest = slice_skip(*rest, 1)) {
        fraction = fraction || take(rest, '.');
        int digit = rest->size > 0 ? hex_digit_value(rest->data[0]) : -1;
        if (digit < 0 || digit >= n->base) return any;
        if (fraction) n->exponent -= step;
        if (n->count > DIGITS_KEPT) {
            n->exponent += step;
            if (digit != 0) n->digits[DIGITS_KEPT] = '1';
        } else if (n->count > 0 || digit != 0) {
            n->digits[n->count++] = (char)rest->data[0];
        }
    }
}

static bool take_exponent(struct slice *rest, struct numeral *n) {
    if (!take_letter(rest, n->base == 16 ? 'p' : 'e')) return n->base == 10;
    bool negative = take_sign(rest);
    int64_t sum = 0;
    size_t i = 0;
    for (; i < rest->size && rest->data[i] >= '0' && rest->data[i] <= '9'; i++)
        sum = MIN(sum * 10 + rest->data[i] - '0', EXPONENT_MAX);
    *rest = slice_skip(*rest, i);
    n->exponent += negative ? -sum : sum;
    return i > 0;
}

/* One operation on two exact values rounds correctly, and is much faster than strtod. */
static double small_value(const struct numeral *n) {
    int64_t digits = 0;
    double power = 1;
    for (size_t i = 0; i < n->count; i++) digits = digits * 10 + n->digits[i] - '0';
    for (int64_t i = imaxabs(n->exponent); i > 0; i--) power *= 10;
    return n->exponent < 0 ? (double)digits / power : (double)digits * power;
}

static double numeral_value(const struct numeral *n) {
    if (n->base == 10 && n->count <= DIGITS_EXACT && imaxabs(n->exponent) <= POWER_EXACT)
        return small_value(n);
    char text[DIGITS_KEPT + 32]; /* It has no point, so the locale does not matter. */
    snprintf(text, sizeof text, "%s%.*s%c%" PRId64, n->base == 16 ? "0x0" : "0", (int)n->count,
             n->digits, n->base == 16 ? 'p' : 'e', n->exponent);
    return strtod(text, NULL);
}

static bool parse_magnitude(struct slice text, double *value) {
    struct numeral n; /* Not zeroed: most of `digits` is never used. */
    bool hex = slice_starts_with(text, SLICE("0x")) || slice_starts_with(text, SLICE("0X"));
    n.base = hex ? 16 : 10;
    n.count = 0;
    n.exponent = 0;
    if (hex) text = slice_skip(text, 2);
    if (!take_digits(&text, &n) || !take_exponent(&text, &n)) return false;
    if (!take_letter(&text, 'd')) take_letter(&text, 'f');
    *value = numeral_value(&n);
    return text.size == 0;
}

bool sql_parse_double(struct slice text, double *value) {
    text = slice_trim(text);
    bool negative = take_sign(&text);
    if (slice_is(text, "NaN"))
        *value = NAN;
    else if (slice_is(text, "Infinity"))
        *value = INFINITY;
    else if (!parse_magnitude(text, value))
        return false;
    if (negative) *value = -*value;
    return true;
}
