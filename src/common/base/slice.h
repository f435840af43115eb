/* slice.h: borrowed bytes, and a bounds-checked cursor over them. Allocates only in slice_dup. */
#ifndef CROCKET_COMMON_BASE_SLICE_H
#define CROCKET_COMMON_BASE_SLICE_H

#include <endian.h>
#include <string.h>

#include "common/base/core.h"

/* Not NUL-terminated. `data` is NULL in a slice that stands for "absent". */
struct slice {
    const uint8_t *data;
    size_t size;
};

#define SLICE(literal) ((struct slice){(const uint8_t *)(literal), sizeof("" literal) - 1})
#define SLICE_NONE ((struct slice){NULL, 0})
/* The two arguments of printf's "%.*s". */
#define SLICE_ARG(s) (int)(s).size, (s).data != NULL ? (const char *)(s).data : ""

static inline struct slice slice_of(const void *data, size_t size) {
    return (struct slice){data, size};
}

static inline struct slice slice_text(const char *text) {
    return slice_of(text, text != NULL ? strlen(text) : 0);
}

static inline bool slice_equal(struct slice a, struct slice b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool slice_is(struct slice s, const char *text) {
    return slice_equal(s, slice_text(text));
}

static inline bool slice_starts_with(struct slice s, struct slice prefix) {
    return s.size >= prefix.size && slice_equal(slice_of(s.data, prefix.size), prefix);
}

/* What follows the first `count` bytes. */
static inline struct slice slice_skip(struct slice s, size_t count) {
    CRK_ASSERT(count <= s.size);
    return count == 0 ? s : slice_of(s.data + count, s.size - count);
}

bool slice_is_nocase(struct slice s, const char *text);
int slice_compare(struct slice a, struct slice b);
struct slice slice_trim(struct slice s); /* Drops bytes up to 0x20 at both ends, as Java does. */
char *slice_dup(struct slice s);         /* A NUL-terminated copy, which the caller frees. */

/* Copies the bytes to `*room`, which it advances, and points `s` at the copy. Absent stays so. */
static inline void slice_relocate(struct slice *s, uint8_t **room) {
    if (s->data == NULL) return;
    s->data = memcpy(*room, s->data, s->size);
    *room += s->size;
}

/* Moves the text before the next `separator` from `rest` to `part`. False once `rest` is empty. */
bool slice_split(struct slice *rest, char separator, struct slice *part);

/* An optional sign and decimal digits, nothing else. False on overflow too. */
bool slice_to_i64(struct slice s, int64_t *value);

/* Reads the digits that `s` begins with, but no more than 18, which cannot overflow. Returns how
 * many it read. */
static inline size_t slice_read_digits(struct slice s, int64_t *value) {
    size_t count = 0;
    int64_t sum = 0;
    for (size_t limit = MIN(s.size, 18); count < limit; count++) {
        uint64_t digit = (uint64_t)s.data[count] - '0';
        if (digit > 9) break;
        sum = sum * 10 + (int64_t)digit;
    }
    *value = sum;
    return count;
}

/* Negative if `c` is no hexadecimal digit. */
static inline int hex_digit_value(uint8_t c) {
    if (c >= '0' && c <= '9') return c - '0';
    if (c >= 'a' && c <= 'f') return c - 'a' + 10;
    return c >= 'A' && c <= 'F' ? c - 'A' + 10 : -1;
}

static inline uint32_t load_be32(const uint8_t *at) {
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return be32toh(value);
}

static inline uint64_t load_be64(const uint8_t *at) {
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return be64toh(value);
}

static inline uint64_t load_le64(const uint8_t *at) {
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return le64toh(value);
}

static inline void store_be32(uint8_t *at, uint32_t value) {
    value = htobe32(value);
    memcpy(at, &value, sizeof value);
}

static inline void store_be64(uint8_t *at, uint64_t value) {
    value = htobe64(value);
    memcpy(at, &value, sizeof value);
}

/* Failure sticks, and reads past it give zeros: check `failed` once, before using what was read. */
struct cursor {
    struct slice rest;
    bool failed;
};

static inline struct slice cursor_take(struct cursor *c, size_t size) {
    if (size > c->rest.size) c->failed = true;
    struct slice taken = {c->rest.data, c->failed ? 0 : size};
    c->rest = slice_skip(c->rest, taken.size);
    return taken;
}

static inline uint8_t cursor_u8(struct cursor *c) {
    struct slice bytes = cursor_take(c, 1);
    return c->failed ? 0 : bytes.data[0];
}

static inline uint16_t cursor_be16(struct cursor *c) {
    struct slice bytes = cursor_take(c, 2);
    return (uint16_t)(c->failed ? 0 : bytes.data[0] << 8 | bytes.data[1]);
}

static inline uint32_t cursor_be32(struct cursor *c) {
    struct slice bytes = cursor_take(c, 4);
    return c->failed ? 0 : load_be32(bytes.data);
}

static inline uint64_t cursor_be64(struct cursor *c) {
    struct slice bytes = cursor_take(c, 8);
    return c->failed ? 0 : load_be64(bytes.data);
}

#endif
