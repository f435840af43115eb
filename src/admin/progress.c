#include "admin/progress.h"

#include <stdlib.h>

#include "admin/document.h"
#include "admin/each_broker.h"
#include "common/protocol/message_queue.h"

enum { STATS_TIMEOUT_MS = 15000 }; /* It reads a message of each queue, maybe from disk. */

int64_t queue_progress_lag(const struct queue_progress *queue) {
    return MAX(queue->broker_offset - queue->consumer_offset, 0);
}

int64_t queue_progress_inflight(const struct queue_progress *queue) {
    return MAX(queue->pull_offset - queue->consumer_offset, 0);
}

static int by_queue(const void *left, const void *right) {
    const struct queue_progress *a = left, *b = right;
    int order = strcmp(a->topic, b->topic);
    if (order == 0) order = strcmp(a->broker_name, b->broker_name);
    return order != 0 ? order : (a->queue_id > b->queue_id) - (a->queue_id < b->queue_id);
}

static int64_t count_at(const struct json *offsets, const char *key) {
    return MAX(json_int(json_get(offsets, key), 0), 0);
}

static void add_capped(int64_t *total, int64_t more) {
    *total += MIN(more, INT64_MAX - *total);
}

int group_progress_read(const struct json *stats, struct group_progress *progress, crk_error *err) {
    JSON_FOR_EACH (entry, json_get(stats, "offsetTable")) {
        struct message_queue name;
        if (message_queue_read(entry->key, &name, err) != CRK_OK) return call_malformed(err);
        struct queue_progress queue = {.topic = slice_dup(name.topic),
                                       .broker_name = slice_dup(name.broker_name),
                                       .queue_id = name.queue_id,
                                       .broker_offset = count_at(entry, "brokerOffset"),
                                       .consumer_offset = count_at(entry, "consumerOffset"),
                                       .pull_offset = count_at(entry, "pullOffset"),
                                       .last_time_ms = count_at(entry, "lastTimestamp")};
        add_capped(&progress->lag, queue_progress_lag(&queue));
        add_capped(&progress->inflight, queue_progress_inflight(&queue));
        ARRAY_RESERVE(progress->queues, progress->capacity, progress->count + 1);
        progress->queues[progress->count++] = queue;
    }
    progress->consume_tps += json_real(json_get(stats, "consumeTps"), 0);
    if (progress->count > 1)
        qsort(progress->queues, progress->count, sizeof *progress->queues, by_queue);
    return CRK_OK;
}

struct question {
    struct call call;
    struct group_progress *progress;
};

static int ask(struct remoting *r, const struct route_broker *broker, const char *address,
               void *context, crk_error *err) {
    (void)broker;
    struct question *question = context;
    struct document stats;
    int status = document_fetch(r, address, &question->call, &stats, err);
    if (status == CRK_OK) status = group_progress_read(stats.root, question->progress, err);
    document_free(&stats);
    return status;
}

int admin_progress_fetch(struct remoting *r, const struct route *brokers, struct slice group,
                         struct slice topic, struct group_progress *progress, crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("consumerGroup", group), CALL_TEXT("topic", topic)};
    struct question question = {
        {.code = REQ_GET_CONSUME_STATS, .timeout_ms = STATS_TIMEOUT_MS, CALL_FIELDS(fields)},
        progress};
    *progress = (struct group_progress){0};
    return each_broker(r, brokers, ask, &question, err);
}

void group_progress_free(struct group_progress *progress) {
    for (size_t i = 0; i < progress->count; i++) {
        free(progress->queues[i].topic);
        free(progress->queues[i].broker_name);
    }
    free(progress->queues);
    *progress = (struct group_progress){0};
}

void group_progress_write_json(const struct group_progress *progress, struct json_writer *w) {
    json_add_real(w, "consumeTps", progress->consume_tps);
    json_add_int(w, "lag", progress->lag);
    json_add_int(w, "inflight", progress->inflight);
    json_begin_array(w, "queues");
    for (size_t i = 0; i < progress->count; i++) {
        const struct queue_progress *queue = &progress->queues[i];
        json_begin_object(w, NULL);
        json_add_text(w, "topic", queue->topic);
        json_add_text(w, "brokerName", queue->broker_name);
        json_add_int(w, "queueId", queue->queue_id);
        json_add_int(w, "brokerOffset", queue->broker_offset);
        json_add_int(w, "consumerOffset", queue->consumer_offset);
        json_add_int(w, "lag", queue_progress_lag(queue));
        json_add_int(w, "inflight", queue_progress_inflight(queue));
        json_add_int(w, "lastTimestamp", queue->last_time_ms);
        json_end_object(w);
    }
    json_end_array(w);
}
