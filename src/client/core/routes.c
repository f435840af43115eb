#include <pthread.h>
#include <stdlib.h>

#include "client/core/route_query.h"
#include "client/core/routes_internal.h"
#include "client/core/status.h"
#include "common/base/log.h"
#include "common/base/table.h"
#include "common/protocol/names.h"

enum { RETRY_DOUBLINGS_MAX = 16 };

struct routes {
    struct routes_options options;
    struct name_servers servers;
    struct loop *loop;
    bool stopped;
    pthread_mutex_t lock; /* Taken by the loop to change the table or a route, by others to read. */
    struct table topics;
};

struct topic {
    struct routes *routes;
    struct topic_route *route; /* NULL until there has been one. */
    struct route_query query;
    struct timer timer; /* Runs whenever no query does. */
    struct route_wait *waits, **waits_end;
    uint64_t rested_ms; /* When the next fetch may begin. */
    unsigned failures;  /* In a row. */
    bool fetching, asked_again, forgotten;
    char name[];
};

struct refusal {
    struct task task;
    struct route_wait *wait;
    crk_error err;
};

struct routes *routes_create(struct remoting *remoting, const struct routes_options *options) {
    struct routes *r = mem_alloc(sizeof *r);
    r->options = *options;
    r->servers = (struct name_servers){.remoting = remoting, .timeout_ms = options->timeout_ms};
    r->loop = remoting_loop(remoting);
    pthread_mutex_init(&r->lock, NULL);
    return r;
}

struct loop *routes_loop(const struct routes *r) {
    return r->loop;
}

static void set_route(struct topic *t, struct topic_route *route) {
    pthread_mutex_lock(&t->routes->lock);
    struct topic_route *old = t->route;
    t->route = route;
    pthread_mutex_unlock(&t->routes->lock);
    topic_route_retire(old, t->routes->loop);
}

static void remove_topic(struct topic *t) {
    set_route(t, NULL);
    timer_stop(&t->timer);
    pthread_mutex_lock(&t->routes->lock);
    table_remove(&t->routes->topics, t->query.topic);
    pthread_mutex_unlock(&t->routes->lock);
    free(t);
}

static struct route_wait *take_waits(struct topic *t) {
    struct route_wait *waits = t->waits;
    t->waits = NULL;
    t->waits_end = &t->waits;
    return waits;
}

static void answer(struct route_wait *waits, const struct topic_route *route,
                   const crk_error *err) {
    for (struct route_wait *next; waits != NULL; waits = next) {
        next = waits->next;
        waits->done(waits, route, err);
    }
}

/* A topic that is missing may be there in a moment, as a group's retry topic is. */
static uint64_t next_fetch_ms(const struct topic *t) {
    uint64_t period_ms = t->routes->options.refresh_ms;
    if (t->asked_again) return ROUTES_PAUSE_MS;
    if (t->failures == 0) return period_ms;
    return MIN(period_ms, (uint64_t)ROUTES_PAUSE_MS << MIN(t->failures, RETRY_DOUBLINGS_MAX));
}

static void note_outcome(struct topic *t, const crk_error *err) {
    bool expected = err == NULL || err->code == RESULT_TOPIC_NOT_EXIST || t->routes->stopped;
    if (!expected && t->failures == 0) log_limited(LOG_LEVEL_WARN, "%s", err->message);
    t->failures = err == NULL ? 0 : t->failures + 1;
    t->fetching = false;
    t->rested_ms = loop_now_ms(t->routes->loop) + ROUTES_PAUSE_MS;
    if (!t->routes->stopped) timer_start(&t->timer, t->routes->loop, next_fetch_ms(t));
}

static void on_fetched(struct route_query *query, struct topic_route *fetched,
                       const crk_error *err) {
    struct topic *t = CONTAINER_OF(query, struct topic, query);
    struct routes *r = t->routes;
    note_outcome(t, err);
    bool changed = fetched != NULL && (t->route == NULL || !topic_route_equal(t->route, fetched));
    if (changed)
        set_route(t, fetched);
    else
        topic_route_release(fetched);
    /* The callbacks may forget the topic; its route outlasts that. */
    const struct topic_route *route = err == NULL ? t->route : NULL;
    struct route_wait *waits = take_waits(t);
    if (t->forgotten)
        remove_topic(t);
    else if (changed)
        r->options.changed(r->options.context, route);
    answer(waits, route, err);
}

