#include "broker/catalog/config_json.h"

int64_t members_int(struct members *m, const char *key, int64_t min, int64_t max, int64_t absent) {
    const struct json *member = json_get(m->object, key);
    if (member == NULL) return absent;
    int64_t value;
    if (slice_to_i64(json_text(member), &value) && value >= min && value <= max) return value;
    if (m->status == CRK_OK)
        m->status = crk_fail(m->err, CRK_EINVAL, "%s is not an integer in %jd..%jd", key,
                             (intmax_t)min, (intmax_t)max);
    return absent;
}

bool members_bool(struct members *m, const char *key, bool absent) {
    const struct json *member = json_get(m->object, key);
    bool readable = json_bool(member, true) == json_bool(member, false);
    if (member != NULL && !readable && m->status == CRK_OK)
        m->status = crk_fail(m->err, CRK_EINVAL, "%s is neither true nor false", key);
    return json_bool(member, absent);
}

/* Source text will not do: it can hold bare keys, and a $ref whose path means nothing once stored.
 * Checks the size as it goes, because references can multiply a small request. */
static bool copy_value(struct json_writer *w, const struct json *value, int depth) {
    if (depth > CONFIG_JSON_DEPTH_MAX || w->out->size > CONFIG_JSON_SIZE_MAX) return false;
    if (value->type == JSON_OBJECT || value->type == JSON_ARRAY) {
        bool object = value->type == JSON_OBJECT;
        (object ? json_begin_object : json_begin_array)(w, NULL);
        JSON_FOR_EACH (child, value) {
            if (object) json_key(w, json_text(child->key));
            if (!copy_value(w, child, depth + 1)) return false;
        }
        (object ? json_end_object : json_end_array)(w);
    } else if (value->type == JSON_STRING) {
        json_add(w, NULL, value->text);
    } else {
        json_add_raw(w, NULL, value->type == JSON_NULL ? SLICE("null") : value->text);
    }
    return true;
}

static bool has_key(const struct json *object, struct slice key) {
    JSON_FOR_EACH (member, object) {
        if (slice_equal(json_text(member->key), key)) return true;
    }
    return false;
}

static bool copy_other_members(struct json_writer *w, const struct json *source) {
    struct buf text = {0};
    buf_add(&text, buf_slice(w->out));
    buf_add_u8(&text, '}');
    struct json *written;
    crk_error err;
    CRK_ASSERT(json_parse(buf_slice(&text), &written, &err) == CRK_OK);
    bool fits = true;
    JSON_FOR_EACH (member, source) {
        if (!fits || member->type == JSON_NULL || has_key(written, json_text(member->key)))
            continue;
        json_key(w, json_text(member->key));
        fits = copy_value(w, member, 1);
    }
    json_free(written);
    buf_free(&text);
    return fits;
}

int config_json_end(struct json_writer *w, const struct json *source, crk_error *err) {
    bool fits = source == NULL || copy_other_members(w, source);
    json_end_object(w);
    if (fits && w->out->size <= CONFIG_JSON_SIZE_MAX) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "the config is larger than %d bytes or deeper than %d levels",
                    CONFIG_JSON_SIZE_MAX, CONFIG_JSON_DEPTH_MAX);
}

struct stored_config stored_config_find(struct catalog *catalog, struct slice name) {
    struct stored_config stored = {0};
    crk_error err;
    if (catalog_find_json(catalog, name, &stored.text) &&
        json_parse(buf_slice(&stored.text), &stored.root, &err) != CRK_OK)
        stored.root = NULL;
    return stored;
}

void stored_config_free(struct stored_config *stored) {
    json_free(stored->root);
    buf_free(&stored->text);
}
