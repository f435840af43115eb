/* What a program does to the queues that it holds: list, pause and seek. Thread: the user's. */
#include <stdlib.h>

#include "client/consumer/base.h"

struct seek {
    crk_consumer *consumer;
    const crk_queue *queue;
    int64_t offset;
    bool done;
};

static int not_held(const crk_queue *queue, crk_error *err) {
    return crk_fail(err, CRK_EINVAL, "this consumer does not hold queue %d of %s on %s", queue->id,
                    queue->topic, queue->broker);
}

static int compare_queues(const void *left, const void *right) {
    const crk_queue *a = left, *b = right;
    int order = strcmp(a->topic, b->topic);
    if (order == 0) order = strcmp(a->broker, b->broker);
    return order != 0 ? order : (a->id > b->id) - (a->id < b->id);
}

crk_status crk_consumer_assignment(crk_consumer *consumer, crk_queues **out) {
    if (out == NULL) return status_invalid("`out` is NULL");
    *out = NULL;
    if (consumer == NULL) return status_invalid("the consumer is NULL");
    crk_queues *queues = *out = queues_new();
    pthread_mutex_lock(&consumer->lock);
    LIST_FOR_EACH (link, &consumer->holdings) {
        const struct reader *r = reader_at(link);
        if (!r->holding.dropped && strcmp(r->topic, consumer->retry_topic) != 0)
            queues_add(queues, slice_text(r->queue.topic), r->holding.name.broker_name,
                       r->queue.id);
    }
    pthread_mutex_unlock(&consumer->lock);
    if (queues->count > 1)
        qsort(queues->items, queues->count, sizeof *queues->items, compare_queues);
    return CRK_OK;
}

static crk_status set_paused(crk_consumer *c, const crk_queue *queue, bool paused) {
    if (c == NULL || c->kind->type == CONSUMER_POP)
        return status_invalid("only a push or poll consumer can pause and resume");
    pthread_mutex_lock(&c->lock);
    struct holding *h = queue != NULL ? consumer_find(c, queue) : NULL;
    if (h != NULL) reader_set_paused(reader_of(h), paused);
    if (queue == NULL) {
        c->paused = paused;
        LIST_FOR_EACH (link, &c->holdings) reader_set_paused(reader_at(link), paused);
    }
    pthread_mutex_unlock(&c->lock);
    crk_error err;
    return queue == NULL || h != NULL ? CRK_OK : status_report(not_held(queue, &err), &err);
}

crk_status crk_consumer_pause(crk_consumer *consumer, const crk_queue *queue) {
    return set_paused(consumer, queue, true);
}

crk_status crk_consumer_resume(crk_consumer *consumer, const crk_queue *queue) {
    return set_paused(consumer, queue, false);
}

static int ask_offset(crk_consumer *c, const struct holding *h, const char *address, int32_t code,
                      int64_t time_ms, int64_t *offset, crk_error *err) {
    struct call_field fields[] = {
        CALL_TEXT("topic", h->name.topic), CALL_TEXT("bname", h->name.broker_name),
        CALL_INT("queueId", h->name.queue_id), CALL_INT("timestamp", time_ms)};
    struct call call = {
        .code = code, .timeout_ms = (uint64_t)c->options->request_timeout_ms, CALL_FIELDS(fields)};
    struct frame *reply;
    int status = remoting_ask(session_remoting(c->session), address, &call, &reply, err);
    if (status != CRK_OK) return status;
    struct args a = {reply, err, CRK_OK};
    *offset = args_int(&a, "offset", code == REQ_GET_MIN_OFFSET ? -1 : 0, INT64_MAX);
    *offset = MAX(*offset, 0);
    free(reply);
    return a.status == CRK_OK ? CRK_OK : call_malformed(err);
}

static int look_up(crk_consumer *c, const crk_queue *queue, int32_t code, int64_t time_ms,
                   int64_t *offset, crk_error *err) {
    pthread_mutex_lock(&c->lock);
    struct holding *h = consumer_find(c, queue);
    if (h != NULL) holding_ref(h);
    pthread_mutex_unlock(&c->lock);
    if (h == NULL) return not_held(queue, err);
    const struct topic_route *route = routes_peek(session_routes(c->session), h->name.topic);
    const struct route_broker *broker =
        route != NULL ? topic_route_broker(route, h->name.broker_name) : NULL;
    int status = broker != NULL && broker->member_count > 0
                     ? ask_offset(c, h, broker->members[0].address, code, time_ms, offset, err)
                     : crk_fail(err, CRK_ENOROUTE, "the route of %s has no broker %s", queue->topic,
                                queue->broker);
    topic_route_release(route);
    holding_unref(h);
    return status;
}

static void apply_seek(void *context) {
    struct seek *seek = context;
    struct holding *h = consumer_find(seek->consumer, seek->queue);
    seek->done = h != NULL;
    if (h != NULL) reader_move(reader_of(h), seek->offset, false);
}

static int move(crk_consumer *c, const crk_queue *queue, int64_t offset, crk_error *err) {
    struct seek seek = {c, queue, offset, false};
    loop_call(c->loop, apply_seek, &seek);
    return seek.done ? CRK_OK : not_held(queue, err);
}

int consumer_seek(crk_consumer *c, const crk_queue *queue, int64_t offset, crk_error *err) {
    int64_t first = 0, end = 0;
    int status = look_up(c, queue, REQ_GET_MIN_OFFSET, 0, &first, err);
    if (status == CRK_OK) status = look_up(c, queue, REQ_GET_MAX_OFFSET, 0, &end, err);
    if (status != CRK_OK) return status;
    if (offset == CRK_OFFSET_FIRST) offset = first;
    if (offset == CRK_OFFSET_END) offset = end;
    if (offset < first || offset > end)
        return crk_fail(err, CRK_EINVAL, "offset %jd is outside the queue's %jd to %jd",
                        (intmax_t)offset, (intmax_t)first, (intmax_t)end);
    return move(c, queue, offset, err);
}

int consumer_seek_time(crk_consumer *c, const crk_queue *queue, int64_t time_ms, crk_error *err) {
    int64_t offset = 0;
    int status = look_up(c, queue, REQ_SEARCH_OFFSET_BY_TIMESTAMP, time_ms, &offset, err);
    return status == CRK_OK ? move(c, queue, offset, err) : status;
}
