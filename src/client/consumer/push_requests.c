/* Requests that an administrator makes of a consumer, through a broker. */
#include "client/consumer/push.h"

#include <stdio.h>

#include "client/core/session.h"
#include "common/base/clock.h"

enum { DIRECT_WAITING_MAX = 64 };

/* Java reads them as Properties, whose values must be strings. */
static void add_number_as_text(struct json_writer *w, const char *key, int64_t value) {
    char text[24];
    snprintf(text, sizeof text, "%jd", (intmax_t)value);
    json_add_text(w, key, text);
}

static void add_name_servers(struct json_writer *w, const struct remoting *remoting) {
    struct buf list = {0};
    for (size_t i = 0; i < remoting_name_server_count(remoting); i++) {
        buf_add(&list, slice_text(remoting_name_server(remoting, i)));
        buf_add_u8(&list, ';');
    }
    json_add(w, "PROP_NAMESERVER_ADDR", buf_slice(&list));
    buf_free(&list);
}

static void add_properties(struct json_writer *w, const struct push *push) {
    const crk_consumer *c = push->consumer;
    json_begin_object(w, "properties");
    json_add_text(w, "PROP_CLIENT_VERSION", "V5_5_0");
    json_add_text(w, "PROP_CONSUMEORDERLY", push->options->orderly ? "true" : "false");
    add_number_as_text(w, "PROP_CONSUMER_START_TIMESTAMP", push->started_ms);
    json_add_text(w, "PROP_CONSUME_TYPE", "CONSUME_PASSIVELY");
    add_name_servers(w, session_remoting(c->session));
    add_number_as_text(w, "PROP_THREADPOOL_CORE_SIZE", push->options->consume_threads);
    json_add_text(w, "consumerGroup", c->group);
    json_add_text(w, "libcrocketVersion", crk_version());
    json_add_text(w, "messageModel", c->broadcasting ? "BROADCASTING" : "CLUSTERING");
    json_end_object(w);
}

static int64_t wall_time_of(uint64_t monotonic_ms) {
    return clock_wall_ms() - (int64_t)(clock_monotonic_ms() - monotonic_ms);
}

static void add_queue(struct json_writer *w, struct holding *h) {
    struct holding_stats stats = holding_stats(h);
    const struct lane *lane = lane_of(h);
    uint64_t active_ms = lane->last_call_ms != 0 ? lane->last_call_ms : lane->old.since_ms;
    bool locked = !h->consumer->broadcasting && clock_monotonic_ms() < lane->lease_end_ms;
    message_queue_write_key(w, &h->name);
    json_begin_object(w, NULL);
    json_add_int(w, "cachedMsgCount", (int64_t)stats.count);
    json_add_int(w, "cachedMsgMaxOffset", stats.last_offset);
    json_add_int(w, "cachedMsgMinOffset", stats.first_offset);
    json_add_int(w, "cachedMsgSizeInMiB", (int64_t)(stats.bytes / MIB));
    json_add_int(w, "commitOffset", stats.offset_to_commit);
    json_add_bool(w, "droped", false);
    json_add_int(w, "lastConsumeTimestamp", wall_time_of(active_ms));
    json_add_int(w, "lastLockTimestamp",
                 locked ? wall_time_of(lane->lease_end_ms - LEASE_TRUST_MS) : 0);
    json_add_int(w, "lastPullTimestamp", stats.last_pull_ms);
    json_add_bool(w, "locked", locked);
    json_end_object(w);
}

static void add_topic_status(struct json_writer *w, crk_consumer *c, struct slice topic) {
    double consumed_per_s = 0, failed_per_s = 0, calls = 0, busy_ms = 0;
    uint64_t failed = 0;
    LIST_FOR_EACH (link, &c->holdings) {
        struct holding *h = CONTAINER_OF(link, struct holding, link);
        if (h->dropped || !slice_equal(h->name.topic, topic)) continue;
        const struct tally *old = &lane_of(h)->old, *young = &lane_of(h)->young;
        double seconds = MAX((double)(clock_monotonic_ms() - old->since_ms) / 1e3, 1);
        consumed_per_s += (double)(old->consumed + young->consumed) / seconds;
        failed_per_s += (double)(old->failed + young->failed) / seconds;
        failed += old->failed + young->failed;
        calls += (double)(old->calls + young->calls);
        busy_ms += (double)(old->busy_ns + young->busy_ns) / 1e6;
    }
    json_key(w, topic);
    json_begin_object(w, NULL);
    json_add_int(w, "consumeFailedMsgs", (int64_t)failed);
    json_add_real(w, "consumeFailedTPS", failed_per_s);
    json_add_real(w, "consumeOKTPS", consumed_per_s);
    json_add_real(w, "consumeRT", busy_ms / MAX(calls, 1));
    json_end_object(w);
}

