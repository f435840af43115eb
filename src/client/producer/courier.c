#include "client/producer/courier.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/producer/choice.h"
#include "client/producer/target.h"
#include "client/producer/unwritten.h"

struct courier {
    struct loop *loop;
    struct remoting *remoting;
    struct routes *routes;
    const crk_options *options;
    struct outbox *outbox;
    struct tracer *tracer;

    struct table targets; /* By topic. */
    struct chooser chooser;
    struct unwritten unwritten;
    struct list pausing;        /* Sends between two attempts, by `parked`. */
    struct task_queue finished; /* In this turn. They are handed over together. */
    struct task hand_over;
    bool is_aborted;
};

static void attempt(struct outgoing *o);

static uint64_t now_ms(const struct courier *c) {
    return loop_now_ms(c->loop);
}

/* ---- The end of a send ---- */

static void hand_over(struct task *task) {
    struct courier *c = CONTAINER_OF(task, struct courier, hand_over);
    outbox_finish(c->outbox, &c->finished);
}

static void on_lane_free(struct task *task) {
    attempt(CONTAINER_OF(task, struct outgoing, task));
}

static void release_lane(struct outgoing *o, bool succeeded) {
    struct outgoing *next = lane_leave(o->target, o, succeeded, now_ms(o->courier));
    if (next == NULL) return;
    next->task.run = on_lane_free; /* Not at once, or a lane that fails would fill the stack. */
    loop_defer(o->courier->loop, &next->task);
}

static void finish(struct outgoing *o) {
    struct courier *c = o->courier;
    release_lane(o, o->stored.queue != NULL);
    if (o->mode == SEND_BLOCKING) {
        uv_sem_post(o->finished);
        return;
    }
    if (c->finished.first == NULL) loop_defer(c->loop, &c->hand_over);
    task_queue_push(&c->finished, &o->task);
}

/* If an earlier attempt stored the message, though not safely, that remains the outcome. */
static void give_up(struct outgoing *o, const crk_error *cause) {
    crk_error err = *cause;
    if (o->courier->is_aborted)
        error_set(&err, CRK_ECLOSED, "the producer was closed before it had an answer");
    if (o->attempts > 1) error_wrap(&err, "attempt %d", o->attempts);
    error_wrap(&err, "cannot send to %s", o->user_topic);
    outgoing_set_failure(o, &err);
    finish(o);
}

static void run_out_of_time(struct outgoing *o, const char *waiting_for) {
    crk_error err;
    error_set(&err, CRK_ETIMEOUT, "%" PRIu64 " ms passed while it waited for %s", o->timeout_ms,
              waiting_for);
    give_up(o, o->failure != NULL ? o->failure : &err);
}

/* ---- Waiting ---- */

static void park(struct outgoing *o, struct list *list, uint64_t delay_ms,
                 void (*fire)(struct timer *)) {
    list_append(list, &o->parked);
    o->timer.fire = fire;
    timer_start(&o->timer, o->courier->loop, delay_ms);
}

static struct outgoing *unpark(struct list *link) {
    struct outgoing *o = CONTAINER_OF(link, struct outgoing, parked);
    list_remove(link);
    timer_stop(&o->timer);
    return o;
}

static void on_pause_over(struct timer *timer) {
    attempt(unpark(&CONTAINER_OF(timer, struct outgoing, timer)->parked));
}

static void on_route_late(struct timer *timer) {
    run_out_of_time(unpark(&CONTAINER_OF(timer, struct outgoing, timer)->parked), "a NameServer");
}

static void on_route(struct route_wait *wait, const struct topic_route *route,
                     const crk_error *err) {
    struct target *t = CONTAINER_OF(wait, struct target, wait);
    t->is_asking = false;
    /* A send that parks again goes to the end, and so is not among these. */
    for (const struct list *last = t->waiting.previous; last != &t->waiting;) {
        if (t->waiting.next == last) last = &t->waiting;
        struct outgoing *o = unpark(t->waiting.next);
        if (route != NULL)
            attempt(o);
        else
            give_up(o, err);
    }
}

static void await_route(struct outgoing *o, uint64_t left_ms) {
    struct target *t = o->target;
    park(o, &t->waiting, left_ms, on_route_late);
    if (t->is_asking) return;
    t->is_asking = true;
    t->wait.done = on_route;
    routes_refresh(o->courier->routes, o->header.topic, &t->wait);
}

/* ---- Attempts ---- */

static bool has_attempts_left(const struct outgoing *o) {
    return o->attempts <= o->courier->options->send_retries;
}

static bool can_go_elsewhere(const struct outgoing *o) {
    if (o->placement != PLACE_ANYWHERE || o->tried.queue == NULL) return false;
    const struct topic_route *route = routes_find(o->courier->routes, o->header.topic);
    return route != NULL && route_has_other_broker(route, o->tried.queue->broker->name);
}

