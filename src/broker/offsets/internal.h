/* internal.h: what the files of this folder share. */
#ifndef CROCKET_BROKER_OFFSETS_INTERNAL_H
#define CROCKET_BROKER_OFFSETS_INTERNAL_H

#include "broker/offsets/offset_table.h"
#include "broker/readers/readers.h"

struct offsets {
    const struct broker_config *config;
    struct store *store;
    struct topics *topics;
    struct groups *groups;
    struct clients *clients;
    struct readers *readers;
    struct offset_table *table;
    int64_t created_ms; /* On the wall clock. */
    int64_t young_bytes;
    struct chore *saver;
    uv_mutex_t
        save_mutex; /* Keeps saves in order, and guards the next two. Commits never take it. */
    bool started, loaded;
};

#endif
