#include "broker/send/outbox.h"

#include "broker/metrics/series.h"
#include "broker/status/backlog.h"
#include "common/base/clock.h"

enum {
    ROUND_BYTES_FULL = MIB, /* More would fall out of the processor's cache before the append. */
    SPARE_BYTES_MAX = 4 * MIB,
};

static struct round *first_of(const struct list *rounds) {
    return CONTAINER_OF(rounds->next, struct round, link);
}

static void recycle(struct outbox *outbox, struct round *round) {
    size_t bytes = round_footprint(round);
    if (outbox->spare_bytes + bytes > SPARE_BYTES_MAX) {
        round_free(round);
        return;
    }
    round_clear(round);
    list_append(outbox->spares.next, &round->link); /* In front: it is the warmest. */
    outbox->spare_bytes += bytes;
}

static void on_copied(struct commit_waiter *waiter, struct loop *loop, const crk_error *err) {
    struct round *round = CONTAINER_OF(waiter, struct round, waiter);
    series_add_one(&(struct series_key){.kind = SERIES_SLAVE_WAITS},
                   (clock_monotonic_ns() - round->readable_ns) / 1000);
    round_answer_copied(round, loop, err);
    recycle(round->outbox, round);
}

static void on_committed(struct commit_waiter *waiter, struct loop *loop, const crk_error *err) {
    struct round *round = CONTAINER_OF(waiter, struct round, waiter);
    if (err == NULL && waiter->end > 0 && round->outbox->slave_wait != NULL) {
        waiter->done = on_copied;
        round->readable_ns = clock_monotonic_ns();
        commit_wait_add(round->outbox->slave_wait, loop, waiter);
        return;
    }
    round_answer_rest(round, loop, err);
    recycle(round->outbox, round);
}

static void append(struct outbox *outbox, struct round *round) {
    store_append(outbox->needs->store, &round->batch); /* Each item has its own status. */
    round->waiter.done = on_committed;
    round->waiter.end = round_answer_appended(round, outbox->loop);
    commit_wait_add(outbox->needs->commit_wait, outbox->loop, &round->waiter);
}

static void refuse(struct outbox *outbox, struct round *round, const crk_error *err) {
    round_answer_rest(round, outbox->loop, err);
    recycle(outbox, round);
}

/* The store's pressure, as seen when any easing of it is sure to wake this loop. */
static int check_pressure(struct outbox *outbox, const struct round *round, crk_error *err) {
    struct store *store = outbox->needs->store;
    int status = store_pressure(store, round->batch.bytes.size, err);
    if (status != CRK_EBUSY) return status;
    wakeup_arm(outbox->wakeup, outbox->loop);
    return store_pressure(store, round->batch.bytes.size, err);
}

static void unhold(struct outbox *outbox, struct round *round) {
    list_remove(&round->link);
    outbox->held_sends -= round->count;
    outbox->held_bytes -= round_footprint(round);
}

/* The newest go, so that what is stored is still a first part of what each producer sent. */
static void shed_excess(struct outbox *outbox, const crk_error *cause) {
    while (outbox->held_bytes > OUTBOX_HELD_BYTES_MAX) {
        struct round *round = CONTAINER_OF(outbox->held.previous, struct round, link);
        crk_error err = *cause;
        error_wrap(&err, "%d MiB of sends wait already", OUTBOX_HELD_BYTES_MAX / MIB);
        unhold(outbox, round);
        refuse(outbox, round, &err);
    }
}

void outbox_resume(struct outbox *outbox) {
    uint64_t now_ms = loop_now_ms(outbox->loop);
    while (!list_is_empty(&outbox->held)) {
        struct round *round = first_of(&outbox->held);
        crk_error err;
        int status = check_pressure(outbox, round, &err);
        if (status == CRK_EBUSY && now_ms < round->deadline_ms && !loop_is_stopping(outbox->loop)) {
            timer_start(&outbox->timer, outbox->loop, round->deadline_ms - now_ms);
            uint64_t since_ms = round->deadline_ms - OUTBOX_HELD_MS_MAX;
            shed_excess(outbox, &err);
            backlog_publish(outbox->loop, BACKLOG_SENDS, outbox->held_sends, since_ms);
            return;
        }
        unhold(outbox, round);
        if (status == CRK_OK) {
            append(outbox, round);
        } else {
            refuse(outbox, round, &err);
        }
    }
    timer_stop(&outbox->timer);
    backlog_publish(outbox->loop, BACKLOG_SENDS, 0, 0);
}

static void close_round(struct outbox *outbox) {
    struct round *round = outbox->open;
    outbox->open = NULL;
    if (round->count == 0) {
        recycle(outbox, round);
        return;
    }
    round->deadline_ms = loop_now_ms(outbox->loop) + OUTBOX_HELD_MS_MAX;
    list_append(&outbox->held, &round->link);
    outbox->held_sends += round->count;
    outbox->held_bytes += round_footprint(round);
    outbox_resume(outbox);
}

static struct round *take_round(struct outbox *outbox) {
    if (list_is_empty(&outbox->spares)) return round_create(outbox, outbox->needs->config);
    struct round *round = first_of(&outbox->spares);
    list_remove(&round->link);
    outbox->spare_bytes -= round_footprint(round);
    return round;
}

struct round *outbox_round(struct outbox *outbox) {
    if (outbox->open != NULL && outbox->open->batch.bytes.size >= ROUND_BYTES_FULL)
        close_round(outbox);
    if (outbox->open == NULL) outbox->open = take_round(outbox);
    if (!outbox->deferred) loop_defer(outbox->loop, &outbox->turn_end);
    outbox->deferred = true;
    return outbox->open;
}

static void on_turn_end(struct task *task) {
    struct outbox *outbox = CONTAINER_OF(task, struct outbox, turn_end);
    outbox->deferred = false;
    close_round(outbox);
}

static void on_timer(struct timer *timer) {
    outbox_resume(CONTAINER_OF(timer, struct outbox, timer));
}

static void on_loop_stop(struct stop_hook *hook) {
    outbox_resume(CONTAINER_OF(hook, struct outbox, stop_hook));
}

void outbox_init(struct outbox *outbox, struct loop *loop, const struct send_needs *needs,
                 struct wakeup *wakeup, struct commit_wait *slave_wait) {
    *outbox = (struct outbox){.loop = loop,
                              .needs = needs,
                              .wakeup = wakeup,
                              .slave_wait = slave_wait,
                              .turn_end.run = on_turn_end,
                              .timer.fire = on_timer,
                              .stop_hook.run = on_loop_stop};
    list_init(&outbox->held);
    list_init(&outbox->spares);
    loop_on_stop(loop, &outbox->stop_hook);
}

void outbox_destroy(struct outbox *outbox) {
    CRK_ASSERT(outbox->open == NULL && list_is_empty(&outbox->held));
    LIST_FOR_EACH (link, &outbox->spares) {
        round_free(CONTAINER_OF(link, struct round, link));
    }
}
