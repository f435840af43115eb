/* internal.h: what the table of groups and its request handlers share. */
#ifndef CROCKET_BROKER_GROUPS_INTERNAL_H
#define CROCKET_BROKER_GROUPS_INTERNAL_H

#include "broker/catalog/update.h"
#include "broker/groups/groups.h"

struct groups {
    const struct broker_config *config;
    struct store *store;
    struct commit_wait *commit_wait;
    struct catalog *catalog, *forbidden;
    struct catalog *arriving; /* Groups made on first use, whose records are not readable yet. */
    group_offsets_cleaner *clean_offsets;
    void *clean_context;
};

struct update groups_begin_update(struct groups *groups);
/* Appends what a group gets on first use. */
void groups_write_default(struct buf *out, struct slice name);

#endif
