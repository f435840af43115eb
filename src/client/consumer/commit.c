/* Storing offsets: with the broker, or a broadcaster's in its file. */
#include <stdlib.h>

#include "client/consumer/base.h"
#include "common/base/log.h"

/* A blocking commit, on the stack of the thread that waits for it. */
struct waiter {
    crk_consumer *consumer;
    size_t pending;
    crk_error failure;
    struct latch finished;
};

struct commit {
    struct reader *reader;
    int64_t offset;
    bool to_master;
    struct waiter *waiter;          /* May be NULL, */
    void (*done)(struct reader *r); /* and so may this. */
};

static void waiter_release(struct waiter *w) {
    if (--w->pending == 0) latch_open(&w->finished);
}

static void report(const struct commit *commit, const crk_error *cause) {
    const struct reader *r = commit->reader;
    const crk_consumer *c = r->holding.consumer;
    crk_error err = *cause;
    error_wrap(&err, "group %s cannot commit offset %jd of queue %d of %s on %s", c->group,
               (intmax_t)commit->offset, r->queue.id, r->topic, r->queue.broker);
    if (commit->waiter != NULL)
        commit->waiter->failure = err;
    else if (commit->done != NULL && !c->base->running)
        c->base->close_failure = err;
    else
        log_limited(LOG_LEVEL_WARN, "%s", err.message);
}

static void on_reply(void *context, const struct frame *reply, const crk_error *err) {
    struct commit *commit = context;
    struct reader *r = commit->reader;
    crk_error refusal;
    if (reply != NULL && call_check(reply, &refusal) != CRK_OK) err = &refusal;
    if (err != NULL) report(commit, err);
    r->stored = err == NULL && commit->to_master ? commit->offset : OFFSET_UNKNOWN;
    if (commit->done != NULL) commit->done(r);
    if (commit->waiter != NULL) waiter_release(commit->waiter);
    holding_unref(&r->holding);
    free(commit);
}

static void store(struct commit plan) {
    struct reader *r = plan.reader;
    struct offset_file *file = r->holding.consumer->base->file;
    if (plan.offset == OFFSET_UNKNOWN || file != NULL) {
        if (plan.offset != OFFSET_UNKNOWN) offset_file_put(file, &r->holding.name, plan.offset);
        if (plan.done != NULL) plan.done(r);
        return;
    }
    struct commit *commit = mem_alloc(sizeof *commit);
    *commit = plan;
    holding_ref(&r->holding);
    if (plan.waiter != NULL) plan.waiter->pending++;
    crk_error err;
    if (reader_ask(r, REQ_UPDATE_CONSUMER_OFFSET, &CALL_INT("commitOffset", plan.offset),
                   &commit->to_master, on_reply, commit, &err) != CRK_OK)
        on_reply(commit, NULL, &err);
}

static int64_t offset_of(struct reader *r) {
    crk_consumer *c = r->holding.consumer;
    if (r->uncommitted || (r->stage < READER_LOCATING && c->kind->acquire != NULL))
        return OFFSET_UNKNOWN;
    if (r->moved_to != OFFSET_UNKNOWN) return r->moved_to;
    pthread_mutex_lock(&c->lock);
    int64_t offset = holding_stats(&r->holding).offset_to_commit;
    pthread_mutex_unlock(&c->lock);
    return offset;
}

/* An offset that is stored already is not sent again: the queue's next owner may be past it. */
static int64_t changed_offset_of(struct reader *r) {
    int64_t offset = offset_of(r);
    return offset != r->stored || r->moved_to != OFFSET_UNKNOWN ? offset : OFFSET_UNKNOWN;
}

void commit_last(struct reader *r, void (*done)(struct reader *r)) {
    store((struct commit){.reader = r, .offset = changed_offset_of(r), .done = done});
}

void commit_if_changed(struct reader *r) {
    store((struct commit){.reader = r, .offset = changed_offset_of(r)});
}

void commit_changed(crk_consumer *c) {
    LIST_FOR_EACH (link, &c->holdings) {
        struct reader *r = reader_at(link);
        if (r->previous == NULL && r->stage <= READER_DRAINING) commit_if_changed(r);
    }
}

static void on_due(struct timer *timer) {
    crk_consumer *c = CONTAINER_OF(timer, struct base, commit_timer)->consumer;
    commit_changed(c);
    commits_begin(c);
}

void commits_begin(crk_consumer *c) {
    c->base->commit_timer.fire = on_due;
    timer_start(&c->base->commit_timer, c->loop, (uint64_t)c->options->commit_interval_ms);
}

static void commit_all(void *context) {
    struct waiter *w = context;
    LIST_FOR_EACH (link, &w->consumer->holdings) {
        struct reader *r = reader_at(link);
        if (r->holding.dropped) continue;
        int64_t offset = offset_of(r);
        /* The holdings that a seek left behind must not undo this. */
        for (struct reader *old = r->previous; old && offset >= 0; old = old->previous)
            old->uncommitted = true;
        store((struct commit){.reader = r, .offset = offset, .waiter = w});
    }
    waiter_release(w);
}

int consumer_commit(crk_consumer *c, crk_error *err) {
    struct waiter w = {.consumer = c, .pending = 1};
    latch_init(&w.finished);
    loop_call(c->loop, commit_all, &w);
    latch_wait(&w.finished);
    latch_destroy(&w.finished);
    if (c->base->file != NULL) return offset_file_save(c->base->file, err);
    if (w.failure.code != CRK_OK) *err = w.failure;
    return w.failure.code;
}
