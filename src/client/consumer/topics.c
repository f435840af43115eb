/* What a consumer reads: its subscriptions, or the queues that it was given.
 * Thread: the user's, which hands each change to the loop. */
#include <stdlib.h>

#include "client/consumer/base.h"
#include "common/base/clock.h"

struct change {
    crk_consumer *consumer;
    struct slice topic;
    struct subscription *subscription; /* NULL to unsubscribe. */
    crk_queues *queues;                /* To assign, with their topics as brokers know them. */
};

static int wire_topic(crk_consumer *c, const char *topic, char room[NAMESPACE_NAME_SIZE],
                      struct slice *wire, crk_error *err) {
    if (c == NULL) return crk_fail(err, CRK_EINVAL, "the consumer is NULL");
    if (topic == NULL || topic[0] == '\0') return crk_fail(err, CRK_EINVAL, "the topic is empty");
    *wire = namespace_wrap(session_namespace(c->session), slice_text(topic), room);
    return name_check_topic(*wire, err);
}

static int fetch_route(crk_consumer *c, struct slice topic, const struct topic_route **route,
                       crk_error *err) {
    struct remoting *remoting = session_remoting(c->session);
    uint64_t timeout_ms = (uint64_t)c->options->request_timeout_ms;
    return routes_fetch(session_routes(c->session), topic,
                        timeout_ms * (remoting_name_server_count(remoting) + 1), route, err);
}

/* A broker that cannot be reached refuses nothing; its pulls will tell. */
static int check_expression(crk_consumer *c, const struct subscription *s, const char *address,
                            crk_error *err) {
    struct buf body = {0};
    struct json_writer w = {.out = &body};
    json_begin_object(&w, NULL);
    json_add(&w, "clientId", session_client_id(c->session));
    json_add_text(&w, "group", c->group);
    subscription_write(&w, "subscriptionData", s);
    json_end_object(&w);
    struct call call = {.code = REQ_CHECK_CLIENT_CONFIG,
                        .timeout_ms = (uint64_t)c->options->request_timeout_ms,
                        .body = buf_slice(&body)};
    int status = remoting_ask(session_remoting(c->session), address, &call, NULL, err);
    buf_free(&body);
    if (status <= 0) return CRK_OK;
    if (status == RESULT_SUBSCRIPTION_PARSE_FAILED) err->code = CRK_EINVAL;
    return error_wrap(err, "%s refuses the expression for %s", address, s->topic);
}

int topics_check(crk_consumer *c, const struct subscription *s, crk_error *err) {
    const struct topic_route *route;
    int status = fetch_route(c, slice_text(s->topic), &route, err);
    if (status != CRK_OK) return status == RESULT_TOPIC_NOT_EXIST ? CRK_OK : status;
    for (size_t i = 0; s->is_sql && i < route->route.broker_count && status == CRK_OK; i++) {
        const struct route_broker *broker = &route->route.brokers[i];
        if (broker->member_count > 0)
            status = check_expression(c, s, broker->members[0].address, err);
    }
    topic_route_release(route);
    return status;
}

/* A pull that is waiting has the old expression, and would pass over what the new one wants. */
static void restart_pulls(crk_consumer *c, struct slice topic) {
    LIST_FOR_EACH (link, &c->holdings) {
        struct reader *r = reader_at(link);
        if (r->stage == READER_PULLING && slice_equal(r->holding.name.topic, topic)) fetch_next(r);
    }
}

static void apply_subscription(void *context) {
    const struct change *change = context;
    crk_consumer *c = change->consumer;
    struct subscription *s = change->subscription;
    if (s != NULL) s->version = c->base->version = MAX(clock_wall_ms(), c->base->version + 1);
    pthread_mutex_lock(&c->lock);
    subscription_free(s != NULL ? table_put(&c->subscriptions, change->topic, s)
                                : table_remove(&c->subscriptions, change->topic));
    pthread_mutex_unlock(&c->lock);
    if (!c->base->running) return;
    session_heartbeat(c->session);
    if (s != NULL) restart_pulls(c, change->topic);
    c->base->failed_rounds = 0;
    rebalance_now(c);
    rebalance_forget_unused(c, change->topic);
}

static int add_subscription(struct change *change, crk_error *err) {
    crk_consumer *c = change->consumer;
    if (c->base->assigned != NULL)
        return crk_fail(err, CRK_EINVAL, "a consumer that was assigned queues cannot subscribe");
    bool started = c->phase == CONSUMER_RUNNING;
    int status = started ? topics_check(c, change->subscription, err) : CRK_OK;
    if (status == CRK_OK) loop_call(c->loop, apply_subscription, change);
    if (status == CRK_OK && started) consumer_await_errands(c);
    return status;
}

