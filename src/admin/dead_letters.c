#include "admin/dead_letters.h"

#include <stdlib.h>

#include "admin/clusters.h"
#include "admin/topics.h"
#include "client/pull.h"
#include "common/protocol/names.h"

int admin_dlq_groups(struct remoting *r, struct names *groups, crk_error *err) {
    struct names topics = {0};
    int status = admin_topic_list(r, &topics, err);
    for (size_t i = 0; i < topics.count; i++) {
        if (!slice_starts_with(slice_text(topics.items[i]), SLICE(DLQ_TOPIC_PREFIX))) continue;
        ARRAY_RESERVE(groups->items, groups->capacity, groups->count + 1);
        groups->items[groups->count++] = mem_strdup(topics.items[i] + strlen(DLQ_TOPIC_PREFIX));
    }
    names_free(&topics);
    return status;
}

static int measure(struct remoting *r, struct slice topic, struct dlq_queue *q, crk_error *err) {
    /* The cursor comes first, so that another replay cannot have moved it past the end. */
    int status = pull_group_offset(r, SLICE(DLQ_REPLAY_GROUP), topic, &q->queue, &q->cursor, err);
    if (status == CRK_OK) status = pull_queue_range(r, topic, &q->queue, &q->min, &q->max, err);
    if (status != CRK_OK) return error_wrap(err, "broker %s", q->queue.broker->name);
    q->min = MIN(q->min, q->max);
    /* One beyond the end is left from an earlier topic of the same name. */
    if (q->cursor < q->min || q->cursor > q->max) q->cursor = q->min;
    return CRK_OK;
}

/* Passing over such a broker would make an export or a replay look complete. */
static int check_readable(const struct dlq *dlq, struct slice wanted, crk_error *err) {
    for (size_t i = 0; i < dlq->route.broker_count; i++) {
        const struct route_broker *broker = &dlq->route.brokers[i];
        if (wanted.size > 0 && !slice_is(wanted, broker->name)) continue;
        if ((broker->perm & PERM_READ) == 0)
            return crk_fail(err, CRK_ENOTFOUND,
                            "%s is not readable on broker %s: see updateTopicPerm and "
                            "brokerPermission",
                            dlq->topic, broker->name);
    }
    return CRK_OK;
}

int admin_dlq_open(struct remoting *r, struct slice group, struct slice broker, struct dlq *dlq,
                   crk_error *err) {
    *dlq = (struct dlq){.group = slice_dup(group),
                        .topic = mem_printf("%s%.*s", DLQ_TOPIC_PREFIX, SLICE_ARG(group))};
    struct slice topic = slice_text(dlq->topic);
    int status = name_check_group(group, err);
    if (status == CRK_OK) status = route_fetch(r, topic, &dlq->route, err);
    if (status == RESULT_TOPIC_NOT_EXIST) return clusters_check_any_broker(r, err);
    if (status == CRK_OK) status = check_readable(dlq, broker, err);
    if (status != CRK_OK) return status;
    size_t count;
    struct route_queue *queues = route_read_queues(&dlq->route, &count);
    struct queue_choice choice = {broker, ANY_QUEUE};
    status = queue_choice_narrow(queues, &count, choice, topic, "read", err);
    dlq->queues = mem_resize(NULL, count + 1, sizeof *dlq->queues);
    for (size_t i = 0; i < count && status == CRK_OK; i++) {
        dlq->queues[i] = (struct dlq_queue){.queue = queues[i]};
        status = measure(r, topic, &dlq->queues[i], err);
        if (status == CRK_OK) dlq->count++;
    }
    free(queues);
    return status;
}

void dlq_close(struct dlq *dlq) {
    free(dlq->group);
    free(dlq->topic);
    free(dlq->queues);
    route_free(&dlq->route);
    *dlq = (struct dlq){0};
}

