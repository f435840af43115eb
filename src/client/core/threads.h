/* threads.h: the library's threads, which leave signals to the program's, and waiting for them.
 * Thread: any. */
#ifndef CROCKET_CLIENT_CORE_THREADS_H
#define CROCKET_CLIENT_CORE_THREADS_H

#include <pthread.h>
#include <signal.h>

#include "common/base/error.h"

/* `name` shows in `top -H`; 15 characters are kept. CRK_EBUSY if the system has no more threads. */
int threads_start(pthread_t *thread, const char *name, void *(*body)(void *), void *context,
                  crk_error *err);

/* Around anything else that starts a thread, which inherits the mask. */
sigset_t signals_block(void);
void signals_restore(const sigset_t *previous);

/* A condition whose deadlines are on clock_monotonic_ms. The wait is false once that has passed. */
void condition_init(pthread_cond_t *condition);
bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline_ms);

/* Lets one thread wait until another has finished something. It may be on the waiter's stack. */
struct latch {
    pthread_mutex_t lock;
    pthread_cond_t opened;
    bool is_open;
};

void latch_init(struct latch *l);
void latch_destroy(struct latch *l);
void latch_open(struct latch *l); /* The waiter may destroy it from then on. */
void latch_wait(struct latch *l);
bool latch_wait_for(struct latch *l, uint64_t timeout_ms); /* False if it is still shut. */

#endif
