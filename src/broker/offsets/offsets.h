/* offsets.h: how far each group has consumed each queue. A commit takes effect in memory at once,
 * and reaches the store's metadata within a second; a group's first for a queue is not delayed.
 * Offsets belong to one generation of their topic, so a re-created topic never inherits any.
 * While started, it removes those of deleted topics, and of groups deleted with `cleanOffset`.
 * Thread: any, apart from create, start, follow, stop and free. */
#ifndef CROCKET_BROKER_OFFSETS_OFFSETS_H
#define CROCKET_BROKER_OFFSETS_OFFSETS_H

#include "broker/offsets/fence.h"
#include "common/net/request.h"

enum { OFFSET_ROWS_MAX = 1024 * 1024, OFFSET_QUEUES_MAX = 16 * 1024 * 1024 };

struct broker_config;
struct clients;
struct groups;
struct json;
struct json_writer;
struct master;
struct meta_batch;
struct offsets;
struct readers;
struct store;
struct store_reader;
struct topics;

struct offsets *offsets_create(const struct broker_config *config, struct store *store,
                               struct topics *topics, struct groups *groups,
                               struct clients *clients, struct readers *readers,
                               struct master *master);
/* These three may alternate, in any order, while clients are connected. They block. */
/* Leads: loads the stored offsets and any progress made here as a slave, lowers those that lie past
 * the end of their queue and makes that durable. The store must take appends, and must not have
 * been given a message yet. */
int offsets_start(struct offsets *offsets, crk_error *err);
/* Follows: takes the master's offsets as they arrive in the store, and never appends. Commits go
 * to a side file, and are offered to the master. */
int offsets_follow(struct offsets *offsets, crk_error *err);
/* Ends either, saving what is unsaved. So a leader calls it before the store stops writing, if
 * it can: otherwise what the log lacks is forgotten at the next start or follow. */
void offsets_stop(struct offsets *offsets);
void offsets_free(struct offsets *offsets); /* Takes NULL too. */

struct offset_key {
    struct slice group, topic; /* The caller has found both, so their names are valid. */
    int64_t topic_generation;
    int32_t queue_id;
};

/* Never appends, and allocates only for a new queue. CRK_EINVAL for a negative offset or a queue
 * that cannot exist, CRK_ELIMIT if the table is full. */
int offsets_commit(struct offsets *offsets, const struct offset_key *key, int64_t offset,
                   crk_error *err);
bool offsets_find(struct offsets *offsets, const struct offset_key *key, int64_t *offset);

struct offset_row;
typedef void offset_row_reader(void *context, struct slice topic, struct slice group,
                               const struct offset_row *row);
/* `reader` runs under a lock that commits take. Takes time, so never on a loop. */
void offsets_for_each(struct offsets *offsets, offset_row_reader *reader, void *context);

/* Keys of queue 0 that own their names, by group and then topic. */
struct offset_pairs {
    struct offset_key *items;
    size_t count, capacity;
};

/* The groups and existing topics that have offsets. SLICE_NONE stands for every topic, or every
 * group. Takes time, so never on a loop. */
struct offset_pairs offsets_list_pairs(struct offsets *offsets, struct slice topic,
                                       struct slice group);
void offset_pairs_free(struct offset_pairs *pairs);

struct offset_totals {
    int64_t lag, in_flight;
};

/* Writes Apache's ConsumeStats for one pair, and adds to `totals`. `reader` may block. */
void offsets_write_progress(struct offsets *offsets, struct store_reader *reader,
                            const struct offset_key *pair, struct json_writer *w,
                            struct offset_totals *totals);

/* Moves `count` queues, from the key's on, all or none, and fences each (see fence.h). */
int offsets_reset(struct offsets *offsets, const struct offset_key *key, const int64_t *targets,
                  int32_t count, crk_error *err);
/* Appends all that is unsaved, which has been stored once `*end` is readable. Only while leading.
 */
int offsets_save(struct offsets *offsets, int64_t *end, crk_error *err);
/* Makes all durable, and in a failover group confirmed. Blocks. Fails if `office` has ended, so
 * take that from the store before making the changes that matter. */
int offsets_flush(struct offsets *offsets, uint64_t office, crk_error *err);
/* False if a reset sends this pull to `*instead`. Report how far an admitted one has read. */
bool offsets_admit_pull(struct offsets *offsets, const struct offset_key *key,
                        const struct fence_pull *pull, int64_t *instead);
void offsets_note_served(struct offsets *offsets, const struct offset_key *key, int64_t from,
                         int64_t next);

/* Grows whenever an offset changes, so that an export can tell when there is nothing to do. */
uint64_t offsets_version(struct offsets *offsets);
/* Appends the content of config/consumerOffset.json. Takes time, so never on a loop. */
void offsets_write_json(struct offsets *offsets, struct buf *out);
/* Adds the changes that make the stored offsets what that file says. Not while leading. */
int offsets_import(struct offsets *offsets, const struct json *root, struct meta_batch *changes,
                   crk_error *err);

request_handler offsets_handle_query;         /* 14 */
request_handler offsets_handle_update;        /* 15 */
request_handler offsets_handle_get_all;       /* 43 */
request_handler offsets_handle_consume_stats; /* 208 */
request_handler offsets_handle_topic_groups;  /* 300 */
request_handler offsets_handle_offer;         /* 9011 */

#endif
