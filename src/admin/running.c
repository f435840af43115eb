#include "admin/running.h"

#include <stdlib.h>

#include "admin/plain_json.h"

enum { RUNNING_INFO_TIMEOUT_MS = 15000 }; /* The broker waits ten seconds for the client. */

static int by_queue(const void *left, const void *right) {
    const struct message_queue *a = &((const struct held_queue *)left)->queue;
    const struct message_queue *b = &((const struct held_queue *)right)->queue;
    int order = slice_compare(a->topic, b->topic);
    if (order == 0) order = slice_compare(a->broker_name, b->broker_name);
    return order != 0 ? order : (a->queue_id > b->queue_id) - (a->queue_id < b->queue_id);
}

static int add_queues(struct running_info *info, const struct json *table, bool popped,
                      crk_error *err) {
    JSON_FOR_EACH (entry, table) {
        struct held_queue held = {.popped = popped, .detail = entry};
        if (message_queue_read(entry->key, &held.queue, err) != CRK_OK) return call_malformed(err);
        info->queues[info->queue_count++] = held;
    }
    return CRK_OK;
}

static int read_info(struct running_info *info, crk_error *err) {
    const struct json *root = info->document.root;
    const struct json *pulled = json_get(root, "mqTable"), *popped = json_get(root, "mqPopTable");
    topic_subscriptions_read(json_get(root, "subscriptionSet"), &info->subscriptions);
    info->queues =
        mem_resize(NULL, json_count(pulled) + json_count(popped) + 1, sizeof *info->queues);
    int status = add_queues(info, pulled, false, err);
    if (status == CRK_OK) status = add_queues(info, popped, true, err);
    qsort(info->queues, info->queue_count, sizeof *info->queues, by_queue);
    return status;
}

int admin_running_info(struct remoting *r, const char *address, struct slice group,
                       const char *client_id, bool with_stacks, struct running_info *info,
                       crk_error *err) {
    *info = (struct running_info){0};
    struct call_field fields[] = {
        CALL_TEXT("consumerGroup", group), CALL_TEXT("clientId", slice_text(client_id)),
        CALL_TEXT("jstackEnable", slice_text(with_stacks ? "true" : "false"))};
    struct call call = {.code = REQ_GET_CONSUMER_RUNNING_INFO,
                        .timeout_ms = RUNNING_INFO_TIMEOUT_MS,
                        CALL_FIELDS(fields)};
    int status = document_fetch(r, address, &call, &info->document, err);
    return status == CRK_OK ? read_info(info, err) : status;
}

void running_info_free(struct running_info *info) {
    document_free(&info->document);
    topic_subscriptions_free(&info->subscriptions);
    free(info->queues);
    *info = (struct running_info){0};
}

struct slice running_info_property(const struct running_info *info, const char *key) {
    return json_text(json_get(json_get(info->document.root, "properties"), key));
}

static void write_map(struct json_writer *w, const char *key, const struct json *map) {
    if (map != NULL)
        json_add_value(w, key, map);
    else
        json_add_raw(w, key, SLICE("{}"));
}

void running_info_write_json(const struct running_info *info, struct json_writer *w) {
    const struct json *root = info->document.root;
    write_map(w, "properties", json_get(root, "properties"));
    topic_subscriptions_write_json(&info->subscriptions, w);
    json_begin_array(w, "queues");
    for (size_t i = 0; i < info->queue_count; i++) {
        const struct held_queue *held = &info->queues[i];
        json_begin_object(w, NULL);
        json_add(w, "topic", held->queue.topic);
        json_add(w, "brokerName", held->queue.broker_name);
        json_add_int(w, "queueId", held->queue.queue_id);
        json_add_bool(w, "popped", held->popped);
        write_map(w, "detail", held->detail);
        json_end_object(w);
    }
    json_end_array(w);
    write_map(w, "rates", json_get(root, "statusTable"));
    struct slice stacks = json_text(json_get(root, "jstack"));
    if (stacks.size > 0) json_add(w, "jstack", stacks);
}
