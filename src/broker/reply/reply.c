#include "broker/reply/reply.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "broker/clients/clients.h"
#include "broker/config.h"
#include "broker/send/parse.h"
#include "broker/send/send.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/net/address.h"
#include "common/protocol/names.h"
#include "common/protocol/properties.h"

#define PROPERTY_REQUESTER SLICE("REPLY_TO_CLIENT")
#define PROPERTY_PUSH_TIME SLICE("PUSH_REPLY_TIME")

enum {
    PUSH_TIMEOUT_MS = 10000,
    PUSH_BODY_MAX = FRAME_SIZE_MAX - MIB, /* The header, with every byte escaped, fits the rest. */
    UNDER_WAY_BYTES_MAX = 64 * MIB,
};

struct replies {
    const struct broker_config *config;
    struct loops *loops;
    struct send *send;
    struct clients *clients;
    atomic_size_t under_way_bytes;
};

/* One answer on its way to the requester, whose loop owns it. */
struct push {
    struct task task;
    struct replies *replies;
    struct reply_to responder;
    conn_id requester;
    size_t cost;
    struct frame *frame;       /* A copy of the responder's request. */
    struct send_header header; /* Borrows from `frame`. */
    struct send_receipt receipt;
    struct host born_host;
};

struct replies *replies_create(const struct broker_config *config, struct loops *loops,
                               struct send *send, struct clients *clients) {
    struct replies *replies = mem_alloc(sizeof *replies);
    replies->config = config;
    replies->loops = loops;
    replies->send = send;
    replies->clients = clients;
    return replies;
}

void replies_free(struct replies *replies) {
    free(replies);
}

static int undelivered(crk_error *err, struct slice requester, const char *cause) {
    requester.size = MIN(requester.size, CLIENT_ID_MAX);
    error_set(err, RESULT_SYSTEM_ERROR, "cannot hand the reply to the producer \"%.*s\": %s",
              SLICE_ARG(requester), cause);
    log_limited(LOG_LEVEL_WARN, "%s", err->message);
    return err->code;
}

static void write_outcome(const struct push *push, const char *failure, struct buf *out) {
    const struct broker_config *config = push->replies->config;
    struct frame_writer w;
    if (failure != NULL) {
        crk_error err;
        undelivered(&err, properties_get(push->header.properties, PROPERTY_REQUESTER), failure);
        reply_begin_in(&w, out, &push->responder, err.code, err.message);
    } else {
        /* Clients read these as after any send, but the outcome does not wait for the store. */
        reply_begin_in(&w, out, &push->responder, RESULT_OK, NULL);
        frame_add_text(&w, "msgId", "0");
        frame_add_int(&w, "queueId", push->receipt.queue_id);
        frame_add_int(&w, "queueOffset", 0);
        frame_add_text(&w, "MSG_REGION", config->region_id);
        frame_add_text(&w, "TRACE_ON", config->trace_on ? "true" : "false");
    }
    frame_end(&w, 0);
}

/* `failure` is NULL if the requester has the answer. */
static void finish(struct push *push, const char *failure) {
    struct buf out = {0};
    write_outcome(push, failure, &out);
    if (!push->responder.oneway) conn_post(push->replies->loops, push->responder.conn, &out);
    buf_free(&out);
    atomic_fetch_sub(&push->replies->under_way_bytes, push->cost);
    free(push->frame);
    free(push);
}

static void on_answered(void *context, const struct frame *reply, const crk_error *err) {
    if (err != NULL) {
        finish(context, err->message);
    } else {
        finish(context, reply->code == RESULT_OK ? NULL : "it refused the reply");
    }
}

static void add_name(struct frame_writer *w, const char *key, struct slice name) {
    frame_add(w, key, slice_of(name.data, MIN(name.size, RETRY_TOPIC_NAME_MAX)));
}

static void add_properties(struct frame_writer *w, struct slice properties, int64_t now_ms) {
    struct buf stamped = {0};
    properties_add_except(&stamped, properties, &PROPERTY_PUSH_TIME, 1);
    buf_printf(&stamped, "%.*s%c%jd%c", SLICE_ARG(PROPERTY_PUSH_TIME), PROPERTY_KEY_END,
               (intmax_t)now_ms, PROPERTY_END);
    frame_add(w, "properties", buf_slice(&stamped));
    buf_free(&stamped);
}

