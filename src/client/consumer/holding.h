/* holding.h: one queue, for as long as this member reads it without a jump. The base pulls into it;
 * the kind takes messages out in order, and finishes them in any order. Unfinished messages hold
 * back the commit and, past the flow-control limits, the pulls. A rebalance, a reset, a seek or the
 * close drops the holding; where the queue is still ours, a new one follows its release.
 * Thread: any, with the consumer locked, unless a function says otherwise. */
#ifndef CROCKET_CLIENT_CONSUMER_HOLDING_H
#define CROCKET_CLIENT_CONSUMER_HOLDING_H

#include "client/consumer/consumer.h"
#include "common/protocol/message_queue.h"

struct holding {
    /* These never change. */
    crk_consumer *consumer;
    struct message_queue name; /* As brokers know it. Both slices are followed by a NUL. */
    const crk_queue *queue;    /* As users do. */

    struct list link; /* In the consumer's holdings. */
    bool dropped, paused;

    /* The kind's own, to use as it likes: a link that starts in no list, and NULL. */
    struct list kind_link;
    void *state;
};

/* A message that has been taken. Tickets rise by one with each message of a holding. */
struct delivery {
    crk_message *message; /* The taker's to free. */
    uint64_t ticket;
};

/* A holding lasts until `release` returns, or while it has references. Locked or not. */
void holding_ref(struct holding *h);
void holding_unref(struct holding *h);
/* A reference that also delays the last commit and the release of a dropped holding, for work
 * under way. The delay has no limit if the kind has `acquire`, and is otherwise HANDOVER_MS. */
enum { HANDOVER_MS = 2000 };
void holding_pin(struct holding *h);
void holding_unpin(struct holding *h);

size_t holding_waiting(const struct holding *h); /* How many can be taken: 0 while paused. */
size_t holding_take(struct holding *h, struct delivery *into, size_t count_max);
/* Once for each ticket taken. Also counts between the drop and the release. */
void holding_finish(struct holding *h, uint64_t ticket);
/* The first offset that is not finished, or -1 while the start is not known. It moves past
 * messages that the subscription filters out. */
int64_t holding_position(const struct holding *h);
void holding_mark(struct holding *h, int64_t offset); /* See `marks`. Ignores -1. */

struct holding_stats {
    int64_t offset_to_commit;          /* -1 for none. */
    int64_t first_offset, last_offset; /* Of the unfinished messages; 0 without any. */
    size_t count, bytes;               /* Likewise. */
    int64_t last_pull_ms;              /* By the wall clock. */
};

struct holding_stats holding_stats(const struct holding *h);

/* On the loop, not locked. Both are harmless on a dropped holding. */
void holding_acquired(struct holding *h);
/* For a lost lock: drops it without a commit. The queue is then acquired afresh. */
void holding_abandon(struct holding *h);

#endif
