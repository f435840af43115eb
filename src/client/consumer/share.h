/* share.h: which of a topic's queues are one member's. Each member works that out alone, so the
 * rules are exactly those of Apache's clients. Does no I/O. Thread: any. */
#ifndef CROCKET_CLIENT_CONSUMER_SHARE_H
#define CROCKET_CLIENT_CONSUMER_SHARE_H

#include "client/core/options.h"

struct seat {
    size_t index, count; /* Among the group's members, in the order of their ids. */
};

/* From a broker's list of members. CRK_ENOTFOUND if `client_id` is not on it. */
int share_find_seat(struct slice body, struct slice client_id, struct seat *seat, crk_error *err);
/* `queue` counts the topic's queues in the order of their brokers' names and then their ids. */
bool share_has_queue(enum allocate_strategy strategy, struct seat seat, size_t queue,
                     size_t queue_count);

#endif
