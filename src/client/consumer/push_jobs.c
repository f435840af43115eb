#include "client/consumer/push.h"

#include "common/base/clock.h"

enum { TALLY_MS = 60 * 1000 };

struct job *job_new(struct push *push, size_t capacity) {
    struct job *job = mem_alloc(sizeof *job + capacity * sizeof job->deliveries[0]);
    job->push = push;
    list_init(&job->link);
    return job;
}

void job_free_messages(struct job *job) {
    for (size_t i = 0; i < job->count; i++) {
        crk_message_free(job->deliveries[i].message);
        job->deliveries[i].message = NULL;
    }
}

struct lane *lane_of(struct holding *h) {
    if (h->state == NULL) {
        struct lane *lane = h->state = mem_alloc(sizeof *lane);
        lane->old.since_ms = lane->young.since_ms = clock_monotonic_ms();
    }
    return h->state;
}

bool jobs_exist(const struct push *push) {
    return !list_is_empty(&push->ready) || !list_is_empty(&push->due);
}

bool jobs_offer(struct holding *h) {
    struct push *push = h->consumer->state;
    if (h->dropped || holding_waiting(h) == 0 || lane_of(h)->busy) return false;
    if (list_is_empty(&h->kind_link)) list_append(&push->ready, &h->kind_link);
    return true;
}

/* A holding whose lease has run out is never offered again: it is about to be abandoned. */
static bool may_consume(const struct push *push, struct holding *h, uint64_t now_ms) {
    return !h->paused && (!push->options->orderly || now_ms < lane_of(h)->lease_end_ms);
}

static struct job *take_due(struct push *push, uint64_t now_ms) {
    LIST_FOR_EACH (link, &push->due) {
        struct job *job = CONTAINER_OF(link, struct job, link);
        list_remove(link);
        if (job->holding == NULL) push->direct_count--;
        if (job->holding == NULL || may_consume(push, job->holding, now_ms)) return job;
        retry_postpone(job);
    }
    return NULL;
}

/* Queues take turns, so that one with a backlog cannot starve the others. */
static bool take_new(struct push *push, struct job *job, uint64_t now_ms) {
    while (!list_is_empty(&push->ready)) {
        struct holding *h = CONTAINER_OF(push->ready.next, struct holding, kind_link);
        list_remove(&h->kind_link);
        if (!may_consume(push, h, now_ms)) continue;
        job->count = holding_take(h, job->deliveries, (size_t)push->options->consume_batch_count);
        if (job->count == 0) continue;
        job->holding = h;
        holding_pin(h);
        lane_of(h)->busy = push->options->orderly;
        jobs_offer(h);
        return true;
    }
    return false;
}

struct job *jobs_take(struct push *push, struct job *spare, uint64_t now_ms) {
    struct job *due = take_due(push, now_ms);
    if (due != NULL) return due;
    return take_new(push, spare, now_ms) ? spare : NULL;
}

void job_count(const struct job *job, crk_outcome outcome, uint64_t began_ns, uint64_t ended_ns) {
    if (job->holding->dropped) return;
    struct lane *lane = lane_of(job->holding);
    lane->last_call_ms = ended_ns / 1000000;
    if (lane->last_call_ms >= lane->young.since_ms + TALLY_MS) {
        lane->old = lane->young;
        lane->young = (struct tally){.since_ms = lane->last_call_ms};
    }
    lane->young.calls++;
    lane->young.busy_ns += ended_ns - began_ns;
    *(outcome == CRK_CONSUMED ? &lane->young.consumed : &lane->young.failed) += job->count;
}

void job_finish(struct job *job) {
    for (size_t i = 0; i < job->count; i++) holding_finish(job->holding, job->deliveries[i].ticket);
}

bool job_end(struct job *job) {
    struct holding *h = job->holding;
    job_free_messages(job);
    job->count = 0;
    job->holding = NULL;
    bool unblocks = job->push->options->orderly && !h->dropped;
    if (unblocks) lane_of(h)->busy = false;
    bool ready = unblocks && jobs_offer(h);
    holding_unpin(h);
    return ready;
}
