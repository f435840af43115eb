#include "common/protocol/json.h"

#include <stdlib.h>

enum { REAL_TEXT_MAX = 63 };

const struct json *json_first(const struct json *parent) {
    return parent != NULL ? parent->first : NULL;
}

size_t json_count(const struct json *parent) {
    size_t count = 0;
    JSON_FOR_EACH (child, parent) count++;
    return count;
}

/* Of several members with one key, Java keeps the last. */
const struct json *json_get(const struct json *object, const char *key) {
    if (object == NULL || object->type != JSON_OBJECT) return NULL;
    struct slice name = slice_text(key);
    const struct json *found = NULL;
    JSON_FOR_EACH (member, object) {
        if (slice_equal(member->key->text, name)) found = member;
    }
    return found != NULL && found->type != JSON_NULL ? found : NULL;
}

struct slice json_text(const struct json *value) {
    if (value == NULL) return SLICE_NONE;
    bool has_text =
        value->type == JSON_STRING || value->type == JSON_NUMBER || value->type == JSON_BOOL;
    return has_text ? value->text : SLICE_NONE;
}

int64_t json_int(const struct json *value, int64_t fallback) {
    int64_t number;
    return slice_to_i64(json_text(value), &number) ? number : fallback;
}

double json_real(const struct json *value, double fallback) {
    struct slice text = json_text(value);
    if (text.size == 0 || text.size > REAL_TEXT_MAX) return fallback;
    char copy[REAL_TEXT_MAX + 1] = {0}, *end;
    memcpy(copy, text.data, text.size);
    double number = strtod(copy, &end);
    return end == copy + text.size ? number : fallback;
}

bool json_bool(const struct json *value, bool fallback) {
    struct slice text = json_text(value);
    if (slice_is_nocase(text, "true")) return true;
    return slice_is_nocase(text, "false") ? false : fallback;
}

int json_enum(const struct json *value, const char *const *names, size_t count, int fallback) {
    struct slice text = json_text(value);
    for (size_t i = 0; i < count && text.size > 0; i++)
        if (slice_is(text, names[i])) return (int)i;
    int64_t ordinal = json_int(value, -1);
    return ordinal >= 0 && (uint64_t)ordinal < count ? (int)ordinal : fallback;
}
