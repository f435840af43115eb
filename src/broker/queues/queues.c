#include "broker/queues/queues.h"

#include <stdlib.h>

#include "broker/config.h"
#include "broker/metrics/series.h"
#include "broker/permissions/message.h"
#include "broker/readers/readers.h"
#include "broker/topics/topics.h"
#include "common/protocol/json_writer.h"

struct queues {
    const struct broker_config *config;
    struct store *store;
    struct readers *readers;
    struct topics *topics;
};

struct queues *queues_create(const struct broker_config *config, struct store *store,
                             struct readers *readers, struct topics *topics) {
    struct queues *queues = mem_alloc(sizeof *queues);
    *queues = (struct queues){config, store, readers, topics};
    return queues;
}

void queues_free(struct queues *queues) {
    free(queues);
}

/* NULL for one that has never had a message, and if `a` has failed. */
static struct queue *named_queue(const struct queues *queues, struct args *a) {
    struct slice topic = args_text(a, "topic");
    int64_t id = args_int(a, "queueId", INT32_MIN, INT32_MAX);
    if (a->status != CRK_OK || id < 0 || id >= STORE_QUEUES_PER_TOPIC_MAX) return NULL;
    return store_find_queue(queues->store, topic, (int32_t)id);
}

static int reply_bound(const struct queues *queues, struct request *request,
                       int64_t (*bound)(const struct queue *), crk_error *err) {
    struct args a = {request->frame, err, CRK_OK};
    struct queue *queue = named_queue(queues, &a);
    if (a.status != CRK_OK) return a.status;
    struct frame_writer w;
    reply_begin(&w, request->loop, &request->reply_to, RESULT_OK, NULL);
    frame_add_int(&w, "offset", bound(queue));
    frame_end(&w, 0);
    return CRK_OK;
}

int queues_handle_max_offset(void *service, struct request *request, crk_error *err) {
    return reply_bound(service, request, queue_max_offset, err);
}

int queues_handle_min_offset(void *service, struct request *request, crk_error *err) {
    return reply_bound(service, request, queue_min_offset, err);
}

/* LOWER finds the first message stored at the time or later, and UPPER the last one stored at the
 * time or earlier. */
static int look_up_offset_at_time(const struct lookup *l, crk_error *err) {
    struct args a = {l->frame, err, CRK_OK};
    struct queue *queue = named_queue(l->service, &a);
    int64_t time_ms = args_int(&a, "timestamp", INT64_MIN, INT64_MAX);
    if (a.status != CRK_OK) return a.status;
    bool upper = slice_is_nocase(frame_field(l->frame, "boundaryType"), "UPPER");
    if (upper && time_ms < INT64_MAX) time_ms++;
    int64_t offset = 0;
    int status =
        queue != NULL ? store_offset_at_time(l->reader, queue, time_ms, &offset, err) : CRK_OK;
    if (status != CRK_OK) return status;
    if (upper && offset > queue_min_offset(queue)) offset--;
    frame_add_int(l->reply, "offset", offset);
    return CRK_OK;
}

int queues_handle_offset_at_time(void *service, struct request *request, crk_error *err) {
    struct queues *queues = service;
    return readers_look_up(queues->readers, request, look_up_offset_at_time, queues, err);
}

/* Leaves `time_ms` alone if there is no such message. */
static int read_store_time(struct store_reader *reader, struct queue *queue, int64_t offset,
                           int64_t *time_ms, crk_error *err) {
    if (queue == NULL || offset < 0) return CRK_OK;
    struct record record;
    int status = store_read_one(reader, queue, offset, &record, err);
    if (status == CRK_OK) *time_ms = record.store_ms;
    return status == CRK_ENOTFOUND ? CRK_OK : status;
}

