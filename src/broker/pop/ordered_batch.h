/* ordered_batch.h: the messages of one queue that an ordered pop handed to a group. Does no I/O,
 * reads no clock and takes no lock. Zeroed, it is empty and blocks nobody. */
#ifndef CROCKET_BROKER_POP_ORDERED_BATCH_H
#define CROCKET_BROKER_POP_ORDERED_BATCH_H

#include "broker/pop/ordered.h"
#include "common/protocol/json.h"
#include "common/protocol/json_writer.h"

struct batch_message {
    int64_t offset, visible_at_ms;
    int32_t repeats; /* How often it was handed out before. */
    bool acked;
};

struct ordered_batch {
    int64_t pop_time_ms, invisible_ms;
    size_t count, attempt_id_size;
    struct batch_message messages[ORDERED_BATCH_MAX];
    uint8_t attempt_id[ORDERED_ATTEMPT_ID_MAX];
};

/* When the last of its unacknowledged messages is visible; zero if it does not block this pop. */
int64_t batch_blocked_until(const struct ordered_batch *batch, struct slice attempt_id,
                            int64_t now_ms);
/* Makes it the batch of `pop`, which is within the limits, and counts the messages that repeat. */
void batch_replace(struct ordered_batch *batch, const struct ordered_pop *pop);
void batch_add_count_info(const struct ordered_batch *batch, int retry_kind, int32_t queue_id,
                          struct buf *out);

struct batch_message *batch_find(struct ordered_batch *batch, int64_t offset); /* Or NULL. */
void batch_ack_below(struct ordered_batch *batch, int64_t offset);
/* Of a batch that is not empty: its first unacknowledged offset, or the one after its last. */
int64_t batch_next_offset(const struct ordered_batch *batch);
bool batch_is_done(const struct ordered_batch *batch);

/* As in consumerOrderInfo.json. The first writes the members of an object that is open. */
void batch_write_members(const struct ordered_batch *batch, struct json_writer *w);
bool batch_read(const struct json *object, struct ordered_batch *batch);

#endif
