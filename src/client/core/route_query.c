#include "client/core/route_query.h"

#include "common/protocol/names.h"

enum { IMPATIENCE = 3 }; /* While there are others to ask, one gets this fraction of the time. */

static reply_callback on_reply;

static size_t server_count(const struct route_query *q) {
    return remoting_name_server_count(q->servers->remoting);
}

static size_t current_index(const struct route_query *q) {
    return (q->first + q->asked) % server_count(q);
}

static const char *current_address(const struct route_query *q) {
    return remoting_name_server(q->servers->remoting, current_index(q));
}

/* A silent NameServer must not use up the time of the send that waits for the route. */
static uint64_t timeout_ms(const struct route_query *q) {
    bool hurry = q->asked + 1 < server_count(q) && !q->servers->all_failed;
    return hurry ? q->servers->timeout_ms / IMPATIENCE + 1 : q->servers->timeout_ms;
}

static void ask(struct route_query *q) {
    struct call_field fields[] = {
        CALL_TEXT("topic", q->asking_default ? SLICE(AUTO_CREATE_TOPIC) : q->topic)};
    struct call call = {
        .code = REQ_GET_ROUTEINFO_BY_TOPIC, .timeout_ms = timeout_ms(q), CALL_FIELDS(fields)};
    crk_error err;
    if (remoting_call(q->servers->remoting, current_address(q), &call, on_reply, q, &err) != CRK_OK)
        q->done(q, NULL, &err);
}

static void begin_round(struct route_query *q, bool asking_default) {
    q->first = q->servers->preferred;
    q->asked = 0;
    q->asking_default = asking_default;
    q->unknown = false;
    ask(q);
}

void route_query_start(struct route_query *query) {
    begin_round(query, false);
}

static void end_round(struct route_query *q, crk_error *last) {
    q->servers->all_failed = !q->unknown;
    if (q->unknown && q->or_default && !q->asking_default) {
        begin_round(q, true);
        return;
    }
    if (q->unknown)
        error_set(last, RESULT_TOPIC_NOT_EXIST, "topic %.*s does not exist, %s",
                  SLICE_ARG(q->topic),
                  q->asking_default ? "and no running broker has autoCreateTopicEnable"
                                    : "or none of its brokers is running");
    else
        error_wrap(last, "no NameServer gave the route of topic %.*s", SLICE_ARG(q->topic));
    q->done(q, NULL, last);
}

static int read_reply(struct route_query *q, const struct frame *reply, struct topic_route **route,
                      crk_error *err) {
    int status = call_check(reply, err);
    if (status == CRK_OK)
        status = topic_route_parse(q->topic, reply->body, q->asking_default, route, err);
    if (status == RESULT_TOPIC_NOT_EXIST && !q->unknown) {
        q->unknown = true;
        q->servers->preferred = current_index(q);
    }
    return status == CRK_OK ? CRK_OK : error_wrap(err, "%s", current_address(q));
}

static void on_reply(void *context, const struct frame *reply, const crk_error *failure) {
    struct route_query *q = context;
    struct topic_route *route = NULL;
    crk_error err;
    if (reply == NULL) {
        err = *failure;
        /* The machine may be gone without a trace, and its name may lead elsewhere by now. */
        if (err.code == CRK_ETIMEOUT) remoting_hang_up(q->servers->remoting, current_address(q));
    } else if (read_reply(q, reply, &route, &err) == CRK_OK) {
        q->servers->preferred = current_index(q);
        q->servers->all_failed = false;
        q->done(q, route, NULL);
        return;
    }
    if (++q->asked < server_count(q))
        ask(q);
    else
        end_round(q, &err);
}