static void add_fields(struct frame_writer *w, const struct push *push) {
    const struct send_header *header = &push->header;
    char host[ADDRESS_TEXT_SIZE];
    int64_t now_ms = clock_wall_ms();
    add_name(w, "producerGroup", header->group);
    add_name(w, "topic", header->topic);
    add_name(w, "defaultTopic", header->template_topic);
    frame_add_int(w, "defaultTopicQueueNums", header->template_queues);
    frame_add_int(w, "queueId", push->receipt.queue_id);
    frame_add_int(w, "sysFlag", header->sys_flag);
    frame_add_int(w, "bornTimestamp", header->born_ms);
    frame_add_int(w, "flag", header->flag);
    frame_add_int(w, "reconsumeTimes", header->reconsume_times);
    frame_add_text(w, "unitMode", header->unit_mode ? "true" : "false");
    frame_add_text(w, "bornHost", host_format(&push->born_host, host));
    frame_add_text(w, "storeHost", host_format(&push->receipt.store_host, host));
    frame_add_int(w, "storeTimestamp", now_ms);
    add_properties(w, header->properties, now_ms);
}

static void call_requester(struct task *task) {
    struct push *push = CONTAINER_OF(task, struct push, task);
    struct conn *conn =
        conn_find(conn_id_loop(push->replies->loops, push->requester), push->requester);
    if (conn == NULL) {
        finish(push, "it has disconnected");
        return;
    }
    struct frame_writer w;
    conn_call(conn, &w, REQ_PUSH_REPLY_MESSAGE_TO_CLIENT, PUSH_TIMEOUT_MS, on_answered, push);
    add_fields(&w, push);
    frame_body(&w);
    buf_add(w.out, push->frame->body);
    frame_end(&w, 0);
}

static int start_push(struct replies *replies, const struct request *request,
                      const struct send_receipt *receipt, conn_id requester, crk_error *err) {
    const struct frame *frame = request->frame;
    size_t cost = sizeof(struct push) + sizeof *frame + frame->remark.size + frame->body.size;
    for (size_t i = 0; i < frame->field_count; i++)
        cost += frame->fields[i].key.size + frame->fields[i].value.size;
    if (atomic_fetch_add(&replies->under_way_bytes, cost) + cost > UNDER_WAY_BYTES_MAX) {
        atomic_fetch_sub(&replies->under_way_bytes, cost);
        return crk_fail(err, CRK_EBUSY, "%d MiB of replies wait for their requesters already",
                        UNDER_WAY_BYTES_MAX / MIB);
    }
    struct push *push = mem_alloc(sizeof *push);
    *push = (struct push){.task.run = call_requester,
                          .replies = replies,
                          .responder = request->reply_to,
                          .requester = requester,
                          .cost = cost,
                          .frame = frame_clone(frame),
                          .receipt = *receipt,
                          .born_host = *conn_peer(request->conn)};
    int status = send_header_parse(push->frame, &push->header, err);
    CRK_ASSERT(status == CRK_OK); /* The original passed. */
    loop_post(conn_id_loop(replies->loops, requester), &push->task);
    return CRK_OK;
}

static int check_reply(const struct send_header *header, size_t body_size, crk_error *err) {
    if (header->batch) return crk_fail(err, RESULT_MESSAGE_ILLEGAL, "a reply cannot be a batch");
    if (body_size > PUSH_BODY_MAX || header->properties.size > RECORD_PROPERTIES_MAX)
        return crk_fail(err, RESULT_MESSAGE_ILLEGAL,
                        "a reply has at most %d bytes of body and %d of properties", PUSH_BODY_MAX,
                        RECORD_PROPERTIES_MAX);
    return CRK_OK;
}

int replies_handle(void *service, struct request *request, crk_error *err) {
    struct replies *replies = service;
    struct send_header header;
    struct send_receipt receipt;
    /* The Go client's CreateReplyMessage makes replies with no body. */
    bool stores = replies->config->store_replies && request->frame->body.size > 0;
    if (send_header_parse(request->frame, &header, err) != CRK_OK ||
        check_reply(&header, request->frame->body.size, err) != CRK_OK ||
        send_unanswered(replies->send, request, stores, &receipt, err) != CRK_OK)
        return err->code;
    struct slice requester = properties_get(header.properties, PROPERTY_REQUESTER);
    struct client_link link;
    if (requester.size == 0)
        return crk_fail(err, RESULT_SYSTEM_ERROR, "the reply lacks the property REPLY_TO_CLIENT");
    if (!clients_find_producer(replies->clients, requester, &link))
        return undelivered(err, requester, "it is not connected");
    return start_push(replies, request, &receipt, link.conn, err);
}
