/* run.h: what producing and consuming share: the topic's queues, a number of clients that each hold
 * a connection to every broker and send it heartbeats, the clock, and the tally.
 * Thread: run_open, run_execute and run_close on the main thread; the rest on the client's loop. */
#ifndef CROCKET_MQBENCH_RUN_H
#define CROCKET_MQBENCH_RUN_H

#include "client/route.h"
#include "options.h"
#include "tally.h"

enum { NS_PER_MS = 1000 * 1000, NS_PER_S = 1000 * NS_PER_MS };

struct run {
    const struct options *options;
    struct protection protection;
    struct remoting *remoting;
    struct route route;
    struct route_queue *queues; /* At least one. */
    size_t queue_count;
    int64_t subscription_version;
    uint64_t start_ns;
    struct tally tally;

    struct peer **peers; /* By client, then broker. NULL for a broker with none of `queues`. */
    size_t peer_count, greetings_left;
    struct timer heartbeat;
    crk_error greeting_failure;
    void (*begin)(void *context);
    void *context;
    uv_sem_t finished;
};

/* Looks the topic up. `run` is zeroed beforehand, and needs run_close even after a failure. */
int run_open(struct run *run, const struct options *options, crk_error *err);
void run_close(struct run *run);

/* Connects, starts the clock, calls `begin` on the loop, and waits for run_finish. */
int run_execute(struct run *run, void (*begin)(void *context), void *context, crk_error *err);
void run_finish(struct run *run, uint64_t now_ns); /* Once no request of the load is unanswered. */

/* As peer_call, from one of the clients to the queue's broker, with Java's header and --timeout. */
void run_call(const struct run *run, size_t client, const struct route_queue *queue,
              struct frame_writer *w, int32_t code, reply_callback *done, void *context);
/* Whether a request that would begin at this time is past --seconds, or follows an interrupt. */
bool run_is_over(const struct run *run, uint64_t at_ns);
void run_interrupt(void); /* Any thread, or a signal handler. */

int produce(struct run *run, crk_error *err);
int consume(struct run *run, crk_error *err);

#endif
