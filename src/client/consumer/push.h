/* push.h: the parts of a push consumer. Threads of a pool take jobs from the holdings and run the
 * user's callback on them; a job that fails goes to the loop, to be sent back or run again.
 * Thread: as each function and field says. "Locked" is as in consumer.h. */
#ifndef CROCKET_CLIENT_CONSUMER_PUSH_H
#define CROCKET_CLIENT_CONSUMER_PUSH_H

#include "client/call.h"
#include "client/consumer/holding.h"
#include "client/core/message.h"
#include "client/core/options.h"

struct push {
    /* These never change once it is open. */
    crk_consumer *consumer;
    const crk_options *options;
    crk_consume_fn *consume;
    void *context;
    struct pool *pool;

    /* Locked. */
    struct list ready;   /* Holdings that may have messages to take, by `kind_link`. */
    struct list due;     /* Jobs that wait for a thread: retries, and brokers' direct requests. */
    struct list pausing; /* Jobs that wait for their time. */
    size_t direct_count;
    int64_t started_ms; /* By the wall clock. */
};

struct tally {
    uint64_t since_ms, calls, busy_ns, consumed, failed;
};

/* A holding's `state`. Locked. It ends with the release, so jobs leave a dropped holding's alone.
 */
struct lane {
    bool busy;               /* Orderly: a job of this queue exists. */
    uint64_t lease_end_ms;   /* Orderly: until when the queue is surely ours. */
    struct lease *lease;     /* The loop's. */
    uint64_t last_call_ms;   /* When a callback last returned; 0 for never. */
    struct tally old, young; /* Between them, the last minute or two. */
};

/* The messages of one callback. It pins its holding, and belongs to one thread or list at a time.
 */
struct job {
    struct push *push;
    struct holding *holding;  /* NULL for a broker's direct request, */
    struct reply_to reply_to; /* whose answer goes here. */
    struct list link;
    struct task task;
    struct timer pause;
    size_t awaited; /* Answers to send-backs. */
    size_t count;
    struct delivery deliveries[];
};

/* ---- push_jobs.c: which messages may be consumed next. Locked, except for the first two. ---- */

struct job *job_new(struct push *push, size_t capacity);
void job_free_messages(struct job *job); /* The tickets and the count stay. */

struct lane *lane_of(struct holding *h);
bool jobs_exist(const struct push *push); /* True may be out of date; false never is. */
bool jobs_offer(struct holding *h);       /* Lists it as ready, if it is. */
/* A job that is due, or `spare` filled with new messages, or NULL. */
struct job *jobs_take(struct push *push, struct job *spare, uint64_t now_ms);
void job_count(const struct job *job, crk_outcome outcome, uint64_t began_ns, uint64_t ended_ns);
void job_finish(struct job *job); /* Lets the commit move past its messages. */
/* Empties it, and lets go of its holding. True if that has thereby become ready. */
bool job_end(struct job *job);

/* ---- push_pool.c: the threads. ---- */

/* Not locked. After a failure, some threads may run: stop it all the same. */
int pool_open(struct push *push, crk_error *err);
void pool_start(struct pool *pool);  /* Any thread, once. Begins to watch for time-outs. */
void pool_notify(struct pool *pool); /* Locked. There are jobs. */
void pool_stop(struct pool *pool);   /* Not locked. Waits for the running callbacks. */
void pool_free(struct pool *pool);   /* Once the loop has ended. */

/* ---- push_retry.c: what becomes of failures. Locked. The first two take the job over. ---- */

void retry_failed(struct job *job);
void retry_postpone(struct job *job); /* It cannot run now; this costs it no attempt. */
void retry_forget(struct holding *h); /* On the loop. Ends the waiting jobs of a dropped holding. */

/* ---- push_lease.c: brokers' locks on queues. On the loop, not locked. ---- */

enum { LEASE_TRUST_MS = 30 * 1000 };

void push_lease_acquire(struct holding *h);
void push_lease_release(struct lease *lease); /* Takes NULL too. */

/* ---- push_requests.c: what brokers ask. ---- */

int push_answer(crk_consumer *c, struct request *request, crk_error *err); /* As the kind's hook. */
void push_answer_direct(const struct job *job, crk_outcome outcome, uint64_t spent_ms); /* Any. */

/* ---- push.c. On the loop, not locked. ---- */

/* As remoting_call, to the master of the holding's broker. */
int push_call_master(struct holding *h, const struct call *call, reply_callback *done,
                     void *context, crk_error *err);
void push_doubt_route(struct holding *h); /* After such a call has failed. */

#endif
