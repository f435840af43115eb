/* pull.h: a pull, its result and its records, and the look-up of offsets to pull from.
 * Thread: any, except that the blocking functions never run on the client's loop. */
#ifndef CROCKET_CLIENT_PULL_H
#define CROCKET_CLIENT_PULL_H

#include "client/route.h"

enum { PULL_FIELD_COUNT = 13, PULL_BATCH_DEFAULT = 32 };

struct pull_request {
    struct slice group, topic;
    const struct route_queue *queue;
    int64_t offset;
    int32_t count_max;
    struct slice expression; /* Tags, or "*". SLICE_NONE relies on the group's heartbeat, */
    int64_t version;         /* whose subscription must be at least this recent. */
    bool is_sql;             /* The subscription is SQL92, not tags. */
    int64_t commit_offset;   /* If positive, the broker also stores it as the group's offset. */
    uint64_t wait_ms;        /* How long the broker may wait for a message; 0 for not at all. */
};

struct pull_call {
    struct call call;
    struct call_field fields[PULL_FIELD_COUNT];
};

/* Fills `storage` and returns its call, which borrows from the request's slices and queue. */
struct call *pull_build(struct pull_call *storage, const struct pull_request *request);

struct pull_result {
    int32_t status; /* RESULT_OK or one of the RESULT_PULL_ codes. */
    int64_t next_offset, min_offset, max_offset;
    int64_t suggested_broker_id; /* Whom to ask next. */
    struct slice records; /* Borrowed from the reply. Empty unless the status is RESULT_OK. */
};

/* Any other result fails as in call_refused. */
int pull_result_read(const struct frame *reply, struct pull_result *result, crk_error *err);
/* Takes the next of `result->records`, which is not empty. CRK_ECORRUPT if it is malformed or its
 * body fails the checksum. The body is as stored: see body.h. Brokers match tags by hash, so a
 * caller that subscribed to tags compares them again. */
int pull_result_next(struct pull_result *result, struct record *record, crk_error *err);

/* Blocking. The offset of a queue's oldest message, and the one after its newest. */
int pull_queue_range(struct remoting *r, struct slice topic, const struct route_queue *queue,
                     int64_t *min_offset, int64_t *max_offset, crk_error *err);
/* Blocking. The first offset whose message was stored at `time_ms` or later. */
int pull_offset_at_time(struct remoting *r, struct slice topic, const struct route_queue *queue,
                        int64_t time_ms, int64_t *offset, crk_error *err);
/* Blocking. The offset that a group has stored, or -1 if it has none. */
int pull_group_offset(struct remoting *r, struct slice group, struct slice topic,
                      const struct route_queue *queue, int64_t *offset, crk_error *err);

#endif
