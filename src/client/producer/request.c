#include "client/producer/request.h"

#include <stdio.h>
#include <stdlib.h>

#include "client/producer/producer.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/table.h"
#include "common/protocol/names.h"
#include "common/protocol/properties.h"

#define CORRELATION "CORRELATION_ID"
#define REQUESTER "REPLY_TO_CLIENT"
#define TIME_TO_LIVE "TTL"
#define REPLY_TOPIC_FORMAT "%s_REPLY_TOPIC"

enum { CORRELATION_SIZE = 2 * 16 + 1, NUMBER_SIZE = 24 };

struct requests {
    uint64_t salt; /* A predecessor with the same client id may still be sent replies. */
    pthread_mutex_t lock;
    uint64_t count;
    struct table waiting;  /* Of struct waiter, by its id. */
    struct table prepared; /* The topics for which prepare has run. */
    bool closed;
};

/* On the stack of the thread that asks. */
struct waiter {
    char id[CORRELATION_SIZE];
    struct latch answered;
    struct frame *reply;
};

struct requests *requests_new(void) {
    struct requests *r = mem_alloc(sizeof *r);
    r->salt = table_hash(SLICE("requests")) ^ clock_monotonic_ns();
    pthread_mutex_init(&r->lock, NULL);
    return r;
}

void requests_close(struct requests *r) {
    pthread_mutex_lock(&r->lock);
    r->closed = true;
    TABLE_FOR_EACH (entry, &r->waiting) latch_open(&((struct waiter *)entry->value)->answered);
    pthread_mutex_unlock(&r->lock);
}

void requests_free(struct requests *r) {
    if (r == NULL) return;
    table_free(&r->waiting, NULL);
    table_free(&r->prepared, NULL);
    pthread_mutex_destroy(&r->lock);
    free(r);
}

/* A reply that is late, or a second one, is accepted too: its sender could do nothing better. */
int requests_take_reply(struct requests *r, struct request *request, crk_error *err) {
    struct slice id = properties_get(frame_field(request->frame, "properties"), SLICE(CORRELATION));
    if (id.size == 0) return crk_fail(err, CRK_EINVAL, "the reply has no " CORRELATION);
    pthread_mutex_lock(&r->lock);
    struct waiter *waiter = table_remove(&r->waiting, id);
    if (waiter != NULL) {
        waiter->reply = frame_clone(request->frame);
        latch_open(&waiter->answered);
    }
    pthread_mutex_unlock(&r->lock);
    if (waiter == NULL) log_limited(LOG_LEVEL_INFO, "dropped a reply that no request awaits");
    reply_ok(request->loop, &request->reply_to, SLICE_NONE);
    return CRK_OK;
}

static void waiter_begin(struct requests *r, struct waiter *w) {
    w->reply = NULL;
    latch_init(&w->answered);
    pthread_mutex_lock(&r->lock);
    snprintf(w->id, sizeof w->id, "%016jx%016jx", (uintmax_t)r->salt, (uintmax_t)r->count++);
    table_put(&r->waiting, slice_text(w->id), w);
    if (r->closed) latch_open(&w->answered);
    pthread_mutex_unlock(&r->lock);
}

static void waiter_end(struct requests *r, struct waiter *w) {
    pthread_mutex_lock(&r->lock);
    table_remove(&r->waiting, slice_text(w->id));
    pthread_mutex_unlock(&r->lock);
    latch_destroy(&w->answered);
}

static uint64_t time_left_ms(uint64_t deadline_ms) {
    uint64_t now_ms = clock_monotonic_ms();
    return deadline_ms > now_ms ? deadline_ms - now_ms : 1;
}

static void learn_reply_brokers(struct session *s, const char *cluster, uint64_t deadline_ms) {
    char *topic = mem_printf(REPLY_TOPIC_FORMAT, cluster);
    const struct topic_route *route;
    crk_error err;
    if (routes_get(session_routes(s), slice_text(topic), time_left_ms(deadline_ms), &route, &err) ==
        CRK_OK)
        topic_route_release(route);
    free(topic);
}

/* A reply can come through any broker of the cluster, and only if that one knows this client.
 * Once the session has their route, it keeps them informed. */
static int prepare(crk_producer *p, struct slice user_topic, uint64_t deadline_ms, crk_error *err) {
    struct requests *r = p->requests;
    pthread_mutex_lock(&r->lock);
    bool is_prepared = table_get(&r->prepared, user_topic) != NULL;
    pthread_mutex_unlock(&r->lock);
    if (is_prepared) return CRK_OK;

    char room[NAMESPACE_NAME_SIZE];
    struct slice topic = namespace_wrap(session_namespace(p->session), user_topic, room);
    const struct topic_route *route;
    if (name_check_topic(user_topic, err) != CRK_OK ||
        routes_get(session_routes(p->session), topic, time_left_ms(deadline_ms), &route, err) !=
            CRK_OK)
        return err->code;
    for (size_t i = 0; i < route->route.broker_count; i++)
        learn_reply_brokers(p->session, route->route.brokers[i].cluster, deadline_ms);
    topic_route_release(route);
    if (session_heartbeat_wait(p->session, err) != CRK_OK) return err->code;

    pthread_mutex_lock(&r->lock);
    table_put(&r->prepared, user_topic, r);
    pthread_mutex_unlock(&r->lock);
    return CRK_OK;
}

