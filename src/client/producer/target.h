/* target.h: what a courier keeps for each topic. Thread: the loop. */
#ifndef CROCKET_CLIENT_PRODUCER_TARGET_H
#define CROCKET_CLIENT_PRODUCER_TARGET_H

#include "client/producer/outgoing.h"
#include "common/base/table.h"

struct target {
    struct route_wait wait;
    bool is_asking;      /* Whether `wait` is in use. */
    struct list waiting; /* Sends that need the route, by `parked`. */
    uint64_t turn;       /* For round robin. */
    struct table lanes;  /* From an order hash to the last send that has it. */
};

struct target *target_new(uint64_t turn);
void target_free(void *target);

/* Puts a send behind the earlier ones that it must follow. True if there are none. */
bool lane_enter(struct target *t, struct outgoing *o);
/* Returns the send that may go next, if any. Harmless on a send that is in no lane. Time spent
 * behind sends that succeed is not held against a send, and behind those that fail it is: a long
 * lane gets through a healthy broker, and fails promptly with a dead one. */
struct outgoing *lane_leave(struct target *t, struct outgoing *o, bool succeeded, uint64_t now_ms);

#endif
