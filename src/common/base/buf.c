#include "common/base/buf.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { FIRST_CAPACITY = 64 };

void buf_free(struct buf *b) {
    free(b->data);
    *b = (struct buf){0};
}

void buf_grow(struct buf *b, size_t more) {
    CRK_ASSERT(more <= SIZE_MAX / 2 - b->size);
    b->capacity = MAX(b->size + more, MAX(b->capacity * 2, FIRST_CAPACITY));
    b->data = mem_resize(b->data, b->capacity, 1);
}

static size_t count_digits(uint64_t value) {
    size_t count = 1;
    for (; value >= 10000; value /= 10000) count += 4;
    return count + (value >= 10) + (value >= 100) + (value >= 1000);
}

uint8_t *put_decimal(uint8_t *at, int64_t value) {
    static const char pairs[] = "00010203040506070809101112131415161718192021222324"
                                "25262728293031323334353637383940414243444546474849"
                                "50515253545556575859606162636465666768697071727374"
                                "75767778798081828384858687888990919293949596979899";
    if (value >= 0 && value < 10) {
        *at = (uint8_t)('0' + value);
        return at + 1;
    }
    if (value < 0) *at++ = '-';
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    size_t count = count_digits(rest), left = count;
    for (; left >= 2; left -= 2, rest /= 100) memcpy(at + left - 2, pairs + 2 * (rest % 100), 2);
    if (left > 0) *at = (uint8_t)('0' + rest);
    return at + count;
}

void buf_add_decimal(struct buf *b, int64_t value) {
    buf_commit(b, put_decimal(buf_reserve(b, DECIMAL_SIZE_MAX), value));
}

void buf_printf(struct buf *b, const char *format, ...) {
    va_list args, again;
    va_start(args, format);
    va_copy(again, args);
    int size = vsnprintf(NULL, 0, format, args);
    CRK_ASSERT(size >= 0);
    vsnprintf((char *)buf_reserve(b, (size_t)size + 1), (size_t)size + 1, format, again);
    b->size += (size_t)size;
    va_end(again);
    va_end(args);
}

void buf_drop_front(struct buf *b, size_t count) {
    CRK_ASSERT(count <= b->size);
    b->size -= count;
    if (count > 0) memmove(b->data, b->data + count, b->size);
}

const char *buf_text(struct buf *b) {
    *buf_reserve(b, 1) = '\0';
    return (const char *)b->data;
}
