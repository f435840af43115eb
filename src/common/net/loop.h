/* loop.h: an event loop on its own thread, and the ways in which work reaches it.
 * One turn reads every ready connection, runs the deferred tasks, then writes once per connection.
 * Thread: the loop's own, unless a function says "any thread". Before loops_start and after
 * loops_stop, the thread that made the loops may act as any of them. */
#ifndef CROCKET_COMMON_NET_LOOP_H
#define CROCKET_COMMON_NET_LOOP_H

#include <uv.h>

#include "common/base/error.h"
#include "common/base/list.h"
#include "common/base/worker.h"

enum { LOOPS_MAX = 64 }; /* So that a set of loops fits one word. */

struct loop;
struct loops; /* All loops of a process or a client. Per-loop state is an array by loop_index. */

/* One per core that affinity and the cgroup's quota allow. */
size_t loops_default_count(void);

int loops_create(size_t count, struct loops **loops, crk_error *err);
void loops_start(struct loops *loops); /* Ends the process if it gets no threads. */
int loops_try_start(struct loops *loops, crk_error *err);
/* Runs the tasks already posted, closes every connection (calling its handlers), stops every timer
 * and joins the threads. Tasks that are posted later run in loops_free. */
void loops_stop(struct loops *loops);
/* Runs the remaining tasks on the calling thread, so call it before freeing what they use. */
void loops_free(struct loops *loops);
size_t loops_count(const struct loops *loops);            /* Any thread. */
struct loop *loops_at(struct loops *loops, size_t index); /* Any thread. */

size_t loop_index(const struct loop *loop);        /* Any thread. */
struct loops *loop_owner(const struct loop *loop); /* Any thread. */
struct loop *loop_current(void);                   /* Any thread; NULL off the loops. */
uv_loop_t *loop_uv(struct loop *loop);
uint64_t loop_now_ms(const struct loop *loop); /* clock_monotonic_ms, as of this turn. */

/* Any thread. Tasks from one thread run in order. Posting from the loop itself costs no system
 * call. The mailbox has no bound of its own: each sender bounds what it has under way. */
void loop_post(struct loop *loop, struct task *task);
/* Any thread but a loop's. Runs `function` on the loop and waits for it. */
void loop_call(struct loop *loop, void (*function)(void *context), void *context);
/* Runs the task later in this turn, after the reads and before the writes. */
void loop_defer(struct loop *loop, struct task *task);

/* Zeroed, with `run` set, it is ready. */
struct stop_hook {
    void (*run)(struct stop_hook *hook);
    struct list link;
};

/* Runs the hook once when the loop stops, while its connections can still be written to. */
void loop_on_stop(struct loop *loop, struct stop_hook *hook);
void stop_hook_cancel(struct stop_hook *hook); /* Harmless if it has run, or was never added. */
/* True from then on. Timers no longer start, and calls fail. */
bool loop_is_stopping(const struct loop *loop);

/* A one-shot timer on the monotonic clock. It is no libuv handle: once stopped or fired it can be
 * freed at once, even by its own callback. Zeroed, with `fire` set, it is ready and stopped. */
struct timer {
    void (*fire)(struct timer *timer);
    struct loop *loop; /* NULL while stopped. */
    uint64_t due_ms;
    size_t position;
};

void timer_start(struct timer *timer, struct loop *loop, uint64_t delay_ms); /* Or restart. */
void timer_stop(struct timer *timer);                                        /* If it runs. */

#endif
