#include "client/producer/courier.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/producer/courier_internal.h"

/* ---- The end of a send ---- */

static void hand_over(struct task *task) {
    struct courier *c = CONTAINER_OF(task, struct courier, hand_over);
    outbox_finish(c->outbox, &c->finished);
}

static void on_lane_free(struct task *task) {
    courier_attempt(CONTAINER_OF(task, struct outgoing, task));
}

void courier_release_lane(struct outgoing *o, bool succeeded) {
    struct outgoing *next = lane_leave(o->target, o, succeeded, loop_now_ms(o->courier->loop));
    if (next == NULL) return;
    next->task.run = on_lane_free; /* Not at once, or a lane that fails would fill the stack. */
    loop_defer(o->courier->loop, &next->task);
}

void courier_finish(struct outgoing *o) {
    struct courier *c = o->courier;
    courier_release_lane(o, o->stored.queue != NULL);
    if (o->mode == SEND_BLOCKING) {
        uv_sem_post(o->finished);
        return;
    }
    if (c->finished.first == NULL) loop_defer(c->loop, &c->hand_over);
    task_queue_push(&c->finished, &o->task);
}

/* If an earlier attempt stored the message, though not safely, that remains the outcome. */
void courier_give_up(struct outgoing *o, const crk_error *cause) {
    crk_error err = *cause;
    if (o->courier->is_aborted)
        error_set(&err, CRK_ECLOSED, "the producer was closed before it had an answer");
    if (o->attempts > 1) error_wrap(&err, "attempt %d", o->attempts);
    error_wrap(&err, "cannot send to %s", o->user_topic);
    outgoing_set_failure(o, &err);
    courier_finish(o);
}

void courier_time_out(struct outgoing *o, const char *waiting_for) {
    crk_error err;
    error_set(&err, CRK_ETIMEOUT, "%" PRIu64 " ms passed while it waited for %s", o->timeout_ms,
              waiting_for);
    courier_give_up(o, o->failure != NULL ? o->failure : &err);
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
    courier_attempt(unpark(&CONTAINER_OF(timer, struct outgoing, timer)->parked));
}

void courier_pause(struct outgoing *o, uint64_t pause_ms) {
    park(o, &o->courier->pausing, pause_ms, on_pause_over);
}

static void on_route_late(struct timer *timer) {
    courier_time_out(unpark(&CONTAINER_OF(timer, struct outgoing, timer)->parked), "a NameServer");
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
            courier_attempt(o);
        else
            courier_give_up(o, err);
    }
}

void courier_await_route(struct outgoing *o, uint64_t left_ms) {
    struct target *t = o->target;
    park(o, &t->waiting, left_ms, on_route_late);
    if (t->is_asking) return;
    t->is_asking = true;
    t->wait.done = on_route;
    routes_refresh(o->courier->routes, o->header.topic, &t->wait);
}

/* ---- The courier itself ---- */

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
        .unwritten = {.remoting = session_remoting(session), .release = courier_finish},
        .hand_over.run = hand_over,
    };
    list_init(&c->pausing);
    return c;
}

static void begin(struct task *task) {
    struct outgoing *o = CONTAINER_OF(task, struct outgoing, task);
    struct courier *c = o->courier;
    o->deadline_ms = loop_now_ms(c->loop) + o->timeout_ms;
    o->target = table_get(&c->targets, o->header.topic);
    if (o->target == NULL && c->targets.count >= ROUTES_TOPICS_MAX) {
        crk_error err;
        error_set(&err, CRK_EINVAL, "a producer can use at most %d topics", ROUTES_TOPICS_MAX);
        courier_give_up(o, &err);
        return;
    }
    if (o->target == NULL) {
        o->target =
            target_new(chooser_draw(&c->chooser)); /* Producers begin at different queues. */
        table_put(&c->targets, o->header.topic, o->target);
    }
    if (lane_enter(o->target, o)) courier_attempt(o);
}

void courier_post(struct courier *c, struct outgoing *o) {
    o->courier = c;
    o->task.run = begin;
    loop_post(c->loop, &o->task);
}

static void abort_sends(void *context) {
    struct courier *c = context;
    c->is_aborted = true;
    LIST_FOR_EACH (link, &c->pausing) courier_attempt(unpark(link));
    TABLE_FOR_EACH (entry, &c->targets) {
        struct target *t = entry->value;
        LIST_FOR_EACH (link, &t->waiting) courier_attempt(unpark(link));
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
