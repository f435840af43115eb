/* pop.c: the POP consumer, and its receive, which runs on the program's thread. */
#include <stdlib.h>

#include "client/core/options.h"
#include "client/pop/ack.h"
#include "client/pop/sources.h"
#include "client/trace/trace.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/protocol/properties.h"

enum {
    POP_COUNT_MAX = 32, /* Brokers refuse more. */
    INIT_MODE_FIRST = 0,
    INIT_MODE_LAST = 1,
    SUBSCRIPTIONS_LOOK_MS = 500, /* How soon a receive that waits follows a new subscription. */
};

struct receive {
    crk_consumer *consumer;
    size_t count_max;
    int64_t invisible_ms;
    crk_messages *messages; /* NULL until there is one. */
};

static void pop_free(crk_consumer *c) {
    if (c->state != NULL) pop_sources_free(c->state);
}

static const struct consumer_kind pop_kind = {.type = CONSUMER_POP, .free = pop_free};

crk_status crk_consumer_open_pop(const char *name_servers, const char *group,
                                 const crk_options *options, crk_consumer **out) {
    if (out == NULL) return status_invalid("`out` is NULL");
    *out = NULL;
    if (options != NULL && (options->message_model == MODEL_BROADCASTING || options->orderly ||
                            options->consume_from == FROM_TIMESTAMP))
        return status_invalid("a POP consumer cannot broadcast, keep order or begin at a time");
    crk_error err;
    int status = consumer_open(&pop_kind, name_servers, group, options, out, &err);
    if (status == CRK_OK) (*out)->state = pop_sources_new((*out)->session);
    return status_report(status, &err);
}

/* A bornTime of 0 stands for the broker's present, so that the two clocks need not agree. */
static int ask(const struct receive *r, const struct pop_source *source, struct frame **reply,
               crk_error *err) {
    const crk_consumer *c = r->consumer;
    const struct subscription *sub = source->subscription;
    bool from_first = c->options->consume_from == FROM_FIRST_OFFSET;
    struct call_field fields[] = {
        CALL_TEXT("consumerGroup", slice_text(c->group)),
        CALL_TEXT("topic", slice_text(sub->topic)),
        CALL_TEXT("bname", slice_text(source->broker_name)),
        CALL_INT("queueId", -1),
        CALL_INT("maxMsgNums", (int64_t)r->count_max),
        CALL_INT("invisibleTime", r->invisible_ms),
        CALL_INT("pollTime", 0),
        CALL_INT("bornTime", 0),
        CALL_INT("initMode", from_first ? INIT_MODE_FIRST : INIT_MODE_LAST),
        CALL_TEXT("expType", slice_text(sub->is_sql ? "SQL92" : "TAG")),
        CALL_TEXT("exp", slice_text(sub->expression)),
        CALL_TEXT("order", SLICE("false"))};
    struct call call = {.code = REQ_POP_MESSAGE,
                        .timeout_ms = (uint64_t)c->options->request_timeout_ms,
                        CALL_FIELDS(fields)};
    return remoting_exchange(session_remoting(c->session), source->address, &call, reply, err);
}

static int take_record(struct receive *r, const struct pop_source *source, struct record *record,
                       const struct pop_handle *handle, crk_error *err) {
    crk_consumer *c = r->consumer;
    record->topic = slice_text(source->subscription->topic);
    if (!subscription_matches(source->subscription,
                              properties_get(record->properties, PROPERTY_TAGS)))
        return pop_acknowledge(c, record->topic, handle, err);
    if (!record_body_is_intact(record))
        return crk_fail(err, CRK_ECORRUPT, "the body at offset %jd of queue %d fails its checksum",
                        (intmax_t)record->queue_offset, record->queue_id);
    struct message_source from = {session_namespace(c->session), handle->broker_name,
                                  (size_t)c->options->unpacked_size_max};
    crk_message *message;
    int status = message_from_record(record, &from, &message, err);
    if (status != CRK_OK) return status;
    message->pop_handle = pop_handle_format(handle);
    if (r->messages == NULL) r->messages = messages_new(r->count_max);
    messages_add(r->messages, message);
    return CRK_OK;
}

