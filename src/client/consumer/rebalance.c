/* Which queues to hold. A round asks, for each topic, one of its brokers for the group's members.
 * Where that fails, the topic's holdings stay as they are, and another round follows soon. */
#include <stdlib.h>

#include "client/consumer/base.h"
#include "client/consumer/share.h"
#include "common/base/log.h"

enum { PERIOD_MS = 20000, RETRY_FIRST_MS = 100, RETRY_DOUBLINGS_MAX = 8, QUIET_ROUNDS = 3 };

struct inquiry {
    crk_consumer *consumer;
    char *topic, *address;
};

static bool is_subscribed(const crk_consumer *c, struct slice topic) {
    return table_get(&c->subscriptions, topic) != NULL;
}

static void want(crk_consumer *c, const struct message_queue *name) {
    reader_hold(c, name, OFFSET_UNKNOWN)->wanted = true;
}

/* Of one topic, or of all for SLICE_NONE. */
static void drop_unwanted(crk_consumer *c, struct slice topic) {
    LIST_FOR_EACH (link, &c->holdings) {
        struct reader *r = reader_at(link);
        if (topic.data != NULL && !slice_equal(topic, r->holding.name.topic)) continue;
        if (!r->wanted) reader_drop(r);
        r->wanted = false;
    }
}

static void take_share(crk_consumer *c, const struct topic_route *route, struct seat seat) {
    enum allocate_strategy strategy = (enum allocate_strategy)c->options->allocate_strategy;
    for (size_t i = 0; i < route->readable_count; i++) {
        const struct route_queue *q = &route->readable[i];
        if (share_has_queue(strategy, seat, i, route->readable_count))
            want(c, &(struct message_queue){route->topic, slice_text(q->broker->name), q->id});
    }
    drop_unwanted(c, route->topic);
}

static void take_assigned(crk_consumer *c, const crk_queues *queues) {
    for (size_t i = 0; i < queues->count; i++) {
        const crk_queue *q = &queues->items[i];
        want(c, &(struct message_queue){slice_text(q->topic), slice_text(q->broker), q->id});
    }
    drop_unwanted(c, SLICE_NONE);
}

static void end_step(crk_consumer *c) {
    struct base *b = c->base;
    if (--b->round_pending == 0 && b->running) {
        uint64_t pause_ms = (uint64_t)RETRY_FIRST_MS
                            << MIN(b->failed_rounds, (unsigned)RETRY_DOUBLINGS_MAX);
        b->failed_rounds = b->round_failed ? b->failed_rounds + 1 : 0;
        b->silent_rounds += b->round_silent;
        timer_start(&b->rebalance_timer, c->loop,
                    b->round_failed ? MIN(pause_ms, (uint64_t)PERIOD_MS) : PERIOD_MS);
        if (b->round_again) rebalance_now(c);
    }
    errand_end(c);
}

static void begin_step(crk_consumer *c) {
    c->base->round_pending++;
    errand_begin(c);
}

static void fail_topic(crk_consumer *c, struct slice topic, const char *cause) {
    c->base->round_failed = true;
    routes_refresh(session_routes(c->session), topic, NULL);
    /* The retry topic appears only some time after a broker has heard of the group. */
    if (c->base->failed_rounds >= QUIET_ROUNDS && !slice_is(topic, c->retry_topic))
        log_limited(LOG_LEVEL_WARN, "group %s cannot share out the queues of %.*s: %s", c->group,
                    SLICE_ARG(topic), cause);
}

static void read_members(const struct inquiry *q, const struct frame *reply, const crk_error *err) {
    crk_consumer *c = q->consumer;
    struct slice topic = slice_text(q->topic);
    const struct topic_route *route = routes_lookup(session_routes(c->session), topic);
    if (!c->base->running || !is_subscribed(c, topic) || route == NULL) return;
    crk_error refusal;
    struct seat seat;
    if (reply == NULL) {
        c->base->round_silent = true;
        fail_topic(c, topic, err->message);
    } else if (call_check(reply, &refusal) != CRK_OK ||
               share_find_seat(reply->body, session_client_id(c->session), &seat, &refusal) !=
                   CRK_OK) {
        session_heartbeat_to(c->session, q->address);
        fail_topic(c, topic, refusal.message);
    } else {
        take_share(c, route, seat);
    }
}

static void on_members(void *context, const struct frame *reply, const crk_error *err) {
    struct inquiry *q = context;
    read_members(q, reply, err);
    end_step(q->consumer);
    free(q->topic);
    free(q->address);
    free(q);
}

/* Members ask the same broker, and so agree, until it fails them; then each server has a turn. */
static const char *choose_address(const struct topic_route *route, unsigned failures) {
    const struct route_broker *broker = &route->route.brokers[failures % route->route.broker_count];
    if (broker->member_count == 0) return route->readable[0].address;
    return broker->members[failures / route->route.broker_count % broker->member_count].address;
}

static void ask_members(crk_consumer *c, const struct topic_route *route) {
    struct inquiry *q = mem_alloc(sizeof *q);
    *q = (struct inquiry){c, slice_dup(route->topic),
                          mem_strdup(choose_address(route, c->base->silent_rounds))};
    struct call_field fields[] = {CALL_TEXT("consumerGroup", slice_text(c->group))};
    struct call call = {.code = REQ_GET_CONSUMER_LIST_BY_GROUP,
                        .timeout_ms = (uint64_t)c->options->request_timeout_ms,
                        CALL_FIELDS(fields)};
    begin_step(c);
    crk_error err;
    if (remoting_call(session_remoting(c->session), q->address, &call, on_members, q, &err) !=
        CRK_OK)
        on_members(q, NULL, &err);
}

static void rebalance_topic(crk_consumer *c, struct slice topic) {
    const struct topic_route *route = routes_lookup(session_routes(c->session), topic);
    if (route == NULL)
        fail_topic(c, topic, "it has no route");
    else if (c->broadcasting || route->readable_count == 0)
        take_share(c, route, (struct seat){0, 1});
    else
        ask_members(c, route);
}

void rebalance_now(crk_consumer *c) {
    struct base *b = c->base;
    if (!b->running || c->kind->type == CONSUMER_POP) return;
    if (b->assigned != NULL) {
        take_assigned(c, b->assigned);
        return;
    }
    LIST_FOR_EACH (link, &c->holdings)
        if (!is_subscribed(c, reader_at(link)->holding.name.topic)) reader_drop(reader_at(link));
    b->round_again = b->round_pending > 0;
    if (b->round_again) return;
    b->round_failed = b->round_silent = false;
    begin_step(c);
    TABLE_FOR_EACH (entry, &c->subscriptions) rebalance_topic(c, entry->key);
    end_step(c);
}

static void on_due(struct timer *timer) {
    rebalance_now(CONTAINER_OF(timer, struct base, rebalance_timer)->consumer);
}

void rebalance_init(struct base *b) {
    b->rebalance_timer.fire = on_due;
}

void rebalance_forget_unused(crk_consumer *c, struct slice topic) {
    if (!c->base->running || is_subscribed(c, topic)) return;
    LIST_FOR_EACH (link, &c->holdings)
        if (slice_equal(reader_at(link)->holding.name.topic, topic)) return;
    routes_forget(session_routes(c->session), topic);
}
