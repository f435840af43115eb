/* consumer.h: what the three kinds of consumer share: subscriptions, membership of the group and,
 * for the kinds that pull, the queues that this member holds (holding.h).
 * Thread: as each function and field says. "Locked" means with the consumer's `lock` held, which
 * nobody holds while calling a user's callback or waiting for the loop. */
#ifndef CROCKET_CLIENT_CONSUMER_CONSUMER_H
#define CROCKET_CLIENT_CONSUMER_CONSUMER_H

#include <pthread.h>

#include "client/consumer/subscription.h"
#include "common/base/table.h"
#include "common/net/request.h"
#include "crocket/crocket.h"

struct holding;
struct session;

enum consumer_type { CONSUMER_PUSH, CONSUMER_POLL, CONSUMER_POP };
enum consumer_phase { CONSUMER_OPEN, CONSUMER_STARTING, CONSUMER_RUNNING, CONSUMER_CLOSING };

/* What makes a kind of consumer. Any hook may be NULL. */
struct consumer_kind {
    enum consumer_type type; /* POP holds no queues. Push also reads the group's retry topic. */
    bool marks;              /* Commits what holding_mark says, rather than holding_position. */

    /* On the thread that starts it, before any queue is held. `stop` undoes it. */
    void (*start)(crk_consumer *c);
    /* On the thread that closes it, started or not, with the loop still running. Every holding is
     * dropped by then. Returns when the kind's threads have ended; the last commit follows. */
    void (*stop)(crk_consumer *c, uint64_t deadline_ms);
    /* Frees `state`, once the loop has ended. */
    void (*free)(crk_consumer *c);

    /* On the loop, not locked. Makes holdings exclusive: nothing is asked about the queue until
     * holding_acquired. The kind keeps trying until then, or until the holding is dropped. */
    void (*acquire)(struct holding *h);
    /* On the loop, not locked. The last call for a holding, acquired or not: it is dropped, its
     * pins are gone and its offset is committed. What is sent here precedes the next `acquire`. */
    void (*release)(struct holding *h);
    /* Locked, on any thread. Messages have arrived, or a holding that has some was resumed. */
    void (*ready)(struct holding *h);
    /* Locked, on the loop. `dropped` has just been set, and the waiting messages are gone. */
    void (*dropped)(struct holding *h);
    /* On the loop, not locked. A broker's request other than rebalance, reset and status. As a
     * request_handler; CRK_ENOTSUP for one that it does not know. */
    int (*request)(crk_consumer *c, struct request *request, crk_error *err);
};

struct crk_consumer {
    /* These never change once it is open. */
    const struct consumer_kind *kind;
    void *state; /* The kind's. */
    struct session *session;
    struct loop *loop;
    struct tracer *tracer; /* NULL without a trace. */
    crk_options *options;  /* Its own copy. */
    char *group;           /* As brokers know it, with the namespace. */
    char *retry_topic;     /* Likewise. */
    bool broadcasting;

    pthread_mutex_t lock; /* Guards what follows. The kind may use it for its own state too. */
    enum consumer_phase phase;
    struct table subscriptions; /* Of struct subscription, by its topic. */
    struct list holdings;       /* Dropped ones too, until released. Changed only on the loop. */
    bool paused;                /* What a new holding starts as. */

    struct base *base; /* Private: see base.h. */
};

/* Users' threads. Checks the arguments and makes the session. The caller then sets `state`, and
 * may replace `kind` until the start. `kind` is borrowed. */
int consumer_open(const struct consumer_kind *kind, const char *name_servers, const char *group,
                  const crk_options *options, crk_consumer **out, crk_error *err);
/* Any thread, not locked. CRK_EINVAL unless `c` is a consumer of that type that has started. */
int consumer_check(crk_consumer *c, enum consumer_type type, crk_error *err);
/* Any thread, not locked. Copies of the subscriptions, in an array, for subscriptions_free. */
struct subscription **consumer_subscriptions(crk_consumer *c, size_t *count);
/* Locked. The holding of that queue that is not dropped, or NULL. */
struct holding *consumer_find(crk_consumer *c, const crk_queue *queue);

/* The rest blocks, on users' threads, not locked. */

/* Holds these queues and no others from now on, before or after the start; if it has started,
 * their holdings exist on return. CRK_EINVAL if it has subscriptions. */
int consumer_assign(crk_consumer *c, const crk_queue *const *queues, size_t count, crk_error *err);
/* Stores every holding's offset, and fails if any could not be stored. Without this call, they
 * are stored every few seconds, when a queue is given up, and at the close. */
int consumer_commit(crk_consumer *c, crk_error *err);
/* Drops the queue's holding for a new one, which exists on return and begins at `offset`; that may
 * be CRK_OFFSET_FIRST or CRK_OFFSET_END. It has no mark yet. CRK_EINVAL if the queue is not held,
 * or the offset is outside it. */
int consumer_seek(crk_consumer *c, const crk_queue *queue, int64_t offset, crk_error *err);
int consumer_seek_time(crk_consumer *c, const crk_queue *queue, int64_t time_ms, crk_error *err);

#endif
