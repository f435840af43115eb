#include "client/producer/choice.h"

#include <stdlib.h>

#include "client/core/status.h"

enum { FAILURE_AS_LATENCY_MS = 10000 };

static const struct {
    uint64_t latency_ms, avoid_ms;
} penalties[] = {{15000, 30000}, {5000, 10000}, {3000, 6000}, {1800, 5000}, {550, 2000}};

/* The brokers to leave out. */
struct veto {
    const char *shunned;
    struct table *avoided;
    uint64_t now_ms;
};

void chooser_free(struct chooser *c) {
    table_free(&c->avoided, free);
}

uint64_t chooser_draw(struct chooser *c) {
    c->seed = c->seed * 6364136223846793005U + 1442695040888963407U; /* Knuth's generator. */
    return c->seed >> 32;
}

static uint64_t penalty_ms(uint64_t latency_ms) {
    for (size_t i = 0; i < ARRAY_SIZE(penalties); i++)
        if (latency_ms >= penalties[i].latency_ms) return penalties[i].avoid_ms;
    return 0;
}

void chooser_observe(struct chooser *c, const char *broker, uint64_t latency_ms, bool failed,
                     uint64_t now_ms) {
    if (!c->avoids_faults) return;
    uint64_t avoid_ms = penalty_ms(failed ? FAILURE_AS_LATENCY_MS : latency_ms);
    if (avoid_ms == 0) return;
    uint64_t *until_ms = table_get(&c->avoided, slice_text(broker));
    if (until_ms == NULL) {
        until_ms = mem_alloc(sizeof *until_ms);
        table_put(&c->avoided, slice_text(broker), until_ms);
    }
    *until_ms = MAX(*until_ms, now_ms + avoid_ms);
}

static bool is_vetoed(const struct veto *veto, const char *broker) {
    if (veto->shunned != NULL && strcmp(broker, veto->shunned) == 0) return true;
    if (veto->avoided == NULL) return false;
    const uint64_t *until_ms = table_get(veto->avoided, slice_text(broker));
    if (until_ms == NULL) return false;
    if (veto->now_ms < *until_ms) return true;
    free(table_remove(veto->avoided, slice_text(broker)));
    return false;
}

/* A broker's queues lie together. This is how many there are from `first` on. */
static size_t run_at(const struct topic_route *route, size_t first) {
    return (size_t)route->writable[first].broker->write_queues;
}

/* Counts among the queues that remain, so that each gets an equal share. NULL if none does. */
static const struct route_queue *pick(const struct topic_route *route, const struct veto *veto,
                                      uint64_t number) {
    size_t count = 0;
    for (size_t i = 0; i < route->writable_count; i += run_at(route, i))
        if (!is_vetoed(veto, route->writable[i].broker->name)) count += run_at(route, i);
    if (count == 0) return NULL;
    number %= count;
    for (size_t i = 0;; i += run_at(route, i)) {
        if (is_vetoed(veto, route->writable[i].broker->name)) continue;
        if (number < run_at(route, i)) return &route->writable[i + number];
        number -= run_at(route, i);
    }
}

const struct route_queue *choose_any(struct chooser *c, const struct topic_route *route,
                                     uint64_t *turn, const char *shunned, uint64_t now_ms) {
    /* A retry takes no turn, or it would always take the same queues' turns away. */
    uint64_t number = c->at_random || shunned != NULL ? chooser_draw(c) : (*turn)++;
    const struct route_queue *queue = NULL;
    if (c->avoided.count > 0)
        queue = pick(route, &(struct veto){shunned, &c->avoided, now_ms}, number);
    if (queue == NULL && shunned != NULL)
        queue = pick(route, &(struct veto){.shunned = shunned}, number);
    return queue != NULL ? queue : &route->writable[number % route->writable_count];
}

const struct route_queue *choose_by_hash(const struct topic_route *route, int32_t hash) {
    if (route->layout.count == 0) return NULL;
    return route->layout.places[llabs(hash % (int64_t)route->layout.count)].queue;
}

const struct route_queue *choose_again(const struct topic_route *route,
                                       const struct route_queue *before) {
    for (size_t i = 0; i < route->writable_count; i += run_at(route, i))
        if (strcmp(route->writable[i].broker->name, before->broker->name) == 0)
            return (size_t)before->id < run_at(route, i) ? &route->writable[i] + before->id : NULL;
    return NULL;
}

bool route_has_other_broker(const struct topic_route *route, const char *broker) {
    return pick(route, &(struct veto){.shunned = broker}, 0) != NULL;
}

static bool is_flow_control(int code) {
    return code == RESULT_SYSTEM_BUSY || code == RESULT_FLOW_CONTROL || code == CRK_ELIMIT;
}

bool retry_may_help(int code) {
    return is_flow_control(code) || retry_needs_fresh_route(code) || code == RESULT_SYSTEM_ERROR;
}

bool retry_needs_fresh_route(int code) {
    return code == CRK_ENET || code == CRK_ETIMEOUT || code == CRK_ENOROUTE ||
           code == RESULT_SERVICE_NOT_AVAILABLE || code == RESULT_NO_PERMISSION ||
           code == RESULT_TOPIC_NOT_EXIST || code == RESULT_GO_AWAY;
}

uint64_t retry_pause_ms(struct chooser *c, int code, int32_t attempts, bool elsewhere) {
    if (elsewhere && !is_flow_control(code)) return 0;
    uint64_t pause_ms = BACK_OFF_FIRST_MS;
    for (int32_t i = 1; i < attempts && pause_ms < BACK_OFF_MAX_MS; i++) pause_ms *= 2;
    pause_ms = MIN(pause_ms, BACK_OFF_MAX_MS);
    return pause_ms - chooser_draw(c) % (pause_ms / 4);
}
