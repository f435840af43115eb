/* courier_attempt.c: one attempt at a send, and what follows from its outcome. */
#include "client/producer/courier_internal.h"

static bool has_attempts_left(const struct outgoing *o) {
    return o->attempts <= o->courier->options->send_retries;
}

static bool can_go_elsewhere(const struct outgoing *o) {
    if (o->placement != PLACE_ANYWHERE || o->tried.queue == NULL) return false;
    const struct topic_route *route = routes_lookup(o->courier->routes, o->header.topic);
    return route != NULL && route_has_other_broker(route, o->tried.queue->broker->name);
}

static void retry_or_give_up(struct outgoing *o, const crk_error *err) {
    struct courier *c = o->courier;
    if (c->is_aborted || !retry_may_help(err->code)) {
        courier_give_up(o, err);
        return;
    }
    if (retry_needs_fresh_route(err->code)) routes_refresh(c->routes, o->header.topic, NULL);
    uint64_t pause_ms = retry_pause_ms(&c->chooser, err->code, o->attempts, can_go_elsewhere(o));
    if (!has_attempts_left(o) || loop_now_ms(c->loop) + pause_ms >= o->deadline_ms) {
        courier_give_up(o, err);
        return;
    }
    outgoing_set_failure(o, err);
    courier_pause(o, pause_ms);
}

static void trace(const struct outgoing *o, const struct frame *reply) {
    struct tracer *tracer = o->courier->tracer;
    struct slice offset_ids = frame_field(reply, "msgId");
    struct trace_send send = {
        .group = o->header.group,
        .topic = o->header.topic,
        .properties = o->header.properties,
        .offset_id = offset_ids,
        .body_size = o->plain_size,
        .broker_address = o->tried.queue->address,
        .cost_ms = (int64_t)(loop_now_ms(o->courier->loop) - o->attempt_ms),
    };
    if (!o->header.is_batch) {
        trace_sent(tracer, &send, reply);
        return;
    }
    struct batch_entry entry;
    crk_error err;
    for (struct slice rest = o->body;
         rest.size > 0 && batch_entry_decode(&rest, &entry, &err) == CRK_OK;) {
        send.properties = entry.properties;
        if (!slice_split(&offset_ids, ',', &send.offset_id)) send.offset_id = SLICE_NONE;
        send.body_size = entry.body.size;
        trace_sent(tracer, &send, reply);
    }
}

/* A second copy of a transaction's message would be one that nobody gives a verdict on. */
static bool wants_safer_copy(const struct outgoing *o) {
    return o->durability != CRK_SEND_OK && o->courier->options->retry_when_not_durable &&
           (o->header.sys_flag & SYS_FLAG_PREPARED) == 0 && has_attempts_left(o) &&
           can_go_elsewhere(o);
}

static void on_reply(void *context, const struct frame *reply, const crk_error *failure) {
    struct outgoing *o = context;
    struct courier *c = o->courier;
    crk_error err;
    if (reply == NULL) err = *failure;
    bool is_stored = reply != NULL && outgoing_read_reply(o, reply, &err) == CRK_OK;
    const char *broker = o->tried.queue->broker->name;
    chooser_observe(&c->chooser, broker, loop_now_ms(c->loop) - o->attempt_ms,
                    !is_stored && retry_may_help(err.code), loop_now_ms(c->loop));
    if (!is_stored) {
        error_wrap(&err, "broker %s", broker);
        retry_or_give_up(o, &err);
        return;
    }
    if (c->tracer != NULL) trace(o, reply);
    if (wants_safer_copy(o))
        courier_attempt(o);
    else
        courier_finish(o);
}

static const struct route_queue *choose(struct outgoing *o, const struct topic_route *route) {
    struct courier *c = o->courier;
    const struct route_queue *before = o->tried.queue;
    if (route->writable_count == 0) return NULL;
    if (o->placement == PLACE_ANYWHERE)
        return choose_any(&c->chooser, route, &o->target->turn,
                          before != NULL ? before->broker->name : NULL, loop_now_ms(c->loop));
    return before != NULL ? choose_again(route, before) : choose_by_hash(route, o->order_hash);
}

static int fail_without_queue(const struct outgoing *o, crk_error *err) {
    const struct route_queue *own = o->placement != PLACE_ANYWHERE ? o->tried.queue : NULL;
    if (own == NULL && o->placement != PLACE_ANYWHERE)
        return crk_fail(err, CRK_ENOROUTE, "no running master can write the queue of its key");
    if (own == NULL)
        return crk_fail(err, CRK_ENOROUTE, "no running master has a queue that can be written");
    return crk_fail(err, CRK_ENOROUTE, "its queue, %d of broker %s, cannot be written now", own->id,
                    own->broker->name);
}

static int call_broker(struct outgoing *o, uint64_t left_ms, crk_error *err) {
    struct courier *c = o->courier;
    struct call_field fields[SEND_FIELD_COUNT];
    send_fill_fields(fields, &o->header, o->tried.queue);
    struct call call = {.code = o->code,
                        .binary = true,
                        .timeout_ms = left_ms,
                        CALL_FIELDS(fields),
                        .body = o->body};
    if (c->options->attempt_timeout_ms > 0 && has_attempts_left(o))
        call.timeout_ms = MIN(left_ms, (uint64_t)c->options->attempt_timeout_ms);
    o->attempt_ms = loop_now_ms(c->loop);
    reply_callback *done = o->mode == SEND_ONEWAY ? NULL : on_reply;
    return remoting_call(c->remoting, o->tried.queue->address, &call, done, o, err);
}

static void dispatch(struct outgoing *o, const struct topic_route *route, uint64_t left_ms) {
    crk_error err;
    const struct route_queue *queue = choose(o, route);
    if (queue != NULL) place_set(&o->tried, route, queue);
    o->attempts++;
    int status = queue != NULL ? call_broker(o, left_ms, &err) : fail_without_queue(o, &err);
    if (status != CRK_OK) {
        retry_or_give_up(o, &err);
    } else if (o->mode == SEND_ONEWAY) {
        outgoing_set_failure(o, NULL);
        courier_release_lane(o, true);
        unwritten_add(&o->courier->unwritten, o);
    }
}

void courier_attempt(struct outgoing *o) {
    struct courier *c = o->courier;
    uint64_t now = loop_now_ms(c->loop);
    if (c->is_aborted || now >= o->deadline_ms) {
        courier_time_out(o, "earlier sends");
        return;
    }
    const struct topic_route *route = routes_lookup(c->routes, o->header.topic);
    if (route != NULL)
        dispatch(o, route, o->deadline_ms - now);
    else
        courier_await_route(o, o->deadline_ms - now);
}