static int send_request(crk_producer *p, const crk_message *message, const char *id,
                        uint64_t deadline_ms, crk_error *err) {
    uint64_t left_ms = time_left_ms(deadline_ms);
    char number[NUMBER_SIZE];
    snprintf(number, sizeof number, "%ju", (uintmax_t)left_ms);
    struct buf properties = {0};
    properties_add(&properties, SLICE(CORRELATION), slice_text(id));
    properties_add(&properties, SLICE(REQUESTER), session_client_id(p->session));
    properties_add(&properties, SLICE(TIME_TO_LIVE), slice_text(number));
    struct send_extras extras = {.properties = buf_slice(&properties),
                                 .timeout_ms = MIN(left_ms, INT32_MAX)};
    int status = producer_send(p, message, &extras, NULL, err);
    buf_free(&properties);
    return status;
}

static int read_reply(crk_producer *p, const struct frame *reply, crk_message **out,
                      crk_error *err) {
    struct args a = {reply, err, CRK_OK};
    struct record record = {.queue_offset = -1, .body = reply->body};
    record.topic = args_text(&a, "topic");
    record.properties = args_text(&a, "properties");
    record.queue_id = (int32_t)args_int_or(&a, "queueId", INT32_MIN, INT32_MAX, 0);
    record.sys_flag = (int32_t)args_int_or(&a, "sysFlag", INT32_MIN, INT32_MAX, 0);
    record.born_ms = args_int_or(&a, "bornTimestamp", INT64_MIN, INT64_MAX, -1);
    record.store_ms = args_int_or(&a, "storeTimestamp", INT64_MIN, INT64_MAX, -1);
    if (a.status != CRK_OK) return call_malformed(err);
    if (record.topic.size > RECORD_TOPIC_MAX || record.properties.size > 2 * RECORD_PROPERTIES_MAX)
        return crk_fail(err, CRK_EPROTO, "the reply's topic or properties are too long");
    struct message_source source = {session_namespace(p->session), SLICE(""),
                                    (size_t)p->options->unpacked_size_max};
    return message_from_record(&record, &source, out, err);
}

static int ask(crk_producer *p, const crk_message *message, int64_t timeout_ms, crk_message **out,
               crk_error *err) {
    uint64_t deadline_ms = clock_monotonic_ms() + (uint64_t)timeout_ms;
    int status = prepare(p, message->topic, deadline_ms, err);
    if (status != CRK_OK) return status;
    struct waiter w;
    waiter_begin(p->requests, &w);
    status = send_request(p, message, w.id, deadline_ms, err);
    bool was_woken = status == CRK_OK && latch_wait_for(&w.answered, time_left_ms(deadline_ms));
    waiter_end(p->requests, &w);
    if (w.reply != NULL)
        status = read_reply(p, w.reply, out, err);
    else if (was_woken)
        status = crk_fail(err, CRK_ECLOSED, "the producer was closed before the reply came");
    else if (status == CRK_OK)
        status = crk_fail(err, CRK_ETIMEOUT, "the request was sent, but no reply came in %jd ms",
                          (intmax_t)timeout_ms);
    free(w.reply);
    return status;
}

crk_status crk_producer_request(crk_producer *producer, const crk_message *message,
                                int64_t timeout_ms, crk_message **out) {
    if (out != NULL) *out = NULL;
    if (message == NULL || out == NULL) return status_invalid("the message or `out` is NULL");
    if (timeout_ms <= 0) return status_invalid("a request's time-out must be positive");
    crk_error err;
    int status = producer_enter(producer, &err);
    if (status != CRK_OK) return status_report(status, &err);
    status = ask(producer, message, timeout_ms, out, &err);
    producer_leave(producer);
    return status_report(status, &err);
}

crk_status crk_message_new_reply(const crk_message *request, const void *body, size_t size,
                                 crk_message **out) {
    if (out != NULL) *out = NULL;
    if (request == NULL || out == NULL) return status_invalid("the request or `out` is NULL");
    static const char *const echoed[] = {CORRELATION, REQUESTER, TIME_TO_LIVE};
    const char *cluster = crk_message_property(request, "CLUSTER");
    if (cluster == NULL || crk_message_property(request, CORRELATION) == NULL ||
        crk_message_property(request, REQUESTER) == NULL)
        return status_invalid("the message is no request: it lacks CLUSTER, " CORRELATION
                              " or " REQUESTER);
    char *topic = mem_printf(REPLY_TOPIC_FORMAT, cluster);
    *out = crk_message_new(topic, body, size);
    free(topic);
    message_put_property(*out, SLICE("MSG_TYPE"), SLICE("reply"));
    for (size_t i = 0; i < ARRAY_SIZE(echoed); i++)
        message_put_property(*out, slice_text(echoed[i]),
                             slice_text(crk_message_property(request, echoed[i])));
    return CRK_OK;
}
