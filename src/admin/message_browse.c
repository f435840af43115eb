#include <stdlib.h>

#include "admin/messages.h"
#include "client/pull.h"
#include "common/protocol/properties.h"

enum { PULLS_WITHOUT_PROGRESS_MAX = 100 };

static int find_span(struct remoting *r, const struct browse *b, const struct route_queue *queue,
                     struct queue_span *span, crk_error *err) {
    int status = pull_queue_range(r, b->topic, queue, &span->next, &span->end, err);
    if (status == CRK_OK && b->begin_ms > 0)
        status = pull_offset_at_time(r, b->topic, queue, b->begin_ms, &span->next, err);
    span->next = MAX(span->next, b->offset);
    return status;
}

/* Times are compared here too, because older brokers answer with the nearest message. */
static bool is_wanted(const struct browse *b, const struct record *record) {
    return record->store_ms >= b->begin_ms &&
           (b->tags == NULL ||
            subscription_matches(b->tags, properties_get(record->properties, PROPERTY_TAGS)));
}

static int visit_records(const struct browse *b, const struct route_queue *queue,
                         struct pull_result *result, struct queue_span *span, int64_t *left,
                         crk_error *err) {
    while (result->records.size > 0 && *left > 0) {
        struct record record;
        int status = pull_result_next(result, &record, err);
        if (status != CRK_OK) return status;
        if (b->end_ms > 0 && record.store_ms > b->end_ms) span->end = record.queue_offset;
        if (record.queue_offset >= span->end) break;
        if (is_wanted(b, &record)) *left = b->visit(b->context, queue, &record) ? *left - 1 : 0;
    }
    return CRK_OK;
}

static int pull_once(struct remoting *r, const struct browse *b, const struct route_queue *queue,
                     struct queue_span *span, int64_t *left, crk_error *err) {
    struct pull_request request = {.group = b->group.size > 0 ? b->group : SLICE(TOOLS_GROUP),
                                   .topic = b->topic,
                                   .queue = queue,
                                   .offset = span->next,
                                   .count_max = (int32_t)MIN(*left, PULL_BATCH_DEFAULT),
                                   .expression =
                                       slice_text(b->tags != NULL ? b->tags->expression : "*")};
    struct pull_call storage;
    struct frame *reply;
    struct pull_result result;
    int status = remoting_exchange(r, queue->address, pull_build(&storage, &request), &reply, err);
    if (status == CRK_OK) status = pull_result_read(reply, &result, err);
    if (status == CRK_OK) {
        span->end = MIN(span->end, result.max_offset);
        span->next = MAX(span->next, result.next_offset);
        status = visit_records(b, queue, &result, span, left, err);
    }
    free(reply);
    return status;
}

int admin_queue_browse(struct remoting *r, const struct browse *b, const struct route_queue *queue,
                       struct queue_span span, int64_t *left, crk_error *err) {
    int status = CRK_OK;
    for (size_t idle = 0; status == CRK_OK && *left > 0 && span.next < span.end;) {
        int64_t before = span.next;
        status = pull_once(r, b, queue, &span, left, err);
        idle = span.next > before ? 0 : idle + 1;
        if (status == CRK_OK && idle == PULLS_WITHOUT_PROGRESS_MAX)
            status = crk_fail(err, CRK_EBUSY, "offset %jd is never served", (intmax_t)before);
    }
    return status;
}

static int browse_queue(struct remoting *r, const struct browse *b, const struct route_queue *queue,
                        int64_t *left, crk_error *err) {
    struct queue_span span = {0};
    int status = find_span(r, b, queue, &span, err);
    if (status == CRK_OK && b->enter != NULL) b->enter(b->context, queue, span);
    if (status == CRK_OK) status = admin_queue_browse(r, b, queue, span, left, err);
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
