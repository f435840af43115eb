/* The poll consumer. The base pulls ahead; a poll takes what has arrived, from the queues in turn.
 * A polled message is finished at once, so a holding's position is where its next poll begins, and
 * committing is marking that position. Thread: the user's, apart from the hooks. */
#include "client/consumer/holding.h"
#include "client/core/message.h"
#include "client/core/options.h"
#include "client/core/status.h"
#include "client/trace/trace.h"

#include <stdlib.h>
#include <time.h>

enum { TAKE_COUNT_MAX = 32 }; /* From one queue, before the next has its turn. */

/* Guarded by the consumer's lock. */
struct poller {
    struct list ready; /* The holdings that may have messages, by their kind_link. */
    pthread_cond_t arrived;
};

static void on_ready(struct holding *h) {
    struct poller *p = h->consumer->state;
    if (list_is_empty(&h->kind_link)) list_append(&p->ready, &h->kind_link);
    pthread_cond_signal(&p->arrived);
}

/* Short of the close, the program may still be at work on what it polled, so that is not marked. */
static void on_dropped(struct holding *h) {
    list_remove(&h->kind_link);
    if (h->consumer->phase == CONSUMER_CLOSING && h->consumer->options->auto_commit)
        holding_mark(h, holding_position(h));
}

static void on_free(crk_consumer *c) {
    struct poller *p = c->state;
    pthread_cond_destroy(&p->arrived);
    free(p);
}

static const struct consumer_kind poll_kind = {
    .type = CONSUMER_POLL,
    .marks = true,
    .free = on_free,
    .ready = on_ready,
    .dropped = on_dropped,
};

static struct poller *poller_new(void) {
    struct poller *p = mem_alloc(sizeof *p);
    list_init(&p->ready);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&p->arrived, &attributes);
    pthread_condattr_destroy(&attributes);
    return p;
}

crk_status crk_consumer_open_poll(const char *name_servers, const char *group,
                                  const crk_options *options, crk_consumer **out) {
    if (out == NULL) return status_invalid("`out` is NULL");
    *out = NULL;
    crk_error err;
    int code = consumer_open(&poll_kind, name_servers, group, options, out, &err);
    if (code == CRK_OK) (*out)->state = poller_new();
    return status_report(code, &err);
}

static void mark_polled(crk_consumer *c) {
    LIST_FOR_EACH (link, &c->holdings) {
        struct holding *h = CONTAINER_OF(link, struct holding, link);
        if (!h->dropped) holding_mark(h, holding_position(h));
    }
}

static void take_turn(struct poller *p, size_t count_max, crk_messages *into) {
    struct holding *h = CONTAINER_OF(p->ready.next, struct holding, kind_link);
    struct delivery taken[TAKE_COUNT_MAX];
    size_t count = holding_take(h, taken, MIN(count_max, (size_t)TAKE_COUNT_MAX));
    for (size_t i = 0; i < count; i++) {
        messages_add(into, taken[i].message);
        holding_finish(h, taken[i].ticket);
    }
    list_remove(&h->kind_link);
    if (holding_waiting(h) > 0) list_append(&p->ready, &h->kind_link);
}

/* Also forgets the holdings at the front that were paused while they waited. */
static bool has_messages(struct poller *p) {
    LIST_FOR_EACH (link, &p->ready) {
        if (holding_waiting(CONTAINER_OF(link, struct holding, kind_link)) > 0) return true;
        list_remove(link);
    }
    return false;
}

static bool await_messages(crk_consumer *c, int64_t timeout_ms) {
    struct poller *p = c->state;
    if (has_messages(p)) return true;
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    int64_t nanoseconds = deadline.tv_nsec + timeout_ms % 1000 * 1000000;
    deadline.tv_sec += timeout_ms / 1000 + nanoseconds / 1000000000;
    deadline.tv_nsec = nanoseconds % 1000000000;
    for (bool expired = timeout_ms == 0; !expired;) {
        expired = pthread_cond_timedwait(&p->arrived, &c->lock, &deadline) != 0;
        if (has_messages(p)) return true;
    }
    return false;
}

static crk_messages *take_messages(struct poller *p, size_t count_max) {
    crk_messages *messages = messages_new(MIN(count_max, (size_t)TAKE_COUNT_MAX));
    while (messages->count < count_max && has_messages(p))
        take_turn(p, count_max - messages->count, messages);
    if (!list_is_empty(&p->ready)) pthread_cond_signal(&p->arrived); /* Others may be polling. */
    return messages;
}

crk_status crk_consumer_poll(crk_consumer *consumer, size_t count_max, int64_t timeout_ms,
                             crk_messages **out) {
    if (out == NULL) return status_invalid("`out` is NULL");
    *out = NULL;
    if (count_max == 0) return status_invalid("a poll must ask for at least one message");
    if (timeout_ms < 0) return status_invalid("a poll's time-out is negative");
    crk_error err;
    int code = consumer_check(consumer, CONSUMER_POLL, &err);
    if (code != CRK_OK) return status_report(code, &err);
    pthread_mutex_lock(&consumer->lock);
    if (consumer->options->auto_commit) mark_polled(consumer);
    if (await_messages(consumer, timeout_ms)) *out = take_messages(consumer->state, count_max);
    pthread_mutex_unlock(&consumer->lock);
    if (*out != NULL) trace_handed_over(consumer->tracer, slice_text(consumer->group), *out);
    return CRK_OK;
}

crk_status crk_consumer_commit(crk_consumer *consumer) {
    crk_error err;
    int code = consumer_check(consumer, CONSUMER_POLL, &err);
    if (code != CRK_OK) return status_report(code, &err);
    pthread_mutex_lock(&consumer->lock);
    mark_polled(consumer);
    pthread_mutex_unlock(&consumer->lock);
    return status_report(consumer_commit(consumer, &err), &err);
}

crk_status crk_consumer_assign(crk_consumer *consumer, const crk_queue *const *queues,
                               size_t count) {
    if (consumer == NULL || consumer->kind->type != CONSUMER_POLL)
        return status_invalid("only a poll consumer can be assigned queues");
    for (size_t i = 0; i < count; i++)
        if (queues == NULL || queues[i] == NULL) return status_invalid("queue %zu is NULL", i);
    crk_error err;
    return status_report(consumer_assign(consumer, queues, count, &err), &err);
}

static int check_seek(crk_consumer *c, const crk_queue *queue, crk_error *err) {
    if (queue == NULL) return crk_fail(err, CRK_EINVAL, "a seek needs a queue");
    return consumer_check(c, CONSUMER_POLL, err);
}

crk_status crk_consumer_seek(crk_consumer *consumer, const crk_queue *queue, int64_t offset) {
    crk_error err;
    int code = check_seek(consumer, queue, &err);
    if (code == CRK_OK) code = consumer_seek(consumer, queue, offset, &err);
    return status_report(code, &err);
}

crk_status crk_consumer_seek_time(crk_consumer *consumer, const crk_queue *queue, int64_t time_ms) {
    if (time_ms < 0) return status_invalid("the time to seek is before 1970");
    crk_error err;
    int code = check_seek(consumer, queue, &err);
    if (code == CRK_OK) code = consumer_seek_time(consumer, queue, time_ms, &err);
    return status_report(code, &err);
}
