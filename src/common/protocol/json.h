/* json.h: reads the fastjson dialect, in which a key can be any value: {0:"a"} and {{"k":1}:2}.
 * {"$ref":path} is resolved where the path leads to an earlier value, and is null otherwise.
 * Every accessor takes NULL or a value of another type, and then gives its fallback. */
#ifndef CROCKET_COMMON_PROTOCOL_JSON_H
#define CROCKET_COMMON_PROTOCOL_JSON_H

#include "common/base/error.h"
#include "common/base/slice.h"

enum { JSON_DEPTH_MAX = 32, JSON_VALUES_MAX = 4 * 1024 * 1024 }; /* Until json_set_limits. */

enum json_type { JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT };

struct json {
    enum json_type type;
    struct slice text;        /* A string's decoded bytes; for other types, the source text. */
    const struct json *key;   /* Of an object's member. */
    const struct json *first; /* An array's or object's first child. */
    const struct json *next;  /* The next sibling. */
};

#define JSON_FOR_EACH(child, parent)                                                               \
    for (const struct json *child = json_first(parent); child != NULL; child = child->next)

void json_set_limits(int depth, size_t values); /* Any thread. For the whole process. */

/* `text` must outlive the result, which json_free releases. Errors give the byte position. */
int json_parse(struct slice text, struct json **root, crk_error *err);
void json_free(struct json *root); /* Takes NULL too. */

const struct json *json_first(const struct json *parent);
size_t json_count(const struct json *parent);
const struct json *json_get(const struct json *object, const char *key); /* NULL for a null too. */
struct slice json_text(const struct json *value); /* Of a string, number or boolean, or NONE. */
int64_t json_int(const struct json *value, int64_t fallback); /* Also from a string of digits. */
double json_real(const struct json *value, double fallback);
bool json_bool(const struct json *value, bool fallback);
/* The index in `names` of an enum given by name or by ordinal. */
int json_enum(const struct json *value, const char *const *names, size_t count, int fallback);

#endif
