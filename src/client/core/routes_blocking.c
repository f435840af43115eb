#include <inttypes.h>
#include <stdlib.h>

#include "client/core/routes_internal.h"
#include "client/core/threads.h"

/* Shared by the loop and a thread that may give up first. */
struct errand {
    struct task task;
    struct route_wait wait;
    struct routes *routes;
    struct latch finished;
    atomic_int references;
    const struct topic_route *route;
    crk_error err;
    size_t topic_size;
    char topic[];
};

static void errand_release(struct errand *e) {
    if (atomic_fetch_sub(&e->references, 1) > 1) return;
    topic_route_release(e->route);
    latch_destroy(&e->finished);
    free(e);
}

static void errand_end(struct route_wait *wait, const struct topic_route *route,
                       const crk_error *err) {
    struct errand *e = CONTAINER_OF(wait, struct errand, wait);
    if (route != NULL)
        e->route = topic_route_keep(route);
    else
        e->err = *err;
    latch_open(&e->finished);
    errand_release(e);
}

static void errand_begin(struct task *task) {
    struct errand *e = CONTAINER_OF(task, struct errand, task);
    routes_refresh(e->routes, slice_of(e->topic, e->topic_size), &e->wait);
}

static struct errand *errand_post(struct routes *r, struct slice topic) {
    struct errand *e = mem_alloc(sizeof *e + topic.size + 1);
    e->task.run = errand_begin;
    e->wait.done = errand_end;
    e->routes = r;
    e->topic_size = topic.size;
    if (topic.size > 0) memcpy(e->topic, topic.data, topic.size);
    latch_init(&e->finished);
    atomic_init(&e->references, 2);
    loop_post(routes_loop(r), &e->task);
    return e;
}

int routes_fetch(struct routes *r, struct slice topic, uint64_t timeout_ms,
                 const struct topic_route **route, crk_error *err) {
    CRK_ASSERT(loop_current() != routes_loop(r)); /* It would wait for itself. */
    struct errand *e = errand_post(r, topic);
    *route = NULL;
    if (!latch_wait_for(&e->finished, timeout_ms))
        error_set(err, CRK_ETIMEOUT,
                  "no NameServer gave the route of topic %.*s within %" PRIu64 " ms",
                  SLICE_ARG(topic), timeout_ms);
    else if (e->route != NULL)
        *route = topic_route_keep(e->route);
    else
        *err = e->err;
    errand_release(e);
    return *route != NULL ? CRK_OK : err->code;
}

int routes_get(struct routes *r, struct slice topic, uint64_t timeout_ms,
               const struct topic_route **route, crk_error *err) {
    *route = routes_peek(r, topic);
    return *route != NULL ? CRK_OK : routes_fetch(r, topic, timeout_ms, route, err);
}
