/* buf.h: a growable run of bytes. A zeroed struct is an empty buffer. Growing moves `data`. */
#ifndef CROCKET_COMMON_BASE_BUF_H
#define CROCKET_COMMON_BASE_BUF_H

#include "common/base/slice.h"

struct buf {
    uint8_t *data;
    size_t size, capacity;
};

void buf_free(struct buf *b); /* Leaves it empty and usable. */
void buf_grow(struct buf *b, size_t more);

/* Returns room for `more` bytes at the end, without counting them in `size`. */
static inline uint8_t *buf_reserve(struct buf *b, size_t more) {
    if (b->data == NULL || more > b->capacity - b->size) buf_grow(b, more);
    return b->data + b->size;
}

/* Counts what has been written to reserved room, up to `end`. */
static inline void buf_commit(struct buf *b, const uint8_t *end) {
    b->size = (size_t)(end - b->data);
    CRK_ASSERT(b->size <= b->capacity);
}

/* These three write into room that the caller has reserved, and return the end of what they wrote.
 */
static inline uint8_t *put_bytes(uint8_t *at, struct slice bytes) {
    if (bytes.size > 0) memcpy(at, bytes.data, bytes.size);
    return at + bytes.size;
}

/* For bytes that are usually few, which it moves without a call. They may overlap the room. */
static CRK_INLINE uint8_t *put_few(uint8_t *at, struct slice bytes) {
    uint8_t head[8], tail[8];
    if (bytes.size < 4 || bytes.size > 16) {
        if (bytes.size > 0) memmove(at, bytes.data, bytes.size);
    } else if (bytes.size >= 8) {
        memcpy(head, bytes.data, 8);
        memcpy(tail, bytes.data + bytes.size - 8, 8);
        memcpy(at, head, 8);
        memcpy(at + bytes.size - 8, tail, 8);
    } else {
        memcpy(head, bytes.data, 4);
        memcpy(tail, bytes.data + bytes.size - 4, 4);
        memcpy(at, head, 4);
        memcpy(at + bytes.size - 4, tail, 4);
    }
    return at + bytes.size;
}

enum { DECIMAL_SIZE_MAX = 20 };
uint8_t *put_decimal(uint8_t *at, int64_t value);

/* Adds `more` bytes for the caller to fill. */
static inline uint8_t *buf_extend(struct buf *b, size_t more) {
    uint8_t *room = buf_reserve(b, more);
    b->size += more;
    return room;
}

static inline void buf_add(struct buf *b, struct slice bytes) {
    if (bytes.size > 0) memcpy(buf_extend(b, bytes.size), bytes.data, bytes.size);
}

static inline void buf_add_text(struct buf *b, const char *text) {
    buf_add(b, slice_text(text));
}

static inline void buf_add_u8(struct buf *b, uint8_t value) {
    *buf_extend(b, 1) = value;
}

static inline void buf_add_be16(struct buf *b, uint16_t value) {
    value = htobe16(value);
    buf_add(b, slice_of(&value, sizeof value));
}

static inline void buf_add_be32(struct buf *b, uint32_t value) {
    store_be32(buf_extend(b, 4), value);
}

static inline void buf_add_be64(struct buf *b, uint64_t value) {
    store_be64(buf_extend(b, 8), value);
}

static inline struct slice buf_slice(const struct buf *b) {
    return slice_of(b->data, b->size);
}

void buf_add_decimal(struct buf *b, int64_t value);
void buf_printf(struct buf *b, const char *format, ...) CRK_PRINTF(2, 3);
void buf_drop_front(struct buf *b, size_t count);
/* The content with a NUL after it, valid until the next change. */
const char *buf_text(struct buf *b);

#endif