static crk_status subscribe(crk_consumer *c, const char *topic, const char *expression,
                            bool is_sql) {
    char room[NAMESPACE_NAME_SIZE];
    struct change change = {.consumer = c};
    crk_error err;
    int status = wire_topic(c, topic, room, &change.topic, &err);
    if (status == CRK_OK)
        status = subscription_new((const char *)change.topic.data, expression, is_sql, 0,
                                  &change.subscription, &err);
    if (status != CRK_OK) return status_report(status, &err);
    pthread_mutex_lock(&c->base->control);
    status = add_subscription(&change, &err);
    pthread_mutex_unlock(&c->base->control);
    if (status != CRK_OK) subscription_free(change.subscription);
    return status_report(status, &err);
}

crk_status crk_consumer_subscribe(crk_consumer *consumer, const char *topic, const char *tags) {
    return subscribe(consumer, topic, tags, false);
}

crk_status crk_consumer_subscribe_sql(crk_consumer *consumer, const char *topic,
                                      const char *expression) {
    return subscribe(consumer, topic, expression, true);
}

crk_status crk_consumer_unsubscribe(crk_consumer *consumer, const char *topic) {
    char room[NAMESPACE_NAME_SIZE];
    struct change change = {.consumer = consumer};
    crk_error err;
    int status = wire_topic(consumer, topic, room, &change.topic, &err);
    if (status != CRK_OK) return status_report(status, &err);
    pthread_mutex_lock(&consumer->base->control);
    if (consumer->base->assigned == NULL) loop_call(consumer->loop, apply_subscription, &change);
    pthread_mutex_unlock(&consumer->base->control);
    return CRK_OK;
}

void topics_add_retry(crk_consumer *c) {
    struct change change = {.consumer = c, .topic = slice_text(c->retry_topic)};
    crk_error err;
    int status = subscription_new(c->retry_topic, NULL, false, 0, &change.subscription, &err);
    CRK_ASSERT(status == CRK_OK);
    loop_call(c->loop, apply_subscription, &change);
}

struct subscription **consumer_subscriptions(crk_consumer *c, size_t *count) {
    pthread_mutex_lock(&c->lock);
    struct subscription **copies =
        mem_resize(NULL, c->subscriptions.count + 1, sizeof(struct subscription *));
    *count = 0;
    TABLE_FOR_EACH (entry, &c->subscriptions) copies[(*count)++] = subscription_copy(entry->value);
    pthread_mutex_unlock(&c->lock);
    return copies;
}

static void apply_assignment(void *context) {
    struct change *change = context;
    struct base *b = change->consumer->base;
    crk_queues_free(b->assigned);
    b->assigned = change->queues;
    change->queues = NULL;
    rebalance_now(change->consumer);
}

/* Also fetches the routes, as a queue may have come from another handle. */
static int list_for_brokers(crk_consumer *c, const crk_queue *const *queues, size_t count,
                            crk_queues *into, crk_error *err) {
    for (size_t i = 0; i < count; i++) {
        char room[NAMESPACE_NAME_SIZE];
        struct slice topic;
        const struct topic_route *route;
        int status = wire_topic(c, queues[i]->topic, room, &topic, err);
        if (status == CRK_OK)
            status = routes_get(session_routes(c->session), topic,
                                (uint64_t)c->options->request_timeout_ms, &route, err);
        if (status != CRK_OK) return status;
        topic_route_release(route);
        queues_add(into, topic, slice_text(queues[i]->broker), queues[i]->id);
    }
    return CRK_OK;
}

int consumer_assign(crk_consumer *c, const crk_queue *const *queues, size_t count, crk_error *err) {
    struct change change = {.consumer = c, .queues = queues_new()};
    pthread_mutex_lock(&c->base->control);
    int status = c->subscriptions.count > 0
                     ? crk_fail(err, CRK_EINVAL, "a consumer that subscribes cannot be assigned")
                     : list_for_brokers(c, queues, count, change.queues, err);
    if (status == CRK_OK) loop_call(c->loop, apply_assignment, &change);
    if (status == CRK_OK) consumer_await_errands(c);
    pthread_mutex_unlock(&c->base->control);
    crk_queues_free(change.queues);
    return status;
}

crk_status crk_consumer_queues(crk_consumer *consumer, const char *topic, crk_queues **out) {
    if (out == NULL) return status_invalid("`out` is NULL");
    *out = NULL;
    char room[NAMESPACE_NAME_SIZE], shown_room[NAMESPACE_NAME_SIZE];
    struct slice wire;
    const struct topic_route *route;
    crk_error err;
    int status = wire_topic(consumer, topic, room, &wire, &err);
    if (status == CRK_OK) status = fetch_route(consumer, wire, &route, &err);
    if (status != CRK_OK) return status_report(status, &err);
    struct slice shown = namespace_strip(session_namespace(consumer->session), wire, shown_room);
    *out = queues_new();
    for (size_t i = 0; i < route->readable_count; i++)
        queues_add(*out, shown, slice_text(route->readable[i].broker->name), route->readable[i].id);
    topic_route_release(route);
    return CRK_OK;
}