static int take_records(struct receive *r, const struct pop_source *source,
                        const struct frame *reply, crk_error *err) {
    const char *topic = source->subscription->topic;
    struct pop_handle lease = {.broker_name = slice_text(source->broker_name)};
    int status = pop_handle_read_lease(&lease, reply, err);
    if (status != CRK_OK) return status;
    struct slice rest = reply->body;
    for (size_t count = 0; rest.size > 0; count++) {
        struct record record;
        if (count == r->count_max)
            return crk_fail(err, CRK_EPROTO, "the reply has more messages than were asked for");
        if (record_decode(rest, &record, err) != CRK_OK) return call_malformed(err);
        rest = slice_skip(rest, record.bytes.size);
        struct pop_handle handle = lease;
        if (pop_handle_locate(&handle, reply, slice_text(topic), &record, err) != CRK_OK ||
            take_record(r, source, &record, &handle, err) != CRK_OK)
            log_limited(LOG_LEVEL_ERROR,
                        "group %s leaves a message of %s unacknowledged, so it will come again: %s",
                        r->consumer->group, topic, err->message);
    }
    return CRK_OK;
}

static enum pop_outcome pop(struct receive *r, const struct pop_source *source, crk_error *err) {
    struct frame *reply;
    if (ask(r, source, &reply, err) != CRK_OK) return POP_UNAVAILABLE;
    bool is_empty = reply->code == RESULT_POLLING_TIMEOUT || reply->code == RESULT_PULL_NOT_FOUND ||
                    (reply->code == RESULT_OK && reply->body.size == 0);
    int status = is_empty ? CRK_OK : call_check(reply, err);
    if (status == CRK_OK && !is_empty) status = take_records(r, source, reply, err);
    free(reply);
    if (status == CRK_OK) return is_empty ? POP_EMPTY : POP_FOUND;
    return crk_is_retriable(status_of(status)) ? POP_UNAVAILABLE : POP_REFUSED;
}

/* Only a refusal fails: the other brokers may have messages, and this one may return. */
static int pop_and_report(struct receive *r, struct pop_source *source, crk_error *err) {
    enum pop_outcome outcome = pop(r, source, err);
    bool failed = outcome == POP_REFUSED || outcome == POP_UNAVAILABLE;
    if (failed)
        error_wrap(err, "cannot pop %s from %s", source->subscription->topic, source->broker_name);
    pop_sources_report(r->consumer->state, source, outcome);
    if (outcome == POP_REFUSED && r->messages == NULL) return err->code;
    if (failed) log_limited(LOG_LEVEL_WARN, "%s", err->message);
    return CRK_OK;
}

/* Even with no time left, goes on to the next source while pops are quick and find nothing. */
static int receive_until(struct receive *r, uint64_t deadline_ms, crk_error *err) {
    enum { GRACE_MS = 10 };
    size_t count;
    struct subscription **subscriptions = consumer_subscriptions(r->consumer, &count);
    int status = CRK_OK;
    struct pop_source source;
    while (pop_sources_next(r->consumer->state, subscriptions, count, deadline_ms, &source)) {
        status = pop_and_report(r, &source, err);
        if (status != CRK_OK || r->messages != NULL) break;
        if (clock_monotonic_ms() >= deadline_ms + GRACE_MS) break;
    }
    subscriptions_free(subscriptions, count);
    return status;
}

static int receive(struct receive *r, uint64_t timeout_ms, crk_error *err) {
    uint64_t now_ms = clock_monotonic_ms(), deadline_ms = now_ms + timeout_ms;
    do {
        int status = receive_until(r, MIN(deadline_ms, now_ms + SUBSCRIPTIONS_LOOK_MS), err);
        if (status != CRK_OK) return status;
        now_ms = clock_monotonic_ms();
    } while (r->messages == NULL && now_ms < deadline_ms);
    return CRK_OK;
}

crk_status crk_consumer_receive(crk_consumer *consumer, size_t count_max, int64_t invisible_ms,
                                int64_t timeout_ms, crk_messages **out) {
    if (out == NULL) return status_invalid("`out` is NULL");
    *out = NULL;
    if (count_max == 0 || invisible_ms <= 0 || timeout_ms < 0)
        return status_invalid("the count and the invisible time must be positive, and the "
                              "time-out cannot be negative");
    crk_error err;
    struct receive r = {consumer, MIN(count_max, POP_COUNT_MAX), invisible_ms, NULL};
    int status = consumer_check(consumer, CONSUMER_POP, &err);
    if (status == CRK_OK) status = receive(&r, (uint64_t)timeout_ms, &err);
    if (r.messages != NULL)
        trace_handed_over(consumer->tracer, slice_text(consumer->group), r.messages);
    *out = r.messages;
    return status_report(status, &err);
}
