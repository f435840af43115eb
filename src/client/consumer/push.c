#include "client/consumer/push.h"

#include <stdlib.h>

#include "client/core/session.h"
#include "common/base/clock.h"

int push_call_master(struct holding *h, const struct call *call, reply_callback *done,
                     void *context, crk_error *err) {
    struct session *session = h->consumer->session;
    const struct topic_route *route = routes_lookup(session_routes(session), h->name.topic);
    const struct route_broker *broker =
        route != NULL ? topic_route_broker(route, h->name.broker_name) : NULL;
    const char *master = broker != NULL ? route_broker_master(broker) : NULL;
    if (master == NULL)
        return crk_fail(err, CRK_ENOROUTE, "the broker %s has no master", h->queue->broker);
    return remoting_call(session_remoting(session), master, call, done, context, err);
}

void push_doubt_route(struct holding *h) {
    /* A refresh would bring back the route of a topic that is no longer subscribed to. */
    struct routes *routes = session_routes(h->consumer->session);
    if (routes_lookup(routes, h->name.topic) != NULL) routes_refresh(routes, h->name.topic, NULL);
}

static void on_start(crk_consumer *c) {
    struct push *push = c->state;
    pthread_mutex_lock(&c->lock);
    push->started_ms = clock_wall_ms();
    pthread_mutex_unlock(&c->lock);
    pool_start(push->pool);
}

static void on_stop(crk_consumer *c, uint64_t deadline_ms) {
    (void)deadline_ms; /* A callback cannot be interrupted. */
    struct push *push = c->state;
    pool_stop(push->pool);
}

static void on_free(crk_consumer *c) {
    struct push *push = c->state;
    LIST_FOR_EACH (link, &push->due) { /* Only direct requests outlast the holdings. */
        struct job *job = CONTAINER_OF(link, struct job, link);
        job_free_messages(job);
        free(job);
    }
    pool_free(push->pool);
    free(push);
}

static void on_ready(struct holding *h) {
    struct push *push = h->consumer->state;
    if (jobs_offer(h)) pool_notify(push->pool);
}

static void on_dropped(struct holding *h) {
    list_remove(&h->kind_link);
    retry_forget(h);
}

static void on_release(struct holding *h) {
    pthread_mutex_lock(&h->consumer->lock);
    struct lane *lane = h->state;
    h->state = NULL;
    pthread_mutex_unlock(&h->consumer->lock);
    if (lane != NULL) push_lease_release(lane->lease);
    free(lane);
}

#define PUSH_HOOKS                                                                                 \
    .type = CONSUMER_PUSH, .start = on_start, .stop = on_stop, .free = on_free,                    \
    .release = on_release, .ready = on_ready, .dropped = on_dropped, .request = push_answer

static const struct consumer_kind concurrent = {PUSH_HOOKS};
static const struct consumer_kind orderly = {PUSH_HOOKS, .acquire = push_lease_acquire};

static struct push *push_new(crk_consumer *c, crk_consume_fn *consume, void *context) {
    struct push *push = mem_alloc(sizeof *push);
    *push =
        (struct push){.consumer = c, .options = c->options, .consume = consume, .context = context};
    list_init(&push->ready);
    list_init(&push->due);
    list_init(&push->pausing);
    return push;
}

crk_status crk_consumer_open_push(const char *name_servers, const char *group,
                                  const crk_options *options, crk_consume_fn *consume,
                                  void *context, crk_consumer **out) {
    if (out == NULL) return status_invalid("there is nowhere to put the consumer");
    *out = NULL;
    if (consume == NULL) return status_invalid("a push consumer needs a callback");
    const struct consumer_kind *kind = options != NULL && options->orderly ? &orderly : &concurrent;
    crk_consumer *c;
    crk_error err;
    if (consumer_open(kind, name_servers, group, options, &c, &err) != CRK_OK)
        return status_report(err.code, &err);
    struct push *push = c->state = push_new(c, consume, context);
    if (pool_open(push, &err) != CRK_OK) {
        crk_consumer_close(c, 0);
        return status_report(err.code, &err);
    }
    *out = c;
    return CRK_OK;
}
