#include "common/protocol/json_writer.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/utf8.h"
#include "common/protocol/json_scan.h"

/* Whether any of the word's bytes needs an escape, or is outside ASCII. */
static CRK_INLINE bool has_special(uint64_t word) {
    return (scan_word(word, '"', '\\') | scan_word_under(word, ' ') | (word & EACH_BYTE(0x80))) !=
           0;
}

/* Copies the ASCII that needs no escape from the start of `text`, and returns its size. Whatever
 * follows it may be copied too. */
static CRK_INLINE size_t copy_plain(uint8_t *to, struct slice text) {
    size_t size = 0;
#ifdef __SSE2__
    for (; text.size - size >= sizeof(__m128i); size += sizeof(__m128i)) {
        __m128i bytes = _mm_loadu_si128((const void *)(text.data + size));
        _mm_storeu_si128((void *)(to + size), bytes);
        /* The comparison is signed, so it also finds bytes outside ASCII. */
        unsigned stops = (unsigned)_mm_movemask_epi8(_mm_cmplt_epi8(bytes, _mm_set1_epi8(' '))) |
                         scan_block(text.data + size, '"', '\\');
        if (stops != 0) return size + (size_t)__builtin_ctz(stops);
    }
#endif
    for (; text.size - size >= 8 && !has_special(load_le64(text.data + size)); size += 8)
        memcpy(to + size, text.data + size, 8);
    for (; size < text.size; size++) {
        uint8_t c = text.data[size];
        if (c < ' ' || c >= 0x80 || c == '"' || c == '\\') break;
        to[size] = c;
    }
    return size;
}

static void add_code_point(struct buf *out, uint32_t c) {
    if (c < ' ') {
        buf_add(out, c < 0x10 ? SLICE("\\u000") : SLICE("\\u001"));
        buf_add_u8(out, (uint8_t) "0123456789abcdef"[c & 0xF]);
        return;
    }
    if (c == '"' || c == '\\') buf_add_u8(out, '\\');
    uint8_t *room = buf_reserve(out, UTF8_SIZE_MAX);
    out->size += (size_t)(utf8_put(room, c) - room);
}

/* From the first byte that is not plain. Apart, so that plain text pays nothing for it. */
__attribute__((noinline)) static void quote_rest(struct buf *out, struct slice text) {
    while (text.size > 0) {
        add_code_point(out, utf8_take(&text));
        size_t size = copy_plain(buf_reserve(out, text.size), text);
        out->size += size;
        text = slice_skip(text, size);
    }
    buf_add_u8(out, '"');
}

void json_quote(struct buf *out, struct slice text) {
    uint8_t *at = buf_reserve(out, text.size + 2);
    size_t size = copy_plain(at + 1, text);
    at[0] = at[size + 1] = '"';
    if (size == text.size) {
        out->size += size + 2;
    } else {
        out->size += size + 1;
        quote_rest(out, slice_skip(text, size));
    }
}

static void begin_value(struct json_writer *w, const char *key) {
    if (key != NULL) json_key(w, slice_text(key));
    if (w->needs_comma) buf_add_u8(w->out, ',');
    w->needs_comma = true;
}

static void begin_container(struct json_writer *w, const char *key, uint8_t bracket) {
    begin_value(w, key);
    buf_add_u8(w->out, bracket);
    w->needs_comma = false;
}

static void end_container(struct json_writer *w, uint8_t bracket) {
    buf_add_u8(w->out, bracket);
    w->needs_comma = true;
}

void json_begin_object(struct json_writer *w, const char *key) {
    begin_container(w, key, '{');
}

void json_end_object(struct json_writer *w) {
    end_container(w, '}');
}

void json_begin_array(struct json_writer *w, const char *key) {
    begin_container(w, key, '[');
}

void json_end_array(struct json_writer *w) {
    end_container(w, ']');
}

void json_add(struct json_writer *w, const char *key, struct slice value) {
    begin_value(w, key);
    json_quote(w->out, value);
}

void json_add_text(struct json_writer *w, const char *key, const char *value) {
    json_add(w, key, slice_text(value));
}

void json_add_int(struct json_writer *w, const char *key, int64_t value) {
    begin_value(w, key);
    buf_add_decimal(w->out, value);
}

void json_add_real(struct json_writer *w, const char *key, double value) {
    char text[32] = "null"; /* JSON has no infinity and no NaN. */
    for (int digits = DBL_DIG; isfinite(value) && digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value) break;
    }
    json_add_raw(w, key, slice_text(text));
}

void json_add_bool(struct json_writer *w, const char *key, bool value) {
    json_add_raw(w, key, value ? SLICE("true") : SLICE("false"));
}

void json_add_raw(struct json_writer *w, const char *key, struct slice json) {
    begin_value(w, key);
    buf_add(w->out, json);
}

void json_key(struct json_writer *w, struct slice key) {
    if (w->needs_comma) buf_add_u8(w->out, ',');
    json_quote(w->out, key);
    json_key_from_value(w);
}

void json_key_int(struct json_writer *w, int64_t key, bool quoted) {
    begin_value(w, NULL);
    if (quoted) buf_add_u8(w->out, '"');
    buf_add_decimal(w->out, key);
    if (quoted) buf_add_u8(w->out, '"');
    json_key_from_value(w);
}

void json_key_from_value(struct json_writer *w) {
    buf_add_u8(w->out, ':');
    w->needs_comma = false;
}
