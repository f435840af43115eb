/* commit_wait.h: things that wait for a log offset to be readable before they are acknowledged.
 * Each loop keeps its own in order of arrival, and is woken once however many are due.
 * In a failover group a wait belongs to the office in which it is added, and fails with that. Add
 * it in the turn of the append, or in a task posted by a service before it stops: duties.c lets
 * those run before the next office begins.
 * Thread: the loop that is passed, unless a function says otherwise. */
#ifndef CROCKET_BROKER_COMMIT_WAIT_H
#define CROCKET_BROKER_COMMIT_WAIT_H

#include "common/net/request.h"
#include "store/store.h"

/* Beyond this many on one loop, the oldest times out early. */
enum { COMMIT_WAITERS_MAX = 256 * 1024 };

/* For the threads that may block, which wait in the store instead. */
enum { COMMIT_BLOCK_MS_MAX = 5000 };

struct broker_config;
struct commit_wait;
struct commit_waiter;

struct commit_wait *commit_wait_create(struct loops *loops, struct store *store,
                                       const struct broker_config *config);

/* Something else to wait for than being readable. Its functions run on any loop. */
struct commit_goal {
    /* CRK_OK once it is reached, and CRK_EBUSY until then. Any other error ends the wait. */
    int (*check)(void *context, const struct commit_waiter *waiter, crk_error *err);
    void *context;
    const char *state, *timeout_key; /* For errors: "the log was not <state> within <key>". */
    uint64_t timeout_ms;
    int timeout_code;
};

struct commit_wait *commit_wait_create_for(struct loops *loops, struct store *store,
                                           const struct commit_goal *goal);
/* After loops_free. What still waited at loops_stop has been failed by then. Takes NULL too. */
void commit_wait_free(struct commit_wait *wait);
/* Any thread. For the store observer's `progress`. */
void commit_wait_progress(struct commit_wait *wait);

/* `err` is NULL once the offset is readable. CRK_ETIMEOUT: the records are in the log and may yet
 * become readable. A failover group never gives that, since it may also cut them. Anything else:
 * they may survive or not. */
typedef void commit_callback(void *context, struct loop *loop, const crk_error *err);

/* Calls `done` exactly once, on `loop`: before returning, if `end` is readable already. */
void commit_wait_call(struct commit_wait *wait, struct loop *loop, int64_t end,
                      commit_callback *done, void *context);
/* Replies RESULT_OK, with no fields and no body, once `end` is readable; or else the error. */
void commit_wait_reply(struct commit_wait *wait, struct loop *loop, const struct reply_to *to,
                       int64_t end);

/* The form that allocates nothing, for a caller that has the memory. */
struct commit_waiter {
    void (*done)(struct commit_waiter *waiter, struct loop *loop, const crk_error *err);
    int64_t end;
    /* Set by commit_wait_add: */
    uint64_t office, deadline_ms;
    struct list link;
};

/* As commit_wait_call. `done` may free the waiter. */
void commit_wait_add(struct commit_wait *wait, struct loop *loop, struct commit_waiter *waiter);
/* The same, for a new record that changes nothing. In a failover group, success proves that no
 * other member had taken over by the time of this call. */
void commit_wait_prove_office(struct commit_wait *wait, struct loop *loop,
                              struct commit_waiter *waiter);

#endif
