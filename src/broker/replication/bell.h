/* bell.h: wakes, or stops, one thread that waits in poll().
 * Thread: any may ring, cancel and fence; the rest is the waiting thread's. */
#ifndef CROCKET_BROKER_REPLICATION_BELL_H
#define CROCKET_BROKER_REPLICATION_BELL_H

#include <pthread.h>
#include <stdatomic.h>

#include "common/base/error.h"

struct bell {
    int fd;
    atomic_bool armed, cancelled;
    pthread_mutex_t held;
};

int bell_open(struct bell *bell, crk_error *err);
void bell_close(struct bell *bell);

/* Asks that the next ring end a wait. Check the awaited condition again afterwards. */
void bell_arm(struct bell *bell);
void bell_ring(struct bell *bell);   /* One atomic load unless it is armed. */
void bell_cancel(struct bell *bell); /* Ends this wait and every later one. */
bool bell_is_cancelled(struct bell *bell);
void bell_reset(struct bell *bell); /* Undoes that, for the next user. */

/* For work that must be over when bell_fence returns. bell_hold fails once the bell is cancelled,
 * and otherwise bell_release is due. */
int bell_hold(struct bell *bell, crk_error *err);
void bell_release(struct bell *bell);
void bell_fence(struct bell *bell); /* Cancels it, and waits for any holder. */

/* Waits for the bell, for the time, or for poll's `events` on `fd`, which may be -1. Returns
 * whether `fd` is ready. `bell` may be NULL. */
bool bell_wait(struct bell *bell, int fd, short events, uint64_t timeout_ms);

#endif
