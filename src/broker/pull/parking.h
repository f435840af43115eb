/* parking.h: requests that wait for a message in any of some queues. Each waits on its connection's
 * loop, and however many queues grow, a loop is woken once for all of them.
 * Contract: a parked request is woken exactly once, never from inside parking_park, and is no
 * longer parked by then. A wake-up promises no message: read, and park again if there is none.
 * Thread: the request's loop, unless a function says otherwise. */
#ifndef CROCKET_BROKER_PULL_PARKING_H
#define CROCKET_BROKER_PULL_PARKING_H

#include "common/net/request.h"
#include "store/store.h"

enum {
    PARKED_MS_MAX = 60000, /* Well within the time after which an idle connection is closed. */
};

enum parked_kind { PARKED_PULL, PARKED_POP, PARKED_KINDS }; /* Each has its own limit. */

enum wake_reason {
    WAKE_CHANGED,  /* One of its queues has grown or was deleted. */
    WAKE_DEADLINE, /* Its time is up, its place is needed or the broker stops: answer now. */
    WAKE_CLOSED,   /* Its connection has gone. */
};

struct watch {
    struct queue *queue;
    int64_t offset; /* How far the request has read. */
    /* Private: */
    struct parked *parked;
    struct list link;
};

/* Embedded in the request, like its watches. */
struct parked {
    void (*wake)(struct parked *parked, enum wake_reason reason);
    enum parked_kind kind;
    conn_id conn;
    uint64_t deadline_ms; /* On the loop's clock. */
    struct watch *watches;
    size_t watch_count;
    /* Private: */
    struct lot *lot;
    struct waiting_conn *owner;
    struct list conn_link, ready_link;
    struct timer timer;
};

struct parking;

/* These five are for the thread that made the loops. Free it after loops_free. */
struct parking *parking_create(struct loops *loops);
void parking_limit(struct parking *parking, size_t pulls, size_t pops, size_t per_connection);
void parking_start(struct parking *parking);
void parking_stop(struct parking *parking); /* Wakes every request with WAKE_DEADLINE. */
void parking_free(struct parking *parking);

/* Fails with RESULT_SYSTEM_BUSY at a limit on the count, or after parking_stop. When all places
 * are taken, a connection below an even share still gets one, from those that are above it. */
int parking_park(struct parking *parking, struct loop *loop, struct parked *parked, crk_error *err);

/* Any thread. For the store's observer; `watchers` are loops, by index. */
void parking_queue_changed(struct parking *parking, struct queue *queue, uint64_t watchers);
void parking_connection_closed(struct parking *parking, const struct conn *conn);

#endif
