/* What each request asks of consumers, and what it makes of their answers. */
#include "broker/config.h"
#include "broker/groups/groups.h"
#include "broker/permissions/message.h"
#include "broker/probes/probe.h"
#include "broker/topics/topics.h"
#include "common/protocol/message_queue.h"

enum {
    ANSWER_TIMEOUT_MS = 10000,
    STATUS_TIMEOUT_MS = 5000,
    STATUS_SIZE_MAX = MIB, /* Of one consumer's offsets, which are parsed on a loop. */
    RECORD_SIZE_MAX = FRAME_SIZE_MAX - 64 * KIB,
};

/* Every field that is passed on is a name or an id. */
static void pass_field(const struct probe *probe, struct frame_writer *w, const char *key) {
    struct slice value = frame_field(probe->request, key);
    if (value.size > 0) frame_add(w, key, slice_of(value.data, MIN(value.size, CLIENT_ID_MAX)));
}

static int pass_answer(const struct probe *probe, struct buf *out, crk_error *err) {
    const struct question *q = &probe->questions[0];
    if (q->answer == NULL) {
        int result = q->failure.code > 0 ? q->failure.code : RESULT_CONSUME_MSG_TIMEOUT;
        return crk_fail(err, result, "no answer from consumer %s: %s", q->client->id,
                        q->failure.message);
    }
    struct buf remark = {0};
    struct frame_writer w;
    buf_add(&remark, q->answer->remark);
    reply_begin_in(&w, out, &probe->reply_to, q->answer->code,
                   remark.size > 0 ? buf_text(&remark) : NULL);
    frame_body(&w);
    buf_add(out, q->answer->body);
    frame_end(&w, 0);
    buf_free(&remark);
    return CRK_OK;
}

static int create_for_one(struct probes *probes, const struct probe_kind *kind,
                          const struct request *request, struct probe **probe, crk_error *err) {
    struct args a = {request->frame, err, CRK_OK};
    struct slice group = args_text(&a, "consumerGroup"), client_id = args_text(&a, "clientId");
    if (a.status != CRK_OK) return a.status;
    return probe_create(probes, kind, request, group, client_id, probe, err);
}

static void ask_running_info(const struct probe *probe, struct frame_writer *w) {
    pass_field(probe, w, "consumerGroup");
    pass_field(probe, w, "clientId");
    pass_field(probe, w, "jstackEnable");
}

int probes_handle_running_info(void *service, struct request *request, crk_error *err) {
    static const struct probe_kind kind = {REQ_GET_CONSUMER_RUNNING_INFO, ANSWER_TIMEOUT_MS,
                                           ask_running_info, pass_answer};
    struct probe *probe;
    int status = create_for_one(service, &kind, request, &probe, err);
    if (status == CRK_OK) probe_launch(probe);
    return status;
}

static void ask_to_consume(const struct probe *probe, struct frame_writer *w) {
    const struct probe_needs *needs = &probe->probes->needs;
    struct topic_config topic;
    struct group_config group;
    pass_field(probe, w, "consumerGroup");
    pass_field(probe, w, "clientId");
    pass_field(probe, w, "msgId");
    pass_field(probe, w, "topic");
    frame_add_text(w, "brokerName", needs->config->broker_name);
    if (topics_find(needs->topics, frame_field(probe->request, "topic"), &topic))
        frame_add_int(w, "topicSysFlag", topic.sys_flag);
    if (groups_find(needs->groups, frame_field(probe->request, "consumerGroup"), &group))
        frame_add_int(w, "groupSysFlag", group.sys_flag);
    frame_body(w);
    buf_add(w->out, buf_slice(&probe->record));
}

static void read_message(struct cold_read *cold, struct store_reader *reader) {
    struct probe *probe = CONTAINER_OF(cold, struct probe, cold);
    struct record record;
    if (store_read_at(reader, probe->log_offset, &record, &probe->read_error) != CRK_OK ||
        permit_check_message(probe->permit, &record, &probe->read_error) != CRK_OK)
        return;
    if (record.bytes.size > RECORD_SIZE_MAX)
        error_set(&probe->read_error, CRK_ELIMIT, "the message is too large to pass on");
    else if (probe_hold(probe, record.bytes.size, &probe->read_error) == CRK_OK)
        buf_add(&probe->record, record.bytes);
}

