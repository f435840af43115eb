/* offset_shards.h: how the offset table keeps its rows: in shards by group, each with a lock and a
 * list of what has changed. For the files that implement offset_table.h.
 * Thread: any, holding the lock of the shard that is passed. */
#ifndef CROCKET_BROKER_OFFSETS_OFFSET_SHARDS_H
#define CROCKET_BROKER_OFFSETS_OFFSET_SHARDS_H

#include <stdatomic.h>

#include "broker/offsets/offset_table.h"
#include "common/base/table.h"

enum { SHARD_BITS = 4, SHARD_COUNT = 1 << SHARD_BITS };

/* An entry whose row is empty stays until the store has been told of its deletion. */
struct offset_entry {
    struct offset_row row;
    struct list link; /* In `changed`, in `saving`, or in neither. */
    struct list of_topic;
    bool changed;
    char *key; /* "topic@group", as in the store and in Apache's file. */
    struct slice topic, group;
};

struct offset_shard {
    uv_mutex_t mutex;
    struct table groups;   /* Group -> table of topic -> entry. */
    struct table by_topic; /* A list_index of the same entries. */
    struct list changed, saving;
    uint64_t version;
};

struct offset_table {
    struct offset_limits limits;
    _Atomic size_t rows, queues;
    _Atomic int64_t last_epoch; /* Even. It starts at random, so that no other run repeats one. */
    atomic_bool has_had_fences; /* Until then, pulls need not look for one. */
    struct offset_shard shards[SHARD_COUNT];
};

struct offset_shard *shard_lock(struct offset_table *table, struct slice group);
struct offset_entry *shard_find(const struct offset_shard *shard, struct slice topic,
                                struct slice group); /* Or NULL. */
struct offset_entry *shard_add(struct offset_table *table, struct offset_shard *shard,
                               struct slice topic, struct slice group);
/* Frees an entry whose row is empty, and that is in no list. */
void shard_remove(struct offset_table *table, struct offset_shard *shard,
                  struct offset_entry *entry);
/* Frees any entry, without telling the store. */
void shard_discard(struct offset_table *table, struct offset_shard *shard,
                   struct offset_entry *entry);

void shard_mark_changed(struct offset_shard *shard, struct offset_entry *entry);
/* The same for a row whose offsets have changed, and that had `earlier_count` queues. */
void shard_note_change(struct offset_table *table, struct offset_shard *shard,
                       struct offset_entry *entry, size_t earlier_count);

/* `entry` is NULL for a new row. */
bool shards_have_room(struct offset_table *table, const struct offset_entry *entry,
                      int32_t queue_id);
int64_t shards_next_epoch(struct offset_table *table);

#endif
