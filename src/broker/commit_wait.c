#include "broker/commit_wait.h"

#include <inttypes.h>
#include <stdlib.h>

#include "broker/config.h"
#include "broker/wakeup.h"
#include "store/confirm.h"
#include "store/meta.h"
#include "store/office.h"

/* One loop's waiters. They share a time-out, so the first is also the first to expire. */
struct lane {
    struct commit_wait *wait;
    struct loop *loop;
    struct list waiters;
    size_t count;
    struct timer timer;
    struct stop_hook stop_hook;
};

struct commit_wait {
    struct commit_goal goal;
    struct store *store;
    struct wakeup *wakeup;
    struct lane lanes[];
};

static struct commit_waiter *first_waiter(const struct lane *lane) {
    return lane->count > 0 ? CONTAINER_OF(lane->waiters.next, struct commit_waiter, link) : NULL;
}

/* Why a waiter whose goal is not reached must stop waiting, or CRK_OK. */
static int check_waiting(const struct lane *lane, const struct commit_waiter *waiter,
                         crk_error *err) {
    const struct commit_goal *goal = &lane->wait->goal;
    if (loop_is_stopping(lane->loop)) return crk_fail(err, CRK_EBUSY, "the broker is stopping");
    if (lane->count > COMMIT_WAITERS_MAX)
        return crk_fail(err, goal->timeout_code, "over %d requests wait for the log to be %s",
                        COMMIT_WAITERS_MAX, goal->state);
    if (loop_now_ms(lane->loop) >= waiter->deadline_ms)
        return crk_fail(err, goal->timeout_code, "the log was not %s within %s, %" PRIu64 " ms",
                        goal->state, goal->timeout_key, goal->timeout_ms);
    return CRK_OK;
}

static int check_goal(const struct commit_wait *wait, const struct commit_waiter *waiter,
                      crk_error *err) {
    return wait->goal.check(wait->goal.context, waiter, err);
}

static void release_due(struct lane *lane) {
    for (struct commit_waiter *waiter; (waiter = first_waiter(lane)) != NULL;) {
        wakeup_arm(lane->wait->wakeup, lane->loop);
        crk_error err;
        int status = check_goal(lane->wait, waiter, &err);
        if (status == CRK_EBUSY && check_waiting(lane, waiter, &err) == CRK_OK) {
            timer_start(&lane->timer, lane->loop, waiter->deadline_ms - loop_now_ms(lane->loop));
            return;
        }
        list_remove(&waiter->link);
        lane->count--;
        waiter->done(waiter, lane->loop, status == CRK_OK ? NULL : &err);
    }
    timer_stop(&lane->timer);
}

static void on_progress(void *context, struct loop *loop) {
    struct commit_wait *wait = context;
    release_due(&wait->lanes[loop_index(loop)]);
}

static void on_timer(struct timer *timer) {
    release_due(CONTAINER_OF(timer, struct lane, timer));
}

static void on_loop_stop(struct stop_hook *hook) {
    release_due(CONTAINER_OF(hook, struct lane, stop_hook));
}

struct commit_wait *commit_wait_create_for(struct loops *loops, struct store *store,
                                           const struct commit_goal *goal) {
    struct commit_wait *wait = mem_alloc(sizeof *wait + loops_count(loops) * sizeof(struct lane));
    wait->goal = *goal;
    wait->store = store;
    wait->wakeup = wakeup_create(loops, on_progress, wait);
    for (size_t i = 0; i < loops_count(loops); i++) {
        struct lane *lane = &wait->lanes[i];
        *lane = (struct lane){.wait = wait,
                              .loop = loops_at(loops, i),
                              .timer.fire = on_timer,
                              .stop_hook.run = on_loop_stop};
        list_init(&lane->waiters);
        loop_on_stop(lane->loop, &lane->stop_hook);
    }
    return wait;
}

static int check_readable(void *store, const struct commit_waiter *waiter, crk_error *err) {
    if (waiter->end == 0) return CRK_OK; /* Nothing was appended, as on a slave. */
    return store_check_readable(store, waiter->office, waiter->end, err);
}

struct commit_wait *commit_wait_create(struct loops *loops, struct store *store,
                                       const struct broker_config *config) {
    struct commit_goal synced = {.check = check_readable,
                                 .context = store,
                                 .state = "synced",
                                 .timeout_key = "syncFlushTimeout",
                                 .timeout_ms = (uint64_t)config->sync_flush_timeout_ms,
                                 .timeout_code = CRK_ETIMEOUT};
    struct commit_goal confirmed = {.check = check_readable,
                                    .context = store,
                                    .state = "held by a majority of the group",
                                    .timeout_key = "slaveTimeout",
                                    .timeout_ms = (uint64_t)config->slave_timeout_ms,
                                    .timeout_code = RESULT_SERVICE_NOT_AVAILABLE};
    return commit_wait_create_for(loops, store, store_is_confirming(store) ? &confirmed : &synced);
}

void commit_wait_free(struct commit_wait *wait) {
    if (wait == NULL) return;
    wakeup_free(wait->wakeup);
    free(wait);
}

void commit_wait_progress(struct commit_wait *wait) {
    wakeup_signal(wait->wakeup);
}

void commit_wait_add(struct commit_wait *wait, struct loop *loop, struct commit_waiter *waiter) {
    waiter->office = store_office(wait->store);
    crk_error err;
    int status = check_goal(wait, waiter, &err);
    if (status != CRK_EBUSY) {
        waiter->done(waiter, loop, status == CRK_OK ? NULL : &err);
        return;
    }
    struct lane *lane = &wait->lanes[loop_index(loop)];
    waiter->deadline_ms = loop_now_ms(loop) + wait->goal.timeout_ms;
    list_append(&lane->waiters, &waiter->link);
    lane->count++;
    if (lane->count == 1 || lane->count > COMMIT_WAITERS_MAX) release_due(lane);
}

void commit_wait_prove_office(struct commit_wait *wait, struct loop *loop,
                              struct commit_waiter *waiter) {
    struct meta_batch batch = {0};
    meta_batch_add(&batch, META_DELETE, META_NOTHING, SLICE("office"), SLICE_NONE);
    crk_error err;
    if (store_append_meta(wait->store, &batch, &waiter->end, &err) == CRK_OK)
        commit_wait_add(wait, loop, waiter);
    else
        waiter->done(waiter, loop, &err);
}

struct waiting_call {
    struct commit_waiter waiter;
    commit_callback *done;
    void *context;
};

static void finish_call(struct commit_waiter *waiter, struct loop *loop, const crk_error *err) {
    struct waiting_call *call = CONTAINER_OF(waiter, struct waiting_call, waiter);
    call->done(call->context, loop, err);
    free(call);
}

void commit_wait_call(struct commit_wait *wait, struct loop *loop, int64_t end,
                      commit_callback *done, void *context) {
    struct waiting_call *call = mem_alloc(sizeof *call);
    *call = (struct waiting_call){{.done = finish_call, .end = end}, done, context};
    commit_wait_add(wait, loop, &call->waiter);
}

static void finish_reply(void *context, struct loop *loop, const crk_error *err) {
    struct reply_to *to = context;
    if (err != NULL) {
        reply_error(loop, to, err);
    } else {
        reply_ok(loop, to, SLICE_NONE);
    }
    free(to);
}

void commit_wait_reply(struct commit_wait *wait, struct loop *loop, const struct reply_to *to,
                       int64_t end) {
    struct reply_to *copy = mem_alloc(sizeof *copy);
    *copy = *to;
    commit_wait_call(wait, loop, end, finish_reply, copy);
}
