#include "common/base/base64.h"

enum { DIGIT_BITS = 6, DIGIT_MASK = 63, BYTE_BITS = 8, GROUP_DIGITS = 4, DIGIT_COUNT = 64 };

static const char *const alphabets[] = {
    [BASE64_STANDARD] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
    [BASE64_URL] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_",
};

void base64_encode(struct buf *out, enum base64_alphabet alphabet, struct slice bytes) {
    const char *digits = alphabets[alphabet];
    size_t begin = out->size;
    uint32_t bits = 0, held = 0;
    for (size_t i = 0; i < bytes.size; i++) {
        bits = bits << BYTE_BITS | bytes.data[i];
        for (held += BYTE_BITS; held >= DIGIT_BITS; held -= DIGIT_BITS)
            buf_add_u8(out, (uint8_t)digits[bits >> (held - DIGIT_BITS) & DIGIT_MASK]);
    }
    if (held > 0) buf_add_u8(out, (uint8_t)digits[bits << (DIGIT_BITS - held) & DIGIT_MASK]);
    while ((out->size - begin) % GROUP_DIGITS != 0) buf_add_u8(out, '=');
}

bool base64_decode(struct buf *out, enum base64_alphabet alphabet, struct slice text) {
    const char *digits = alphabets[alphabet];
    while (text.size > 0 && text.data[text.size - 1] == '=') text.size--;
    uint32_t bits = 0, held = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = memchr(digits, text.data[i], DIGIT_COUNT);
        if (digit == NULL) return false;
        bits = bits << DIGIT_BITS | (uint32_t)(digit - digits);
        held += DIGIT_BITS;
        if (held < BYTE_BITS) continue;
        held -= BYTE_BITS;
        buf_add_u8(out, (uint8_t)(bits >> held));
    }
    return held < DIGIT_BITS;
}
