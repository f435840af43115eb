#include "common/protocol/message_queue.h"

int message_queue_read(const struct json *value, struct message_queue *queue, crk_error *err) {
    struct slice topic = json_text(json_get(value, "topic"));
    if (topic.size == 0) return crk_fail(err, CRK_EINVAL, "a message queue has no topic");
    int64_t id = json_int(json_get(value, "queueId"), INT64_MAX);
    if (id < INT32_MIN || id > INT32_MAX)
        return crk_fail(err, CRK_EINVAL, "a message queue has no valid queueId (topic %.*s)",
                        SLICE_ARG(topic));
    *queue = (struct message_queue){topic, json_text(json_get(value, "brokerName")), (int32_t)id};
    return CRK_OK;
}

/* The members are in the order in which fastjson writes them. */
void message_queue_write(struct json_writer *w, const char *key,
                         const struct message_queue *queue) {
    json_begin_object(w, key);
    json_add(w, "brokerName", queue->broker_name);
    json_add_int(w, "queueId", queue->queue_id);
    json_add(w, "topic", queue->topic);
    json_end_object(w);
}

void message_queue_write_key(struct json_writer *w, const struct message_queue *queue) {
    message_queue_write(w, NULL, queue);
    json_key_from_value(w);
}
