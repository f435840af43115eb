/* offset_table.h: consumer offsets in memory, and which of them the store has yet to be told.
 * Does no I/O and reads no clock.
 * Thread: any, but only one at a time may be between collect and settle. */
#ifndef CROCKET_BROKER_OFFSETS_OFFSET_TABLE_H
#define CROCKET_BROKER_OFFSETS_OFFSET_TABLE_H

#include "broker/offsets/offsets.h"
#include "broker/offsets/progress.h"
#include "store/meta.h"

struct offset_table;
struct table;

struct offset_limits {
    size_t rows;   /* Pairs of a topic and a group. */
    size_t queues; /* Over all rows, counting each up to its highest queue id. */
};

enum commit_outcome {
    COMMIT_UNCHANGED, /* The same offset again, a deleted topic's, or one from before a reset. */
    COMMIT_MOVED,     /* Its row was waiting to be saved already. */
    COMMIT_UNSAVED,   /* Its row now needs saving. */
    COMMIT_FIRST,     /* The group's first offset for that queue. */
    COMMIT_TABLE_FULL,
};

struct offset_table *offset_table_create(struct offset_limits limits);
void offset_table_free(struct offset_table *table);

enum commit_outcome offset_table_commit(struct offset_table *table, const struct offset_key *key,
                                        int64_t offset, uint64_t now_ms);
bool offset_table_find(struct offset_table *table, const struct offset_key *key, int64_t *offset);
/* Sets `count` queues, from the key's on, behind fences. False, and none, if the table is full. */
bool offset_table_reset(struct offset_table *table, const struct offset_key *key,
                        const int64_t *targets, int32_t count);
/* Returns where the pull must go instead, or OFFSET_NONE. Sets `*unsaved` if it changed the row. */
int64_t offset_table_steer(struct offset_table *table, const struct offset_key *key,
                           const struct fence_pull *pull, bool *unsaved);
void offset_table_note_served(struct offset_table *table, const struct offset_key *key,
                              int64_t from, int64_t next);
/* Takes over `row`, whatever the limits; an empty one deletes. Never between collect and settle. */
void offset_table_replace(struct offset_table *table, struct slice topic, struct slice group,
                          struct offset_row *row, bool unsaved);
/* As progress_merge, into the row of that topic and group. False if the table is full. */
bool offset_table_merge(struct offset_table *table, struct slice topic, struct slice group,
                        struct progress *progress);
/* Removes the rows that have changes which the store lacks. Never between collect and settle. */
void offset_table_drop_unsaved(struct offset_table *table);
/* Keeps the rows whose "topic@group" is a key of `stored`, and as unsaved those of `unstored`.
 * Never between collect and settle. */
void offset_table_retain(struct offset_table *table, const struct table *stored,
                         const struct table *unstored);

/* Runs under one of the table's locks. Returns whether it changed the row; emptying one removes it.
 */
typedef bool offset_visitor(void *context, struct slice topic, struct slice group,
                            struct offset_row *row);

/* Visits the rows that are not empty. SLICE_NONE stands for every topic, or every group. */
void offset_table_visit(struct offset_table *table, struct slice topic, struct slice group,
                        offset_visitor *visit, void *context);

/* Adds every changed row to `batch`. Settle afterwards: rows that were not saved are kept for the
 * next collection. */
void offset_table_collect(struct offset_table *table, struct meta_batch *batch);
void offset_table_settle(struct offset_table *table, bool saved);

uint64_t offset_table_version(struct offset_table *table); /* The number of changes so far. */

#endif
