/* base.h: the inside of consumer.h and holding.h, which the kinds do not see.
 * Thread: the loop, not locked, unless a comment says otherwise. The loop alone changes the
 * subscriptions, the set of holdings and `dropped`, so it reads them without the lock. */
#ifndef CROCKET_CLIENT_CONSUMER_BASE_H
#define CROCKET_CLIENT_CONSUMER_BASE_H

#include "client/consumer/holding.h"
#include "client/consumer/offset_file.h"
#include "client/consumer/window.h"
#include "client/core/options.h"
#include "client/core/queue.h"
#include "client/core/session.h"

enum { OFFSET_UNKNOWN = -1 };

struct base {
    crk_consumer *consumer;
    struct offset_file *file; /* A broadcaster's, from its start. */
    int64_t start_time_ms;    /* For CONSUME_FROM_TIMESTAMP. */
    pthread_mutex_t control;  /* One start, or change of what is read, at a time. Before `lock`. */

    /* Locked. */
    struct table newest;    /* Each queue's latest struct reader. */
    size_t errands;         /* Questions under way about members and start offsets. */
    pthread_cond_t settled; /* Signalled when the errands, or the holdings, are all gone. */

    bool running;         /* From the start to the beginning of the close. */
    bool releases_wait;   /* For the kind's `stop`. */
    crk_queues *assigned; /* NULL unless it was given its queues. */
    int64_t version;      /* The latest subscription's. */
    struct timer commit_timer, rebalance_timer;
    size_t round_pending; /* Lists of members that are awaited. */
    bool round_again, round_failed, round_silent;
    unsigned failed_rounds; /* In a row. */
    unsigned silent_rounds; /* Those in which a broker gave no answer, since a route changed. */
    crk_error close_failure;
};

enum reader_stage {
    READER_QUEUED,    /* Behind the queue's previous holding. */
    READER_ACQUIRING, /* The kind is at work. */
    READER_LOCATING,
    READER_PULLING,
    READER_DRAINING, /* Dropped. */
    READER_COMMITTING,
    READER_RELEASED,
};

/* All of a holding. */
struct reader {
    struct holding holding;
    struct crk_queue queue;
    char *topic; /* As brokers know it. */
    atomic_size_t references;

    /* Locked. */
    struct window window;
    int64_t next_offset; /* To pull from. Only the loop changes it. */
    int64_t mark, last_pull_ms;
    size_t pins;
    bool throttled; /* No pull is under way or due, until there is room. */
    bool nudged;    /* `nudge` is posted. */
    struct task nudge;

    enum reader_stage stage;
    struct reader *previous, *next; /* Unreleased holdings of the same queue. */
    int64_t moved_to;               /* Once dropped: what to commit in place of its own offset. */
    int64_t stored;                 /* What the master is known to have. */
    bool uncommitted;               /* Abandoned, or never read. */
    bool impatient;                 /* Pins no longer delay the release. */
    struct timer timer;
    unsigned failures; /* In a row. */
    struct pull *pull; /* The one whose reply counts. */
    int64_t suggested_id, shunned_id;
    uint64_t shunned_until_ms, dropped_ms;
    int32_t question; /* While locating: the request under way, and who got it. */
    bool asked_master;
    bool wanted; /* Only within a rebalance. */
};

static inline struct reader *reader_of(const struct holding *h) {
    return CONTAINER_OF(h, struct reader, holding);
}

static inline struct reader *reader_at(struct list *link) {
    return CONTAINER_OF(link, struct reader, holding.link);
}

/* ---- holding.c. Locked, on any thread. ---- */

bool reader_is_full(const struct reader *r);
void reader_set_paused(struct reader *r, bool paused);

/* ---- reader.c: a holding's life ---- */

/* Holds the queue unless it does already, from `offset` or else from the group's. */
struct reader *reader_hold(crk_consumer *c, const struct message_queue *name, int64_t offset);
struct reader *reader_find(crk_consumer *c, const struct message_queue *name); /* Not dropped. */
void reader_drop(struct reader *r);
/* Drops it for a new holding that begins at `offset`. With `commits`, so does the group. */
void reader_move(struct reader *r, int64_t offset, bool commits);
void reader_advance(struct reader *r); /* Does whatever it was waiting to do, if it now can. */
/* Calls `retry` after a pause that grows with each failure. */
void reader_fail(struct reader *r, const char *doing, const crk_error *err,
                 void (*retry)(struct timer *timer));
/* Its broker in the latest route. CRK_ENOROUTE if that has none, or none of its members. */
int reader_broker(const struct reader *r, const struct route_broker **broker, crk_error *err);
/* Asks the master, or without one a slave, about its queue. `extra` may be NULL. */
int reader_ask(struct reader *r, int32_t code, const struct call_field *extra, bool *asked_master,
               reply_callback *done, void *context, crk_error *err);

/* ---- locate.c and fetch.c ---- */

void locate_begin(struct reader *r);
void fetch_next(struct reader *r); /* Replaces any pull under way. */
void fetch_follow_route(struct reader *r);

/* ---- commit.c ---- */

void commits_begin(crk_consumer *c);
void commit_if_changed(struct reader *r);
void commit_changed(crk_consumer *c);
/* Calls `done`, perhaps at once, whatever the outcome. */
void commit_last(struct reader *r, void (*done)(struct reader *r));

/* ---- rebalance.c ---- */

void rebalance_init(struct base *b);
void rebalance_now(crk_consumer *c);
void rebalance_forget_unused(crk_consumer *c, struct slice topic);

/* ---- membership.c ---- */

struct session_role membership_role(crk_consumer *c);
void errand_begin(crk_consumer *c);
void errand_end(crk_consumer *c);

/* ---- consumer.c and topics.c. Blocking. ---- */

/* Waits, for a while, until it is known which queues are held and where each begins. */
void consumer_await_errands(crk_consumer *c);

/* Fetches the route, and has a broker check an SQL92 expression. The topic need not exist. */
int topics_check(crk_consumer *c, const struct subscription *s, crk_error *err);
void topics_add_retry(crk_consumer *c);

#endif