int dlq_check_exists(const struct dlq *dlq, crk_error *err) {
    if (dlq->count > 0) return CRK_OK;
    return crk_fail(err, CRK_ENOTFOUND, "group %s has no dead letters: no running broker has %s",
                    dlq->group, dlq->topic);
}

int64_t dlq_letter_count(const struct dlq *dlq) {
    int64_t count = 0;
    for (size_t i = 0; i < dlq->count; i++) count += dlq->queues[i].max - dlq->queues[i].min;
    return count;
}

int64_t dlq_waiting_count(const struct dlq *dlq) {
    int64_t count = 0;
    for (size_t i = 0; i < dlq->count; i++) count += dlq->queues[i].max - dlq->queues[i].cursor;
    return count;
}

void dlq_write_json(struct json_writer *w, const struct dlq *dlq) {
    json_add_text(w, "group", dlq->group);
    json_add_text(w, "topic", dlq->topic);
    json_add_int(w, "total", dlq_letter_count(dlq));
    json_add_int(w, "waiting", dlq_waiting_count(dlq));
    json_begin_array(w, "queues");
    for (size_t i = 0; i < dlq->count; i++) {
        const struct dlq_queue *q = &dlq->queues[i];
        json_begin_object(w, NULL);
        json_add_text(w, "brokerName", q->queue.broker->name);
        json_add_int(w, "queueId", q->queue.id);
        json_add_int(w, "minOffset", q->min);
        json_add_int(w, "replayOffset", q->cursor);
        json_add_int(w, "maxOffset", q->max);
        json_end_object(w);
    }
    json_end_array(w);
}

int admin_dlq_browse(struct remoting *r, const struct dlq *dlq, const struct browse *browse,
                     crk_error *err) {
    struct browse letters = *browse;
    letters.topic = slice_text(dlq->topic);
    int64_t left = browse->count_max;
    for (size_t i = 0; i < dlq->count; i++) {
        const struct dlq_queue *q = &dlq->queues[i];
        struct queue_span span = {browse->offset < 0 ? q->cursor : MAX(browse->offset, q->min),
                                  q->max};
        if (admin_queue_browse(r, &letters, &q->queue, span, &left, err) != CRK_OK)
            return error_wrap(err, "broker %s", q->queue.broker->name);
    }
    return CRK_OK;
}

int admin_dlq_list(struct remoting *r, const struct dlq *dlq, int64_t offset, size_t count_max,
                   struct found_messages *letters, crk_error *err) {
    struct browse browse = {.offset = offset,
                            .count_max = (int64_t)MIN(count_max, (size_t)FOUND_COUNT_MAX),
                            .visit = found_messages_visit,
                            .context = letters};
    int64_t available = 0;
    for (size_t i = 0; i < dlq->count; i++) {
        const struct dlq_queue *q = &dlq->queues[i];
        available += MAX(q->max - (offset < 0 ? q->cursor : MAX(offset, q->min)), 0);
    }
    if (available > browse.count_max) letters->truncated = true;
    return admin_dlq_browse(r, dlq, &browse, err);
}

int admin_dlq_purge(struct remoting *r, const struct dlq *dlq, const struct dlq_queue *queue,
                    int64_t end, int64_t *purged, crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("consumerGroup", slice_text(dlq->group)),
                                  CALL_INT("queueId", queue->queue.id), CALL_INT("offset", end)};
    struct call call = {.code = REQ_PURGE_DEAD_LETTERS, CALL_FIELDS(fields)};
    struct frame *reply;
    int status = remoting_ask(r, queue->queue.address, &call, &reply, err);
    if (status == RESULT_NOT_SUPPORTED)
        return crk_fail(err, CRK_ENOTSUP, "only a Crocket broker can purge dead letters");
    if (status != CRK_OK) return status;
    struct args a = {reply, err, CRK_OK};
    *purged = args_int(&a, "purgedCount", 0, INT64_MAX);
    free(reply);
    return a.status == CRK_OK ? CRK_OK : call_malformed(err);
}