static int look_up_earliest_time(const struct lookup *l, crk_error *err) {
    struct args a = {l->frame, err, CRK_OK};
    struct queue *queue = named_queue(l->service, &a);
    if (a.status != CRK_OK) return a.status;
    int64_t time_ms = -1;
    int status = read_store_time(l->reader, queue, queue_min_offset(queue), &time_ms, err);
    frame_add_int(l->reply, "timestamp", time_ms);
    return status;
}

int queues_handle_earliest_time(void *service, struct request *request, crk_error *err) {
    struct queues *queues = service;
    return readers_look_up(queues->readers, request, look_up_earliest_time, queues, err);
}

static int look_up_message(const struct lookup *l, crk_error *err) {
    struct args a = {l->frame, err, CRK_OK};
    int64_t offset = args_int(&a, "offset", INT64_MIN, INT64_MAX);
    if (a.status != CRK_OK) return a.status;
    struct record record;
    int status = offset < 0 ? CRK_ENOTFOUND : store_read_at(l->reader, offset, &record, err);
    if (status == CRK_ENOTFOUND)
        return crk_fail(err, RESULT_SYSTEM_ERROR, "no message begins at log offset %jd",
                        (intmax_t)offset);
    if (status == CRK_OK) status = permit_check_message(l->permit, &record, err);
    if (status != CRK_OK) return status;
    frame_body(l->reply);
    buf_add(l->reply->out, record.bytes);
    return CRK_OK;
}

int queues_handle_view_message(void *service, struct request *request, crk_error *err) {
    struct queues *queues = service;
    return readers_look_up(queues->readers, request, look_up_message, queues, err);
}

static int write_queue_stats(const struct lookup *l, struct json_writer *w, struct slice topic,
                             int32_t id, crk_error *err) {
    const struct queues *queues = l->service;
    struct queue *queue = store_find_queue(queues->store, topic, id);
    int64_t min_offset = queue_min_offset(queue), max_offset = queue_max_offset(queue);
    int64_t last_ms = 0;
    int status = read_store_time(l->reader, queue, max_offset - 1, &last_ms, err);
    json_begin_object(w, NULL);
    json_add_text(w, "brokerName", queues->config->broker_name);
    json_add_int(w, "queueId", id);
    json_add(w, "topic", topic);
    json_end_object(w);
    json_key_from_value(w);
    json_begin_object(w, NULL);
    json_add_int(w, "lastUpdateTimestamp", last_ms);
    json_add_int(w, "maxOffset", max_offset);
    json_add_int(w, "minOffset", min_offset);
    json_end_object(w);
    return status;
}

static int look_up_topic_stats(const struct lookup *l, crk_error *err) {
    const struct queues *queues = l->service;
    struct args a = {l->frame, err, CRK_OK};
    struct slice name = args_text(&a, "topic");
    if (a.status != CRK_OK) return a.status;
    struct topic_config topic;
    if (!topics_find(queues->topics, name, &topic))
        return crk_fail(err, RESULT_TOPIC_NOT_EXIST, "topic[%.*s] not exist", SLICE_ARG(name));
    frame_body(l->reply);
    struct json_writer w = {.out = l->reply->out};
    json_begin_object(&w, NULL);
    json_begin_object(&w, "offsetTable");
    int status = CRK_OK;
    for (int32_t id = 0; status == CRK_OK && id < MAX(topic.read_queues, topic.write_queues); id++)
        status = write_queue_stats(l, &w, name, id, err);
    json_end_object(&w);
    struct recent recent[PERIOD_LENGTHS];
    bool counted = series_recent(&(struct series_key){SERIES_STORED, .topic = name}, recent);
    json_add_real(&w, "topicPutTps", counted ? recent_rate(&recent[LAST_MINUTE]) : 0);
    json_end_object(&w);
    return status;
}

/* A topic can have 65,536 queues, which is too much work for a loop. */
int queues_handle_topic_stats(void *service, struct request *request, crk_error *err) {
    struct queues *queues = service;
    return readers_look_up_cold(queues->readers, request, look_up_topic_stats, queues, err);
}
