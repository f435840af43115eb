#include "admin/messages.h"

#include <stdlib.h>

#include "client/pull.h"
#include "common/base/clock.h"

#define PRODUCER_GROUP SLICE("crocket-admin")

enum { SEND_ATTEMPTS = 3, PULLS_WITHOUT_PROGRESS_MAX = 100 };

int queue_choice_narrow(struct route_queue *queues, size_t *count, struct queue_choice choice,
                        struct slice topic, const char *purpose, crk_error *err) {
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++)
        if ((choice.broker.size == 0 || slice_is(choice.broker, queues[i].broker->name)) &&
            (choice.id == ANY_QUEUE || choice.id == queues[i].id))
            queues[kept++] = queues[i];
    *count = kept;
    if (kept > 0) return CRK_OK;
    if (choice.id != ANY_QUEUE)
        return crk_fail(err, CRK_ENOTFOUND, "topic %.*s has no queue %d to %s on broker %.*s",
                        SLICE_ARG(topic), choice.id, purpose, SLICE_ARG(choice.broker));
    return crk_fail(err, CRK_ENOTFOUND, "topic %.*s has no queue to %s%s%.*s", SLICE_ARG(topic),
                    purpose, choice.broker.size > 0 ? " on broker " : "", SLICE_ARG(choice.broker));
}

static int send_to(struct remoting *r, const struct message *message,
                   const struct route_queue *queue, struct sent_message *sent, crk_error *err) {
    struct send_builder builder;
    send_builder_init(&builder, PRODUCER_GROUP);
    const struct call *call = send_build(&builder, message, queue, clock_wall_ms());
    struct frame *reply;
    struct send_result result;
    int status = remoting_exchange(r, queue->address, call, &reply, err);
    if (status == CRK_OK) status = send_result_read(reply, &result, err);
    if (status == CRK_OK) {
        *sent = (struct sent_message){.broker = mem_strdup(queue->broker->name),
                                      .queue_id = result.queue_id,
                                      .status = result.status,
                                      .queue_offset = result.queue_offset};
        memcpy(sent->unique_key, builder.unique_key, sizeof sent->unique_key);
    }
    free(reply);
    send_builder_free(&builder);
    return status;
}

static size_t drop_broker(struct route_queue *queues, size_t count,
                          const struct route_broker *broker) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (queues[i].broker != broker) queues[kept++] = queues[i];
    return kept;
}

int admin_message_send(struct remoting *r, const struct message *message,
                       struct queue_choice choice, struct sent_message *sent, crk_error *err) {
    struct route route;
    int status = message_check(message, err);
    if (status == CRK_OK) status = route_fetch_for_send(r, message->topic, &route, err);
    if (status != CRK_OK) return status;
    size_t count;
    struct route_queue *queues = route_write_queues(&route, &count);
    status = queue_choice_narrow(queues, &count, choice, message->topic, "write", err);
    for (size_t attempt = 0; attempt < SEND_ATTEMPTS && count > 0; attempt++) {
        const struct route_queue *queue = &queues[clock_monotonic_ns() / 1000 % count];
        status = send_to(r, message, queue, sent, err);
        if (status != CRK_ENET) break;
        count = drop_broker(queues, count, queue->broker);
    }
    free(queues);
    route_free(&route);
    return status;
}

/* The offsets `next`..`end` - 1 are still to be visited. */
struct span {
    int64_t next, end;
};

static int find_span(struct remoting *r, const struct browse *b, const struct route_queue *queue,
                     struct span *span, crk_error *err) {
    int status = pull_queue_range(r, b->topic, queue, &span->next, &span->end, err);
    if (status == CRK_OK && b->begin_ms > 0)
        status = pull_offset_at_time(r, b->topic, queue, b->begin_ms, &span->next, err);
    span->next = MAX(span->next, b->offset);
    return status;
}

/* Times are compared here too, because older brokers answer with the nearest message. */
static int visit_records(const struct browse *b, const char *broker, struct pull_result *result,
                         struct span *span, int64_t *left, crk_error *err) {
    while (result->records.size > 0 && *left > 0) {
        struct record record;
        int status = pull_result_next(result, &record, err);
        if (status != CRK_OK) return status;
        if (b->end_ms > 0 && record.store_ms > b->end_ms) span->end = record.queue_offset;
        if (record.queue_offset >= span->end) break;
        if (record.store_ms < b->begin_ms) continue;
        b->visit(b->context, broker, &record);
        --*left;
    }
    return CRK_OK;
}

static int pull_once(struct remoting *r, const struct browse *b, const struct route_queue *queue,
                     struct span *span, int64_t *left, crk_error *err) {
    struct pull_request request = {.group = b->group,
                                   .topic = b->topic,
                                   .queue = queue,
                                   .offset = span->next,
                                   .count_max = (int32_t)MIN(*left, PULL_BATCH_DEFAULT),
                                   .expression = SLICE("*")};
    struct pull_call storage;
    struct frame *reply;
    struct pull_result result;
    int status = remoting_exchange(r, queue->address, pull_build(&storage, &request), &reply, err);
    if (status == CRK_OK) status = pull_result_read(reply, &result, err);
    if (status == CRK_OK) {
        span->end = MIN(span->end, result.max_offset);
        span->next = MAX(span->next, result.next_offset);
        status = visit_records(b, queue->broker->name, &result, span, left, err);
    }
    free(reply);
    return status;
}

static int browse_queue(struct remoting *r, const struct browse *b, const struct route_queue *queue,
                        int64_t *left, crk_error *err) {
    struct span span = {0};
    int status = find_span(r, b, queue, &span, err);
    for (size_t idle = 0; status == CRK_OK && *left > 0 && span.next < span.end;) {
        int64_t before = span.next;
        status = pull_once(r, b, queue, &span, left, err);
        idle = span.next > before ? 0 : idle + 1;
        if (status == CRK_OK && idle == PULLS_WITHOUT_PROGRESS_MAX)
            status = crk_fail(err, CRK_EBUSY, "offset %jd is never served", (intmax_t)before);
    }
    if (status != CRK_OK) error_wrap(err, "queue %d of %s", queue->id, queue->broker->name);
    return status;
}

int admin_messages_browse(struct remoting *r, const struct browse *b, crk_error *err) {
    struct route route;
    int status = route_fetch(r, b->topic, &route, err);
    if (status != CRK_OK) return status;
    size_t count;
    struct route_queue *queues = route_read_queues(&route, &count);
    status = queue_choice_narrow(queues, &count, b->choice, b->topic, "read", err);
    int64_t left = b->count_max;
    for (size_t i = 0; i < count && status == CRK_OK && left > 0; i++)
        status = browse_queue(r, b, &queues[i], &left, err);
    free(queues);
    route_free(&route);
    return status;
}
