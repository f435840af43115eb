/* topic_status.h: where a topic is, and how much each of its queues holds.
 * Thread: any but the client's loop; every call that takes a remoting blocks. */
#ifndef CROCKET_ADMIN_TOPIC_STATUS_H
#define CROCKET_ADMIN_TOPIC_STATUS_H

#include "client/route.h"
#include "common/protocol/json_writer.h"

struct queue_status {
    const struct route_broker *broker;
    int64_t id, min_offset, max_offset;
    int64_t last_stored_ms; /* 0 if it holds nothing. */
};

struct topic_status {
    struct queue_status *queues; /* By broker and id. */
    size_t queue_count, capacity;
    double puts_per_second; /* 0 from brokers that do not say. */
};

/* Asks each broker of `route`, which the status borrows from. It goes on after a failure and
 * returns the last, so the status has the other brokers' queues and must be freed either way. */
int admin_topic_status(struct remoting *r, struct slice topic, const struct route *route,
                       struct topic_status *status, crk_error *err);
void topic_status_free(struct topic_status *status);

/* Writes the members "putTps" and "queues": [{brokerName, queueId, minOffset, maxOffset,
 * lastUpdateTimestamp}]. */
void topic_status_write_json(const struct topic_status *status, struct json_writer *w);
/* Writes the members "brokers": [{cluster, brokerName, readQueueNums, writeQueueNums, perm,
 * members: [{brokerId, address}]}] and, for an ordered topic, "orderConf". */
void route_write_json(const struct route *route, struct json_writer *w);

#endif
