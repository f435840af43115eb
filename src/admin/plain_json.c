#include "admin/plain_json.h"

/* References let a short reply stand for a huge or a deep value. What passes a limit is left out.
 */
struct copy {
    struct json_writer *w;
    size_t size_end;
    int depth;
};

enum { COPY_SIZE_MAX = 64 * MIB };

static void copy_scalar(struct json_writer *w, const char *key, const struct json *value) {
    int64_t whole;
    if (value->type == JSON_STRING)
        json_add(w, key, value->text);
    else if (value->type == JSON_BOOL)
        json_add_bool(w, key, json_bool(value, false));
    else if (slice_to_i64(value->text, &whole))
        json_add_int(w, key, whole);
    else
        json_add_real(w, key, json_real(value, 0));
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than JSON_DEPTH_MAX. */
static void copy_value(struct copy *c, const char *key, const struct json *value) {
    if (value == NULL || value->type == JSON_NULL || c->depth > JSON_DEPTH_MAX) {
        json_add_raw(c->w, key, SLICE("null"));
        return;
    }
    bool object = value->type == JSON_OBJECT;
    if (!object && value->type != JSON_ARRAY) {
        copy_scalar(c->w, key, value);
        return;
    }
    (object ? json_begin_object : json_begin_array)(c->w, key);
    c->depth++;
    JSON_FOR_EACH (child, value) {
        if (c->w->out->size > c->size_end) break;
        if (object) json_key(c->w, child->key->text);
        copy_value(c, NULL, child);
    }
    c->depth--;
    (object ? json_end_object : json_end_array)(c->w);
}

void json_add_value(struct json_writer *w, const char *key, const struct json *value) {
    copy_value(&(struct copy){w, w->out->size + COPY_SIZE_MAX, 0}, key, value);
}
