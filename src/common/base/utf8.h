/* utf8.h: code points to and from UTF-8. */
#ifndef CROCKET_COMMON_BASE_UTF8_H
#define CROCKET_COMMON_BASE_UTF8_H

#include "common/base/slice.h"

enum {
    UTF8_REPLACEMENT = 0xFFFD,
    UTF8_SIZE_MAX = 4,
    UTF16_HIGH_FIRST = 0xD800, /* Each half of a surrogate pair carries ten bits. */
    UTF16_LOW_FIRST = 0xDC00,
    UTF16_LOW_LAST = 0xDFFF,
    UTF16_PAIRED_FIRST = 0x10000,
};

/* Takes one code point from `rest`, which is not empty. A malformed run gives UTF8_REPLACEMENT. */
uint32_t utf8_take(struct slice *rest);
/* Returns the end of what it wrote. */
uint8_t *utf8_put(uint8_t *to, uint32_t code_point);

#endif
