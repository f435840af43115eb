#include "broker/wakeup.h"

#include <stdatomic.h>
#include <stdlib.h>

struct sleeper {
    struct task task;
    struct wakeup *wakeup;
    struct loop *loop;
    bool armed; /* From wakeup_arm until the task runs, so that it is never queued twice. */
};

struct wakeup {
    wakeup_callback *woken;
    void *context;
    /* A bit for each loop. Both sides read and write it in one step, so whichever comes second
     * sees all that the other did before. */
    _Atomic uint64_t waiting;
    struct sleeper sleepers[];
};

static void wake(struct task *task) {
    struct sleeper *sleeper = CONTAINER_OF(task, struct sleeper, task);
    sleeper->armed = false;
    sleeper->wakeup->woken(sleeper->wakeup->context, sleeper->loop);
}

struct wakeup *wakeup_create(struct loops *loops, wakeup_callback *woken, void *context) {
    size_t count = loops_count(loops);
    struct wakeup *wakeup = mem_alloc(sizeof *wakeup + count * sizeof(struct sleeper));
    wakeup->woken = woken;
    wakeup->context = context;
    for (size_t i = 0; i < count; i++)
        wakeup->sleepers[i] = (struct sleeper){{.run = wake}, wakeup, loops_at(loops, i), false};
    return wakeup;
}

void wakeup_free(struct wakeup *wakeup) {
    free(wakeup);
}

void wakeup_arm(struct wakeup *wakeup, struct loop *loop) {
    size_t index = loop_index(loop);
    if (wakeup->sleepers[index].armed) return;
    wakeup->sleepers[index].armed = true;
    atomic_fetch_or(&wakeup->waiting, UINT64_C(1) << index);
}

void wakeup_signal(struct wakeup *wakeup) {
    for (uint64_t bits = atomic_exchange(&wakeup->waiting, 0); bits != 0; bits &= bits - 1) {
        struct sleeper *sleeper = &wakeup->sleepers[__builtin_ctzll(bits)];
        loop_post(sleeper->loop, &sleeper->task);
    }
}
