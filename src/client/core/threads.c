#include "client/core/threads.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

enum { NS_PER_MS = 1000000, NS_PER_SECOND = 1000000000 };

sigset_t signals_block(void) {
    sigset_t all, previous;
    sigfillset(&all);
    /* Blocking a fault would only keep the program's crash handler from running. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    for (size_t i = 0; i < ARRAY_SIZE(faults); i++) sigdelset(&all, faults[i]);
    pthread_sigmask(SIG_BLOCK, &all, &previous);
    return previous;
}

void signals_restore(const sigset_t *previous) {
    pthread_sigmask(SIG_SETMASK, previous, NULL);
}

int threads_start(pthread_t *thread, const char *name, void *(*body)(void *), void *context,
                  crk_error *err) {
    sigset_t previous = signals_block();
    int cause = pthread_create(thread, NULL, body, context);
    signals_restore(&previous);
    if (cause != 0) return crk_fail(err, CRK_EBUSY, "cannot start a thread: %s", strerror(cause));
    char short_name[16];
    snprintf(short_name, sizeof short_name, "%s", name);
    pthread_setname_np(*thread, short_name);
    return CRK_OK;
}

void condition_init(pthread_cond_t *condition) {
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &monotonic);
    pthread_condattr_destroy(&monotonic);
}

bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline_ms) {
    struct timespec at = {.tv_sec = (time_t)MIN(deadline_ms / 1000, INT32_MAX),
                          .tv_nsec = (long)(deadline_ms % 1000) * NS_PER_MS};
    return pthread_cond_timedwait(condition, lock, &at) == 0;
}

void latch_init(struct latch *l) {
    condition_init(&l->opened);
    pthread_mutex_init(&l->lock, NULL);
    l->is_open = false;
}

void latch_destroy(struct latch *l) {
    pthread_cond_destroy(&l->opened);
    pthread_mutex_destroy(&l->lock);
}

void latch_open(struct latch *l) {
    pthread_mutex_lock(&l->lock);
    l->is_open = true;
    pthread_cond_broadcast(&l->opened);
    pthread_mutex_unlock(&l->lock);
}

void latch_wait(struct latch *l) {
    pthread_mutex_lock(&l->lock);
    while (!l->is_open) pthread_cond_wait(&l->opened, &l->lock);
    pthread_mutex_unlock(&l->lock);
}

static struct timespec deadline_after(uint64_t delay_ms) {
    struct timespec at;
    clock_gettime(CLOCK_MONOTONIC, &at);
    long ns = at.tv_nsec + (long)(delay_ms % 1000) * NS_PER_MS;
    at.tv_sec += (time_t)MIN(delay_ms / 1000, INT32_MAX / 2) + ns / NS_PER_SECOND;
    at.tv_nsec = ns % NS_PER_SECOND;
    return at;
}

bool latch_wait_for(struct latch *l, uint64_t timeout_ms) {
    struct timespec deadline = deadline_after(timeout_ms);
    pthread_mutex_lock(&l->lock);
    for (int cause = 0; !l->is_open && cause == 0;)
        cause = pthread_cond_timedwait(&l->opened, &l->lock, &deadline);
    bool is_open = l->is_open;
    pthread_mutex_unlock(&l->lock);
    return is_open;
}
