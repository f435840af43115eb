/* worker.h: a thread for work that may block, fed by a bounded queue or woken by time.
 * Thread: any, except that a worker never stops itself. */
#ifndef CROCKET_COMMON_BASE_WORKER_H
#define CROCKET_COMMON_BASE_WORKER_H

#include "common/base/core.h"

/* Embedded in whatever it works on, which stays valid until `run` is called. It can be in one
 * queue at a time; `run` may free it or queue it again. */
struct task {
    void (*run)(struct task *task);
    struct task *next;
};

struct task_queue { /* Zeroed is empty. Takes no lock. */
    struct task *first, *last;
};

void task_queue_push(struct task_queue *q, struct task *task);
struct task *task_queue_pop(struct task_queue *q); /* NULL if empty. */

struct worker;

/* `name` shows in `top -H`; 15 characters are kept. */
struct worker *worker_start(const char *name, size_t queue_max);
/* Likewise, but NULL rather than the end of the process if no thread can be had. */
struct worker *worker_try_start(const char *name, size_t queue_max);
/* False if the queue is full; the task then stays the caller's. */
bool worker_submit(struct worker *w, struct task *task);
/* Runs what is queued, ends the thread and frees it. Takes NULL too. */
void worker_stop(struct worker *w);

#define CHORE_IDLE UINT64_MAX

/* A thread that calls one function whenever it is due, and otherwise sleeps. `run` returns the
 * milliseconds until its next call, or CHORE_IDLE. The first call comes with the first request. */
struct chore;

struct chore *chore_start(const char *name, uint64_t (*run)(void *context), void *context);
/* Asks for a call within `delay_ms`. A request made during a call leads to another call. */
void chore_request(struct chore *c, uint64_t delay_ms);
/* Waits for a call under way and makes no more. Requests stay harmless until chore_free. */
void chore_stop(struct chore *c);
void chore_free(struct chore *c); /* Stops it too. Both take NULL. */

#endif