static void launch_with_message(struct cold_read *cold) {
    struct probe *probe = CONTAINER_OF(cold, struct probe, cold);
    if (probe->record.size > 0) {
        probe_launch(probe);
        return;
    }
    reply_error(conn_id_loop(probe->probes->needs.loops, probe->reply_to.conn), &probe->reply_to,
                &probe->read_error);
    probe_free(probe);
}

int probes_handle_consume_directly(void *service, struct request *request, crk_error *err) {
    static const struct probe_kind kind = {REQ_CONSUME_MESSAGE_DIRECTLY, ANSWER_TIMEOUT_MS,
                                           ask_to_consume, pass_answer};
    struct probes *probes = service;
    int64_t log_offset;
    if (!message_id_parse(frame_field(request->frame, "msgId"), &(struct host){0}, &log_offset))
        return crk_fail(err, CRK_EINVAL, "msgId is not an offset message id");
    struct probe *probe;
    int status = create_for_one(probes, &kind, request, &probe, err);
    if (status != CRK_OK) return status;
    probe->log_offset = log_offset;
    probe->permit = permit_keep(request->permit);
    probe->cold = (struct cold_read){.read = read_message, .done = launch_with_message};
    status = readers_submit(probes->needs.readers, request->loop, &probe->cold, err);
    if (status != CRK_OK) probe_free(probe);
    return status;
}

static void ask_status(const struct probe *probe, struct frame_writer *w) {
    pass_field(probe, w, "topic");
    pass_field(probe, w, "group");
}

/* Written anew, so that one consumer's bad answer cannot spoil the reply. */
static void write_status(const struct question *q, struct json_writer *w) {
    struct json *root;
    crk_error err;
    if (q->answer == NULL || q->answer->code != RESULT_OK ||
        q->answer->body.size > STATUS_SIZE_MAX ||
        json_parse(q->answer->body, &root, &err) != CRK_OK)
        return;
    json_key(w, slice_text(q->client->id));
    json_begin_object(w, NULL);
    JSON_FOR_EACH (offset, json_get(root, "messageQueueTable")) {
        struct message_queue queue;
        if (w->out->size > FRAME_SIZE_MAX) break;
        if (message_queue_read(offset->key, &queue, &err) != CRK_OK) continue;
        message_queue_write_key(w, &queue);
        json_add_int(w, NULL, json_int(offset, -1));
    }
    json_end_object(w);
    json_free(root);
}

/* A consumer that does not answer is left out. */
static int gather_status(const struct probe *probe, struct buf *out, crk_error *err) {
    (void)err;
    struct frame_writer frame;
    reply_begin_in(&frame, out, &probe->reply_to, RESULT_OK, NULL);
    frame_body(&frame);
    struct json_writer w = {.out = out};
    json_begin_object(&w, NULL);
    json_begin_object(&w, "consumerTable");
    for (size_t i = 0; i < probe->count; i++) write_status(&probe->questions[i], &w);
    json_end_object(&w);
    json_add_raw(&w, "messageQueueTable", SLICE("{}"));
    json_end_object(&w);
    frame_end(&frame, 0);
    return CRK_OK;
}

int probes_handle_consumer_status(void *service, struct request *request, crk_error *err) {
    static const struct probe_kind kind = {REQ_GET_CONSUMER_STATUS_FROM_CLIENT, STATUS_TIMEOUT_MS,
                                           ask_status, gather_status};
    struct args a = {request->frame, err, CRK_OK};
    struct slice group = args_text(&a, "group");
    args_text(&a, "topic");
    if (a.status != CRK_OK) return a.status;
    struct slice client_id = slice_trim(frame_field(request->frame, "clientAddr"));
    struct probe *probe;
    int status = probe_create(service, &kind, request, group, client_id, &probe, err);
    if (status == CRK_OK) probe_launch(probe);
    return status;
}
