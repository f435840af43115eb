/* forbidden.h: the topics that admins have forbidden groups to read. Each pair is one entry of the
 * store's metadata, keyed "group@topic", whose value is Apache's bits in decimal.
 * Thread: any. */
#ifndef CROCKET_BROKER_GROUPS_FORBIDDEN_H
#define CROCKET_BROKER_GROUPS_FORBIDDEN_H

#include "broker/catalog/update.h"

enum { FORBIDDEN_PAIRS_MAX = 10000 };

/* A catalog of the pairs that follows the store, until forbidden_free. */
struct catalog *forbidden_create(struct store *store);
void forbidden_free(struct catalog *pairs, struct store *store);

bool forbidden_find(struct catalog *pairs, struct slice group, struct slice topic);
/* Checks the names, and appends the change. `end` is as for store_append_meta. */
int forbidden_set(struct catalog *pairs, struct store *store, struct slice group,
                  struct slice topic, bool forbidden, int64_t *end, crk_error *err);
/* Adds to `batch` the removal of all of a group's pairs. */
void forbidden_drop_group(struct catalog *pairs, struct slice group, struct meta_batch *batch);

/* Adds the changes that make the pairs those of a "forbiddenTable", which may be NULL. */
int forbidden_import(struct catalog *pairs, const struct json *table, struct meta_batch *changes,
                     crk_error *err);

/* Writes the member "forbiddenTable" from a view of the pairs, which it reorders. */
void forbidden_write(struct catalog_view *view, struct json_writer *w);

#endif
