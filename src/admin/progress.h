/* progress.h: how far a group has read each queue.
 * Ownership: a zeroed struct is empty; free it after a failure too.
 * Thread: any but the client's loop; every call that takes a remoting blocks. */
#ifndef CROCKET_ADMIN_PROGRESS_H
#define CROCKET_ADMIN_PROGRESS_H

#include "client/route.h"
#include "common/protocol/json_writer.h"

struct queue_progress {
    char *topic, *broker_name;
    int32_t queue_id;
    int64_t broker_offset, consumer_offset, pull_offset;
    int64_t last_time_ms; /* When the last consumed message was stored, or 0. */
};

struct group_progress {
    struct queue_progress *queues; /* By topic, broker and id. */
    size_t count, capacity;
    double consume_tps;
    int64_t lag, inflight; /* Over all queues. */
};

/* Neither is negative, though a broker reads the offsets at slightly different times. */
int64_t queue_progress_lag(const struct queue_progress *queue);
int64_t queue_progress_inflight(const struct queue_progress *queue);

/* Asks each of `brokers` about `topic`, or for SLICE_NONE about every topic that the group has
 * offsets for. It goes on after a broker fails, and then fails, naming it, with what the others
 * said. A group that has read nothing has no queues. */
int admin_progress_fetch(struct remoting *r, const struct route *brokers, struct slice group,
                         struct slice topic, struct group_progress *progress, crk_error *err);
/* Adds one ConsumeStats object. */
int group_progress_read(const struct json *stats, struct group_progress *progress, crk_error *err);
void group_progress_free(struct group_progress *progress);

/* Into the open object: "consumeTps", "lag", "inflight" and "queues":[{"topic", "brokerName",
 * "queueId", "brokerOffset", "consumerOffset", "lag", "inflight", "lastTimestamp"}]. */
void group_progress_write_json(const struct group_progress *progress, struct json_writer *w);

#endif
