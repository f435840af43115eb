/* replacement.h: the changes that turn a catalog into what a file lists. Does no I/O. */
#ifndef CROCKET_BROKER_CATALOG_REPLACEMENT_H
#define CROCKET_BROKER_CATALOG_REPLACEMENT_H

#include "broker/catalog/catalog.h"
#include "common/base/table.h"
#include "store/meta.h"

struct replacement {
    struct catalog *catalog;
    enum meta_kind kind;
    size_t count_max; /* Not a quota: what a store already has must open. */
    struct meta_batch *changes;
    struct table listed; /* A set of names. Starts zeroed. */
};

/* Adds a change unless the catalog holds just that. CRK_ELIMIT past `count_max` names. */
int replacement_put(struct replacement *r, struct slice name, struct slice json, crk_error *err);

typedef void replacement_visitor(void *context, struct slice name);

/* Passes `unlisted` (or NULL) each name that only the catalog has, and frees the set. */
void replacement_end(struct replacement *r, replacement_visitor *unlisted, void *context);
replacement_visitor replacement_delete; /* Its context is the replacement. */

#endif