/* Locked. */
static void write_running_info(struct json_writer *w, crk_consumer *c) {
    json_begin_object(w, NULL);
    json_begin_object(w, "mqTable");
    LIST_FOR_EACH (link, &c->holdings) {
        struct holding *h = CONTAINER_OF(link, struct holding, link);
        if (!h->dropped) add_queue(w, h);
    }
    json_end_object(w);
    add_properties(w, c->state);
    json_begin_object(w, "statusTable");
    TABLE_FOR_EACH (entry, &c->subscriptions) add_topic_status(w, c, entry->key);
    json_end_object(w);
    json_begin_array(w, "subscriptionSet");
    TABLE_FOR_EACH (entry, &c->subscriptions) subscription_write(w, NULL, entry->value);
    json_end_array(w);
    json_end_object(w);
}

static int answer_running_info(crk_consumer *c, const struct request *request) {
    struct buf body = {0};
    pthread_mutex_lock(&c->lock);
    write_running_info(&(struct json_writer){.out = &body}, c);
    pthread_mutex_unlock(&c->lock);
    reply_ok(request->loop, &request->reply_to, buf_slice(&body));
    buf_free(&body);
    return CRK_OK;
}

void push_answer_direct(const struct job *job, crk_outcome outcome, uint64_t spent_ms) {
    if (job->reply_to.oneway) return;
    struct buf frame = {0};
    struct frame_writer reply;
    reply_begin_in(&reply, &frame, &job->reply_to, RESULT_OK, NULL);
    frame_body(&reply);
    struct json_writer w = {.out = &frame};
    json_begin_object(&w, NULL);
    json_add_bool(&w, "autoCommit", true);
    json_add_text(&w, "consumeResult", outcome == CRK_CONSUMED ? "CR_SUCCESS" : "CR_LATER");
    json_add_bool(&w, "order", job->push->options->orderly);
    json_add_int(&w, "spentTimeMills", (int64_t)spent_ms);
    json_end_object(&w);
    frame_end(&reply, 0);
    conn_post(loop_owner(job->push->consumer->loop), job->reply_to.conn, &frame);
}

/* Locked. Takes the message over if it succeeds. */
static int queue_direct(struct push *push, crk_message *message, const struct reply_to *reply_to,
                        crk_error *err) {
    if (push->consumer->phase == CONSUMER_CLOSING)
        return crk_fail(err, RESULT_SYSTEM_ERROR, "the consumer is closing");
    if (push->direct_count >= DIRECT_WAITING_MAX)
        return crk_fail(err, RESULT_SYSTEM_BUSY, "%d such requests are waiting already",
                        DIRECT_WAITING_MAX);
    struct job *job = job_new(push, 1);
    job->reply_to = *reply_to;
    job->deliveries[job->count++].message = message;
    push->direct_count++;
    list_append(&push->due, &job->link);
    pool_notify(push->pool);
    return CRK_OK;
}

static int consume_directly(crk_consumer *c, const struct request *request, crk_error *err) {
    struct message_source source = {.name_space = session_namespace(c->session),
                                    .broker_name = frame_field(request->frame, "brokerName"),
                                    .body_size_max = (size_t)c->options->unpacked_size_max};
    struct record record;
    crk_message *message;
    if (record_decode(request->frame->body, &record, err) != CRK_OK) return err->code;
    if (!record_body_is_intact(&record))
        return crk_fail(err, CRK_ECORRUPT, "the message's body fails its checksum");
    if (message_from_record(&record, &source, &message, err) != CRK_OK)
        return err->code = RESULT_SYSTEM_ERROR; /* An unknown codec is no unknown request. */
    pthread_mutex_lock(&c->lock);
    int status = queue_direct(c->state, message, &request->reply_to, err);
    pthread_mutex_unlock(&c->lock);
    if (status != CRK_OK) crk_message_free(message);
    return status;
}

int push_answer(crk_consumer *c, struct request *request, crk_error *err) {
    int32_t code = request->frame->code;
    if (code != REQ_GET_CONSUMER_RUNNING_INFO && code != REQ_CONSUME_MESSAGE_DIRECTLY)
        return CRK_ENOTSUP;
    struct slice group = frame_field(request->frame, "consumerGroup");
    if (!slice_is(group, c->group))
        return crk_fail(err, RESULT_SYSTEM_ERROR, "this consumer is not in the group %.*s",
                        SLICE_ARG(group));
    return code == REQ_GET_CONSUMER_RUNNING_INFO ? answer_running_info(c, request)
                                                 : consume_directly(c, request, err);
}
