/* config_json.h: what topics and groups share in turning a request's JSON into the JSON that is
 * stored. Does no I/O. */
#ifndef CROCKET_BROKER_CATALOG_CONFIG_JSON_H
#define CROCKET_BROKER_CATALOG_CONFIG_JSON_H

#include "broker/catalog/catalog.h"

enum {
    CONFIG_JSON_SIZE_MAX = 64 * KIB, /* Of one stored config. */
    CONFIG_JSON_DEPTH_MAX = 8,
    CONFIG_LIST_MAX = 10000, /* Configs in one request. */
};

/* Reads the members of a config. As with `struct args`, the first failure sticks. */
struct members {
    const struct json *object;
    crk_error *err;
    int status;
};

int64_t members_int(struct members *m, const char *key, int64_t min, int64_t max, int64_t absent);
bool members_bool(struct members *m, const char *key, bool absent);

/* Ends a config that is alone in `w`'s buffer. First adds, as strict JSON, each member of `source`
 * (which may be NULL) whose key is not yet there. CRK_EINVAL if that passes the limits above. */
int config_json_end(struct json_writer *w, const struct json *source, crk_error *err);

/* The parsed JSON of a catalog's item; `root` is NULL if there is none. */
struct stored_config {
    struct buf text;
    struct json *root;
};

struct stored_config stored_config_find(struct catalog *catalog, struct slice name);
void stored_config_free(struct stored_config *stored);

#endif