static void retry_or_give_up(struct outgoing *o, const crk_error *err) {
    struct courier *c = o->courier;
    if (c->is_aborted || !retry_may_help(err->code)) {
        give_up(o, err);
        return;
    }
    if (retry_needs_fresh_route(err->code)) routes_refresh(c->routes, o->header.topic, NULL);
    uint64_t pause_ms = retry_pause_ms(&c->chooser, err->code, o->attempts, can_go_elsewhere(o));
    if (!has_attempts_left(o) || now_ms(c) + pause_ms >= o->deadline_ms) {
        give_up(o, err);
        return;
    }
    outgoing_set_failure(o, err);
    park(o, &c->pausing, pause_ms, on_pause_over);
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
        .cost_ms = (int64_t)(now_ms(o->courier) - o->attempt_ms),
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
    if (reply == NULL && err.code == CRK_ELIMIT) err.code = CRK_EBUSY; /* Too many calls at once. */
    const char *broker = o->tried.queue->broker->name;
    chooser_observe(&c->chooser, broker, now_ms(c) - o->attempt_ms,
                    !is_stored && retry_may_help(err.code), now_ms(c));
    if (!is_stored) {
        error_wrap(&err, "broker %s", broker);
        retry_or_give_up(o, &err);
        return;
    }
    if (c->tracer != NULL) trace(o, reply);
    if (wants_safer_copy(o))
        attempt(o);
    else
        finish(o);
}

static const struct route_queue *choose(struct outgoing *o, const struct topic_route *route) {
    struct courier *c = o->courier;
    const struct route_queue *before = o->tried.queue;
    if (route->writable_count == 0) return NULL;
    if (o->placement == PLACE_ANYWHERE)
        return choose_any(&c->chooser, route, &o->target->turn,
                          before != NULL ? before->broker->name : NULL, now_ms(c));
    return before != NULL ? choose_again(route, before) : choose_by_hash(route, o->order_hash);
}

static int fail_without_queue(const struct outgoing *o, crk_error *err) {
    const struct route_queue *own = o->placement != PLACE_ANYWHERE ? o->tried.queue : NULL;
    if (own == NULL)
        return crk_fail(err, CRK_ENOROUTE, "no running master has a queue that can be written");
    return crk_fail(err, CRK_ENOROUTE, "its queue, %d of broker %s, cannot be written now", own->id,
                    own->broker->name);
}

static int call_broker(struct outgoing *o, uint64_t left_ms, crk_error *err) {
    struct courier *c = o->courier;
    struct call_field fields[SEND_FIELD_COUNT];
    send_fill_fields(fields, &o->header, o->tried.queue);
    struct call call = {
        .code = o->code, .timeout_ms = left_ms, CALL_FIELDS(fields), .body = o->body};
    if (c->options->attempt_timeout_ms > 0 && has_attempts_left(o))
        call.timeout_ms = MIN(left_ms, (uint64_t)c->options->attempt_timeout_ms);
    o->attempt_ms = now_ms(c);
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
        release_lane(o, true);
        unwritten_add(&o->courier->unwritten, o);
    }
}

static void attempt(struct outgoing *o) {
    struct courier *c = o->courier;
    uint64_t now = now_ms(c);
    if (c->is_aborted || now >= o->deadline_ms) {
        run_out_of_time(o, "earlier sends");
        return;
    }
    const struct topic_route *route = routes_find(c->routes, o->header.topic);
    if (route != NULL)
        dispatch(o, route, o->deadline_ms - now);
    else
        await_route(o, o->deadline_ms - now);
}

static void begin(struct task *task) {
    struct outgoing *o = CONTAINER_OF(task, struct outgoing, task);
    struct courier *c = o->courier;
    o->deadline_ms = now_ms(c) + o->timeout_ms;
    o->target = table_get(&c->targets, o->header.topic);
    if (o->target == NULL && c->targets.count >= ROUTES_TOPICS_MAX) {
        crk_error err;
        error_set(&err, CRK_EINVAL, "a producer can use at most %d topics", ROUTES_TOPICS_MAX);
        give_up(o, &err);
        return;
    }
    if (o->target == NULL) {
        o->target =
            target_new(chooser_draw(&c->chooser)); /* Producers begin at different queues. */
        table_put(&c->targets, o->header.topic, o->target);
    }
    if (lane_enter(o->target, o)) attempt(o);
}

/* ---- From other threads ---- */

struct courier *courier_create(struct session *session, const crk_options *options,
                               struct outbox *outbox, struct tracer *tracer) {
    struct courier *c = mem_alloc(sizeof *c);
    *c = (struct courier){
        .loop = session_loop(session),
        .remoting = session_remoting(session),
        .routes = session_routes(session),
        .options = options,
        .outbox = outbox,
        .tracer = tracer,
        .chooser = {.at_random = options->queue_selector == SELECT_RANDOM,
                    .avoids_faults = options->avoid_faults,
                    .seed = table_hash(session_client_id(session))},
        .unwritten = {.remoting = session_remoting(session), .release = finish},
        .hand_over.run = hand_over,
    };
    list_init(&c->pausing);
    return c;
}

void courier_post(struct courier *c, struct outgoing *o) {
    o->courier = c;
    o->task.run = begin;
    loop_post(c->loop, &o->task);
}

static void abort_sends(void *context) {
    struct courier *c = context;
    c->is_aborted = true;
    LIST_FOR_EACH (link, &c->pausing) attempt(unpark(link));
    TABLE_FOR_EACH (entry, &c->targets) {
        struct target *t = entry->value;
        LIST_FOR_EACH (link, &t->waiting) attempt(unpark(link));
    }
    unwritten_release_all(&c->unwritten);
}

void courier_abort(struct courier *c) {
    loop_call(c->loop, abort_sends, c);
}

void courier_free(struct courier *c) {
    table_free(&c->targets, target_free);
    chooser_free(&c->chooser);
    free(c);
}
