/* json_writer.h: writes compact JSON at the end of a buffer, placing the commas itself.
 * `key` is NULL for the root, for an array's item, and after one of the json_key calls.
 * Bytes that are not UTF-8 become U+FFFD.
 *     struct json_writer w = {.out = &body}; */
#ifndef CROCKET_COMMON_PROTOCOL_JSON_WRITER_H
#define CROCKET_COMMON_PROTOCOL_JSON_WRITER_H

#include "common/base/buf.h"

struct json_writer {
    struct buf *out;
    bool needs_comma;
};

void json_begin_object(struct json_writer *w, const char *key);
void json_end_object(struct json_writer *w);
void json_begin_array(struct json_writer *w, const char *key);
void json_end_array(struct json_writer *w);

void json_add(struct json_writer *w, const char *key, struct slice value);
void json_add_text(struct json_writer *w, const char *key, const char *value);
void json_add_int(struct json_writer *w, const char *key, int64_t value);
void json_add_real(struct json_writer *w, const char *key, double value);
void json_add_bool(struct json_writer *w, const char *key, bool value);
void json_add_raw(struct json_writer *w, const char *key, struct slice json); /* As it is. */

void json_key(struct json_writer *w, struct slice key);
void json_key_int(struct json_writer *w, int64_t key, bool quoted);
/* Makes the value just written a key, for fastjson's maps that are keyed by objects. */
void json_key_from_value(struct json_writer *w);

/* A string with its quotes and escapes. */
void json_quote(struct buf *out, struct slice text);

#endif
