/* ordered.h: ordered POP. A group has one batch of a queue out at a time, and the queue is blocked
 * until that batch is acknowledged or visible again. There are no checkpoints: the consumer offset
 * moves on acknowledgement, which this does itself. Batches are kept in the store's metadata
 * within a second; losing one only brings its messages back early. Times are on the wall clock.
 * Contract: ordered_may_pop, then find the consumer offset and read, then ordered_hand_out.
 * Thread: any, apart from create, start, stop and free. */
#ifndef CROCKET_BROKER_POP_ORDERED_H
#define CROCKET_BROKER_POP_ORDERED_H

#include "broker/offsets/offsets.h"

enum {
    ORDERED_BATCH_MAX = 32,
    ORDERED_ATTEMPT_ID_MAX = 255,
    ORDERED_QUEUES_MAX = 256 * 1024, /* With a batch out, over all groups. */
};

struct ordered;
struct parking;

struct ordered_needs {
    struct store *store;
    struct parking *parking;
    struct topics *topics;
    struct offsets *offsets;
};

struct ordered *ordered_create(const struct ordered_needs *needs);
void ordered_start(struct ordered *ordered); /* Loads the batches from the store. */
void ordered_stop(struct ordered *ordered);  /* Appends what is unsaved. */
/* While stopped: takes the batches as the store now has them, for an export. */
void ordered_load(struct ordered *ordered);
void ordered_free(struct ordered *ordered); /* Takes NULL too. */

struct ordered_turn {
    int64_t blocked_until_ms; /* Zero unless blocked. */
    uint64_t stamp;           /* Private. */
};

/* False while the queue is blocked; the attemptId that took the batch (which may be absent) is let
 * through again. A blocked pop parks with a watch at the queue's max offset and a deadline no later
 * than `blocked_until_ms`. An acknowledgement or a change that shortens the block wakes it with
 * WAKE_CHANGED, provided that it asked here in the same turn of its loop in which it parked. */
bool ordered_may_pop(struct ordered *ordered, const struct offset_key *key, struct slice attempt_id,
                     int64_t now_ms, struct ordered_turn *turn);

struct ordered_pop {
    struct slice attempt_id;
    int64_t pop_time_ms, invisible_ms;
    const int64_t *offsets; /* Ascending. */
    size_t count;           /* 1..ORDERED_BATCH_MAX. */
    int retry_kind;         /* As in a receipt: 0 for the topic itself. */
};

/* Blocks the queue, and adds its entries to the reply's orderCountInfo (with ";" if that has some).
 * CRK_EBUSY if the queue was popped or acknowledged since `turn`: drop what was read and ask
 * again. CRK_EINVAL or CRK_ELIMIT at the limits above. */
int ordered_hand_out(struct ordered *ordered, const struct offset_key *key,
                     const struct ordered_turn *turn, const struct ordered_pop *pop,
                     struct buf *count_info, crk_error *err);

/* One message, as its receipt names it. */
struct ordered_receipt {
    int64_t offset, pop_time_ms;
};

/* Commits the consumer offset up to the batch's first unacknowledged message. A receipt that is
 * already committed, or is of an earlier pop, succeeds and changes nothing. Fails with a result
 * code if the batch has no such message. */
int ordered_ack(struct ordered *ordered, const struct offset_key *key,
                const struct ordered_receipt *receipt, crk_error *err);

/* A stale receipt changes nothing. The reply keeps the receipt's popTime and reviveQid, and its
 * invisibleTime is `visible_at_ms` less that popTime. */
void ordered_set_visible_at(struct ordered *ordered, const struct offset_key *key,
                            const struct ordered_receipt *receipt, int64_t visible_at_ms);

/* config/consumerOrderInfo.json, as offsets.h has them for its file. */
uint64_t ordered_version(struct ordered *ordered);
void ordered_write_json(struct ordered *ordered, struct buf *out);
int ordered_import(struct ordered *ordered, const struct json *root, struct meta_batch *changes,
                   crk_error *err);

#endif
