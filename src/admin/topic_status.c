#include "admin/topic_status.h"

#include <stdlib.h>

#include "admin/document.h"

static int compare_queues(const void *left, const void *right) {
    const struct queue_status *a = left, *b = right;
    int order = strcmp(a->broker->name, b->broker->name);
    return order != 0 ? order : (a->id > b->id) - (a->id < b->id);
}

static int add_queues(struct remoting *r, struct slice topic, const struct route_broker *broker,
                      struct topic_status *status, crk_error *err) {
    if (broker->member_count == 0) return crk_fail(err, CRK_ENOTFOUND, "no member is registered");
    struct call_field fields[] = {CALL_TEXT("topic", topic)};
    struct call call = {.code = REQ_GET_TOPIC_STATS_INFO, CALL_FIELDS(fields)};
    struct document stats;
    if (document_fetch(r, broker->members[0].address, &call, &stats, err) != CRK_OK)
        return err->code;
    JSON_FOR_EACH (entry, json_get(stats.root, "offsetTable")) {
        ARRAY_RESERVE(status->queues, status->capacity, status->queue_count + 1);
        status->queues[status->queue_count++] = (struct queue_status){
            .broker = broker,
            .id = json_int(json_get(entry->key, "queueId"), 0),
            .min_offset = json_int(json_get(entry, "minOffset"), 0),
            .max_offset = json_int(json_get(entry, "maxOffset"), 0),
            .last_stored_ms = MAX(json_int(json_get(entry, "lastUpdateTimestamp"), 0), 0)};
    }
    status->puts_per_second += json_real(json_get(stats.root, "topicPutTps"), 0);
    document_free(&stats);
    return CRK_OK;
}

int admin_topic_status(struct remoting *r, struct slice topic, const struct route *route,
                       struct topic_status *status, crk_error *err) {
    *status = (struct topic_status){0};
    int result = CRK_OK;
    for (size_t i = 0; i < route->broker_count; i++) {
        crk_error failure;
        if (add_queues(r, topic, &route->brokers[i], status, &failure) == CRK_OK) continue;
        *err = failure;
        result = error_wrap(err, "broker %s", route->brokers[i].name);
    }
    if (status->queue_count > 0)
        qsort(status->queues, status->queue_count, sizeof *status->queues, compare_queues);
    return result;
}

void topic_status_free(struct topic_status *status) {
    free(status->queues);
    *status = (struct topic_status){0};
}

void topic_status_write_json(const struct topic_status *status, struct json_writer *w) {
    json_add_real(w, "putTps", status->puts_per_second);
    json_begin_array(w, "queues");
    for (size_t i = 0; i < status->queue_count; i++) {
        const struct queue_status *q = &status->queues[i];
        json_begin_object(w, NULL);
        json_add_text(w, "brokerName", q->broker->name);
        json_add_int(w, "queueId", q->id);
        json_add_int(w, "minOffset", q->min_offset);
        json_add_int(w, "maxOffset", q->max_offset);
        json_add_int(w, "lastUpdateTimestamp", q->last_stored_ms);
        json_end_object(w);
    }
    json_end_array(w);
}

static void write_members(const struct route_broker *broker, struct json_writer *w) {
    json_begin_array(w, "members");
    for (size_t i = 0; i < broker->member_count; i++) {
        json_begin_object(w, NULL);
        json_add_int(w, "brokerId", broker->members[i].id);
        json_add_text(w, "address", broker->members[i].address);
        json_end_object(w);
    }
    json_end_array(w);
}

void route_write_json(const struct route *route, struct json_writer *w) {
    json_begin_array(w, "brokers");
    for (size_t i = 0; i < route->broker_count; i++) {
        const struct route_broker *broker = &route->brokers[i];
        json_begin_object(w, NULL);
        json_add_text(w, "cluster", broker->cluster);
        json_add_text(w, "brokerName", broker->name);
        json_add_int(w, "readQueueNums", broker->read_queues);
        json_add_int(w, "writeQueueNums", broker->write_queues);
        json_add_int(w, "perm", broker->perm);
        write_members(broker, w);
        json_end_object(w);
    }
    json_end_array(w);
    if (route->order_layout != NULL) json_add_text(w, "orderConf", route->order_layout);
}
