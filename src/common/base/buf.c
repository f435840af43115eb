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

void buf_add_decimal(struct buf *b, int64_t value) {
    uint8_t digits[20];
    size_t first = sizeof digits;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do {
        digits[--first] = (uint8_t)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    if (value < 0) digits[--first] = '-';
    buf_add(b, slice_of(digits + first, sizeof digits - first));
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
