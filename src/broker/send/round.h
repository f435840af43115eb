/* round.h: sends that are appended together, and their replies.
 * Thread: its outbox's loop. */
#ifndef CROCKET_BROKER_SEND_ROUND_H
#define CROCKET_BROKER_SEND_ROUND_H

#include "broker/commit_wait.h"
#include "broker/send/send.h"
#include "broker/topics/topics.h"
#include "store/append.h"

/* One request, whose records are the batch's items from `first` on. */
struct round_send {
    struct reply_to to;
    size_t first, count;
    size_t key_at, key_size; /* Its unique key, in `keys`. */
    size_t handle_size;      /* Of the recall handle that follows the key. */
    int32_t queue_id;
    enum message_type type;
    bool waits; /* For its records to be readable. */
    bool answered;
};

struct round {
    struct append_batch batch;
    struct round_send *sends;
    size_t count, capacity;
    struct buf keys;
    struct buf ids; /* Scratch for a reply. */
    struct host store_host;
    const struct broker_config *config;

    /* The outbox's: */
    struct outbox *outbox;
    struct list link;
    uint64_t deadline_ms;
    uint64_t readable_ns; /* When it began to wait for slaves. */
    struct commit_waiter waiter;
};

struct round *round_create(struct outbox *outbox, const struct broker_config *config);
void round_clear(struct round *round); /* Keeps its memory. */
void round_free(struct round *round);
size_t round_footprint(const struct round *round); /* The memory that it holds. */

/* Adds a send whose records are in the batch. The caller sets all but the texts and `answered`. */
void round_add(struct round *round, const struct round_send *send, struct slice unique_key,
               struct slice recall_handle);

/* After the append, answers the sends that failed or need not wait. Returns the log offset that the
 * others wait for, or 0. */
int64_t round_answer_appended(struct round *round, struct loop *loop);
/* Answers all that are left: as stored if `err` is NULL or CRK_ETIMEOUT, and else as refused. */
void round_answer_rest(struct round *round, struct loop *loop, const crk_error *err);
/* The same for sends that are readable: `err` is NULL, or why too few slaves hold them. */
void round_answer_copied(struct round *round, struct loop *loop, const crk_error *err);

/* The one line in the log for any send that is refused. `conn` is NULL if it has closed. */
void send_log_refusal(const struct conn *conn, struct slice topic, const crk_error *err);

#endif
