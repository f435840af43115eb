/* The side of a holding that the kinds use, and its flow control. */
#include <stdlib.h>

#include "client/consumer/base.h"

/* How far reading may run ahead of one unfinished message, all of which a crash would repeat. */
enum { SPAN_LEAST = 2000 };

void holding_ref(struct holding *h) {
    atomic_fetch_add_explicit(&reader_of(h)->references, 1, memory_order_relaxed);
}

void holding_unref(struct holding *h) {
    struct reader *r = reader_of(h);
    if (atomic_fetch_sub_explicit(&r->references, 1, memory_order_acq_rel) > 1) return;
    window_free(&r->window);
    free(r->topic);
    free((char *)r->queue.topic);
    free((char *)r->queue.broker);
    free(r);
}

static void on_nudge(struct task *task) {
    struct reader *r = CONTAINER_OF(task, struct reader, nudge);
    pthread_mutex_lock(&r->holding.consumer->lock);
    r->nudged = false;
    pthread_mutex_unlock(&r->holding.consumer->lock);
    reader_advance(r);
    holding_unref(&r->holding);
}

static void nudge(struct reader *r) {
    if (r->nudged) return;
    r->nudged = true;
    r->nudge.run = on_nudge;
    holding_ref(&r->holding);
    loop_post(r->holding.consumer->loop, &r->nudge);
}

void holding_pin(struct holding *h) {
    holding_ref(h);
    reader_of(h)->pins++;
}

void holding_unpin(struct holding *h) {
    struct reader *r = reader_of(h);
    CRK_ASSERT(r->pins > 0);
    if (--r->pins == 0 && h->dropped) nudge(r);
    holding_unref(h);
}

/* Once throttled, it waits for a quarter of the room, so that the loop is not woken per message. */
static bool reaches(const struct reader *r, size_t amount, size_t limit) {
    return amount >= (r->throttled ? limit - limit / 4 : limit);
}

bool reader_is_full(const struct reader *r) {
    const crk_options *options = r->holding.consumer->options;
    size_t count_max = (size_t)options->queue_count_max;
    return r->holding.paused || reaches(r, r->window.count, count_max) ||
           reaches(r, r->window.bytes, (size_t)options->queue_size_max_mib * MIB) ||
           reaches(r, r->window.end - r->window.first, MAX(2 * count_max, (size_t)SPAN_LEAST));
}

static void pull_if_room(struct reader *r) {
    if (r->throttled && !r->nudged && !r->holding.dropped && !reader_is_full(r)) nudge(r);
}

void reader_set_paused(struct reader *r, bool paused) {
    struct holding *h = &r->holding;
    if (h->paused == paused) return;
    h->paused = paused;
    pull_if_room(r);
    if (holding_waiting(h) > 0 && h->consumer->kind->ready != NULL) h->consumer->kind->ready(h);
}

size_t holding_waiting(const struct holding *h) {
    const struct window *w = &reader_of(h)->window;
    return h->paused ? 0 : w->end - w->taken;
}

size_t holding_take(struct holding *h, struct delivery *into, size_t count_max) {
    struct window *w = &reader_of(h)->window;
    size_t count = MIN(holding_waiting(h), count_max);
    for (size_t i = 0; i < count; i++) {
        into[i].ticket = w->taken;
        into[i].message = window_take(w);
    }
    return count;
}

void holding_finish(struct holding *h, uint64_t ticket) {
    window_finish(&reader_of(h)->window, ticket);
    pull_if_room(reader_of(h));
}

int64_t holding_position(const struct holding *h) {
    const struct reader *r = reader_of(h);
    return r->window.count > 0 ? window_at(&r->window, r->window.first)->offset : r->next_offset;
}

void holding_mark(struct holding *h, int64_t offset) {
    if (offset >= 0) reader_of(h)->mark = offset;
}

struct holding_stats holding_stats(const struct holding *h) {
    const struct reader *r = reader_of(h);
    const struct window *w = &r->window;
    return (struct holding_stats){
        .offset_to_commit = h->consumer->kind->marks ? r->mark : holding_position(h),
        .first_offset = w->count > 0 ? window_at(w, w->first)->offset : 0,
        .last_offset = w->count > 0 ? window_at(w, w->end - 1)->offset : 0,
        .count = w->count,
        .bytes = w->bytes,
        .last_pull_ms = r->last_pull_ms,
    };
}
