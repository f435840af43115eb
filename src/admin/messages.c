#include "admin/messages.h"

#include <stdio.h>
#include <stdlib.h>

#include "client/trace/trace.h"
#include "common/base/clock.h"

enum { SEND_ATTEMPTS = 3 };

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

int admin_send_call(struct remoting *r, const struct call *call, const struct route_queue *queue,
                    struct sent_message *sent, struct frame **reply, crk_error *err) {
    struct send_result result;
    int status = remoting_exchange(r, queue->address, call, reply, err);
    if (status == CRK_OK) status = send_result_read(*reply, &result, err);
    if (status != CRK_OK) return status;
    *sent = (struct sent_message){.broker = mem_strdup(queue->broker->name),
                                  .queue_id = result.queue_id,
                                  .status = result.status,
                                  .queue_offset = result.queue_offset};
    snprintf(sent->offset_id, sizeof sent->offset_id, "%.*s", SLICE_ARG(result.offset_id));
    return CRK_OK;
}

int admin_sender_open(struct remoting *r, struct slice topic, struct queue_choice choice,
                      struct admin_sender *s, crk_error *err) {
    *s = (struct admin_sender){.remoting = r};
    send_builder_init(&s->builder, SLICE(ADMIN_PRODUCER_GROUP));
    int status = route_fetch_for_send(r, topic, &s->route, err);
    if (status != CRK_OK) return status;
    s->queues = route_write_queues(&s->route, &s->queue_count);
    return queue_choice_narrow(s->queues, &s->queue_count, choice, topic, "write", err);
}

void admin_sender_close(struct admin_sender *s) {
    send_builder_free(&s->builder);
    free(s->queues);
    route_free(&s->route);
}

int admin_sender_send_to(struct admin_sender *s, const struct message *message,
                         const struct route_queue *queue, struct sent_message *sent,
                         crk_error *err) {
    uint64_t begin_ms = clock_monotonic_ms();
    const struct call *call = send_build(&s->builder, message, queue, clock_wall_ms());
    struct frame *reply;
    int status = admin_send_call(s->remoting, call, queue, sent, &reply, err);
    if (status == CRK_OK) {
        memcpy(sent->unique_key, s->builder.unique_key, sizeof s->builder.unique_key);
        struct trace_send trace = {.group = SLICE(ADMIN_PRODUCER_GROUP),
                                   .topic = message->topic,
                                   .properties = buf_slice(&s->builder.properties),
                                   .offset_id = slice_text(sent->offset_id),
                                   .body_size = message->body.size,
                                   .broker_address = queue->address,
                                   .cost_ms = (int64_t)(clock_monotonic_ms() - begin_ms)};
        if (s->observer != NULL) s->observer->sent(s->observer->context, &trace, reply);
    }
    free(reply);
    return status;
}

static void drop_broker(struct admin_sender *s, const struct route_broker *broker) {
    size_t kept = 0;
    for (size_t i = 0; i < s->queue_count; i++)
        if (s->queues[i].broker != broker) s->queues[kept++] = s->queues[i];
    s->queue_count = kept;
}

const struct route_queue *admin_sender_any_queue(const struct admin_sender *s) {
    CRK_ASSERT(s->queue_count > 0);
    return &s->queues[clock_monotonic_ns() / 1000 % s->queue_count];
}

int admin_message_send_traced(struct remoting *r, const struct message *message,
                              struct queue_choice choice, const struct send_observer *observer,
                              struct sent_message *sent, crk_error *err) {
    int status = message_check(message, err);
    if (status != CRK_OK) return status;
    struct admin_sender s;
    status = admin_sender_open(r, message->topic, choice, &s, err);
    s.observer = observer;
    for (size_t attempt = 0; attempt < SEND_ATTEMPTS && s.queue_count > 0; attempt++) {
        const struct route_queue *queue = admin_sender_any_queue(&s);
        status = admin_sender_send_to(&s, message, queue, sent, err);
        if (status != CRK_ENET) break;
        drop_broker(&s, queue->broker);
    }
    admin_sender_close(&s);
    return status;
}

int admin_message_send(struct remoting *r, const struct message *message,
                       struct queue_choice choice, struct sent_message *sent, crk_error *err) {
    return admin_message_send_traced(r, message, choice, NULL, sent, err);
}

void sent_message_write_json(struct json_writer *w, const char *key,
                             const struct sent_message *sent) {
    json_begin_object(w, key);
    json_add_text(w, "sendStatus", send_status_name(sent->status));
    json_add_text(w, "msgId", sent->unique_key);
    json_add_text(w, "offsetMsgId", sent->offset_id);
    json_add_text(w, "brokerName", sent->broker);
    json_add_int(w, "queueId", sent->queue_id);
    json_add_int(w, "queueOffset", sent->queue_offset);
    json_end_object(w);
}
