/* courier_internal.h: what the courier's two files share. Each function takes over the send, except
 * courier_release_lane. Thread: the loop. */
#ifndef CROCKET_CLIENT_PRODUCER_COURIER_INTERNAL_H
#define CROCKET_CLIENT_PRODUCER_COURIER_INTERNAL_H

#include "client/producer/choice.h"
#include "client/producer/courier.h"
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

void courier_attempt(struct outgoing *o);
/* Both lead to another attempt, if the wait ends well. */
void courier_pause(struct outgoing *o, uint64_t pause_ms);
void courier_await_route(struct outgoing *o, uint64_t left_ms);

void courier_release_lane(struct outgoing *o, bool succeeded);
void courier_finish(struct outgoing *o);
void courier_give_up(struct outgoing *o, const crk_error *cause);
/* The cause is the last attempt's, if there was one. */
void courier_time_out(struct outgoing *o, const char *waiting_for);

#endif