static void on_due(struct timer *timer) {
    struct topic *t = CONTAINER_OF(timer, struct topic, timer);
    t->fetching = true;
    t->asked_again = false;
    /* A topic that once had brokers of its own must not spread to others while those are down. */
    t->query.or_default =
        t->routes->options.or_default && (t->route == NULL || t->route->is_default);
    route_query_start(&t->query);
}

static int add_topic(struct routes *r, struct slice name, struct topic **topic, crk_error *err) {
    if (name_check_topic(name, err) != CRK_OK) return CRK_EINVAL;
    if (r->topics.count >= ROUTES_TOPICS_MAX)
        return crk_fail(err, CRK_EINVAL, "one handle can use at most %d topics", ROUTES_TOPICS_MAX);
    struct topic *t = *topic = mem_alloc(sizeof *t + name.size + 1);
    t->routes = r;
    t->timer.fire = on_due;
    t->waits_end = &t->waits;
    memcpy(t->name, name.data, name.size);
    t->query = (struct route_query){
        .servers = &r->servers, .topic = slice_of(t->name, name.size), .done = on_fetched};
    pthread_mutex_lock(&r->lock);
    table_put(&r->topics, name, t);
    pthread_mutex_unlock(&r->lock);
    return CRK_OK;
}

static void deliver_refusal(struct task *task) {
    struct refusal *refusal = CONTAINER_OF(task, struct refusal, task);
    answer(refusal->wait, NULL, &refusal->err);
    free(refusal);
}

static void refuse(struct routes *r, struct route_wait *waits, const crk_error *err) {
    if (waits == NULL) return;
    struct refusal *refusal = mem_alloc(sizeof *refusal);
    *refusal = (struct refusal){{.run = deliver_refusal}, waits, *err};
    loop_post(r->loop, &refusal->task);
}

static const crk_error closed = {CRK_ECLOSED, "the handle is closed"};

static void request_fetch(struct topic *t) {
    uint64_t now_ms = loop_now_ms(t->routes->loop);
    /* The answer that is on its way may be older than whatever made the caller ask. */
    if (!t->fetching && !t->asked_again)
        timer_start(&t->timer, t->routes->loop, t->rested_ms - MIN(t->rested_ms, now_ms));
    t->asked_again = true;
    t->forgotten = false;
}

void routes_refresh(struct routes *r, struct slice topic, struct route_wait *wait) {
    struct topic *t = table_get(&r->topics, topic);
    crk_error err;
    if (wait != NULL) wait->next = NULL;
    if (r->stopped || (t == NULL && add_topic(r, topic, &t, &err) != CRK_OK)) {
        refuse(r, wait, r->stopped ? &closed : &err);
        return;
    }
    request_fetch(t);
    if (wait == NULL) return;
    *t->waits_end = wait;
    t->waits_end = &wait->next;
}

void routes_forget(struct routes *r, struct slice topic) {
    struct topic *t = table_get(&r->topics, topic);
    if (t == NULL) return;
    set_route(t, NULL);
    t->forgotten = true;
    if (!t->fetching && t->waits == NULL) remove_topic(t);
}

const struct topic_route *routes_lookup(struct routes *r, struct slice topic) {
    const struct topic *t = table_get(&r->topics, topic);
    return t != NULL ? t->route : NULL;
}

const struct topic_route *routes_peek(struct routes *r, struct slice topic) {
    pthread_mutex_lock(&r->lock);
    const struct topic_route *route = routes_lookup(r, topic);
    if (route != NULL) topic_route_keep(route);
    pthread_mutex_unlock(&r->lock);
    return route;
}

bool routes_any(struct routes *r, bool (*visit)(void *context, const struct topic_route *route),
                void *context) {
    TABLE_FOR_EACH (entry, &r->topics) {
        const struct topic *t = entry->value;
        if (t->route != NULL && visit(context, t->route)) return true;
    }
    return false;
}

void routes_stop(struct routes *r) {
    r->stopped = true;
    TABLE_FOR_EACH (entry, &r->topics) {
        struct topic *t = entry->value;
        timer_stop(&t->timer);
        refuse(r, take_waits(t), &closed);
    }
}

static void free_topic(void *topic) {
    topic_route_release(((struct topic *)topic)->route);
    free(topic);
}

void routes_destroy(struct routes *r) {
    table_free(&r->topics, free_topic);
    pthread_mutex_destroy(&r->lock);
    free(r);
}
