/* attributes.h: the attributes of a topic or group, and Apache's edits to them: `+key=value` sets
 * one and `-key` removes it. Does no I/O.
 * Ownership: borrows the rules, the stored JSON and the text of the edits. */
#ifndef CROCKET_BROKER_CATALOG_ATTRIBUTES_H
#define CROCKET_BROKER_CATALOG_ATTRIBUTES_H

#include "common/protocol/json.h"
#include "common/protocol/json_writer.h"

enum { ATTRIBUTE_RULES_MAX = 8 };

/* A list of rules ends with one that has no name. */
struct attribute_rule {
    const char *name;
    const char *choices;     /* Separated by '|'. NULL for an integer in min..max. */
    const char *unsupported; /* Likewise: what Apache takes and we cannot serve. */
    int64_t min, max;
};

struct attributes {
    const struct attribute_rule *rules;
    const struct json *stored; /* The attributes before the edits, or NULL. */
    struct {
        bool made;
        struct slice value; /* SLICE_NONE removes. */
    } edits[ATTRIBUTE_RULES_MAX];
};

/* A bad edit is RESULT_SYSTEM_ERROR, as in Apache; one that we cannot serve is CRK_ENOTSUP. */
int attributes_edit_list(struct attributes *a, struct slice list, crk_error *err); /* +a=1,-b */
int attributes_edit_map(struct attributes *a, const struct json *map, crk_error *err);

/* CRK_ENOTSUP if a stored attribute has a value that we cannot serve. */
int attributes_check_stored(const struct attributes *a, crk_error *err);

/* The value that an edit gave the attribute, which has a rule; or SLICE_NONE. */
struct slice attributes_edited(const struct attributes *a, const char *name);

/* Writes the member "attributes". Stored ones that have no rule are kept. */
void attributes_write(const struct attributes *a, struct json_writer *w);

#endif
