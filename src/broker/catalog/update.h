/* update.h: the steps that requests to create or change topics and groups have in common.
 * Thread: any. */
#ifndef CROCKET_BROKER_CATALOG_UPDATE_H
#define CROCKET_BROKER_CATALOG_UPDATE_H

#include "broker/catalog/catalog.h"
#include "store/meta.h"

/* Changes to one catalog, which are all checked before any is appended. */
struct update {
    struct catalog *catalog;
    enum meta_kind kind;
    const char *noun;      /* "topic" */
    const char *limit_key; /* The setting that `count_max` is from, or NULL. */
    size_t count_max;      /* The most that the catalog may hold. */
    size_t created;
    int64_t queues_added; /* By a change of topics. */
    struct meta_batch batch;
};

/* Counts the name if it is new. CRK_ELIMIT if the catalog is then full. */
int update_reserve(struct update *update, struct slice name, crk_error *err);
/* Reserves the name, and adds the change. */
int update_put(struct update *update, enum meta_op op, struct slice name, struct slice json,
               crk_error *err);

typedef int update_step(void *context, struct update *update, const struct json *config,
                        crk_error *err);

/* Passes `step` each config in the body's list `list_key`, or the whole body if that is NULL. */
int update_from_body(struct update *update, struct slice body, const char *list_key,
                     update_step *step, void *context, crk_error *err);

/* Appends the changes if `status` is CRK_OK, and frees them either way. Returns the outcome.
 * `end` is as for store_append_meta. */
int update_finish(struct update *update, int status, struct store *store, int64_t *end,
                  crk_error *err);

#endif
