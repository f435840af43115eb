/* timers.h: releases each message of the timer queue at its time, and carries those that are still
 * pending forward when their segment is about to be deleted. See docs/timers.md.
 * Thread: the one that made the loops, unless a function says otherwise. */
#ifndef CROCKET_BROKER_TIMERS_TIMERS_H
#define CROCKET_BROKER_TIMERS_TIMERS_H

#include "broker/relay/relay.h"

struct broker_config;
struct expiry;
struct timers;

/* Adds its holder to `expiry`. */
struct timers *timers_create(const struct broker_config *config, const struct relay_needs *needs,
                             struct expiry *expiry);
int timers_start(struct timers *timers,
                 crk_error *err);        /* Loads all of its state from the store. */
void timers_stop(struct timers *timers); /* Harmless if it has not started. */
void timers_free(struct timers *timers);
void timers_progress(struct timers *timers); /* Any thread. For the store observer's `progress`. */

/* Adds the cursor that a store of Apache's starts from: a record is pending if its queue offset is
 * at least `queue_offset` (Q) or its slot at least `read_time_ms` (R), unless a later rolled copy
 * or a delete marker cancels it. With no cursor at all, every record is pending. */
void timers_add_imported_cursor(struct meta_batch *batch, int64_t read_time_ms,
                                int64_t queue_offset);

/* Progress in Apache's terms: every record below `queue_offset` (Q) whose slot is before
 * `read_time_ms` (R) is done with. */
struct timer_position {
    int64_t read_time_ms, queue_offset;
};

/* Any thread; never waits for the disk. False unless the service is delivering. */
bool timers_position(struct timers *timers, int64_t now_ms, struct timer_position *position);

struct timer_figures {
    int64_t waiting;    /* A recalled timer counts until its time. */
    int64_t unread;     /* Records that are not among those yet. */
    int64_t overdue_ms; /* Of the next timer. */
};

/* Any thread; never waits for the disk. Zeros unless the service is delivering. */
struct timer_figures timers_figures(struct timers *timers, int64_t now_ms);

/* Borrowed for the call. */
struct pending_timer {
    int64_t queue_offset, log_offset;
    uint32_t size;
    int64_t slot_ms, due_ms; /* TIMER_OUT_MS, and the exact time. */
    int64_t store_ms;
    struct slice real_topic;
};

typedef int timer_visitor(void *context, const struct pending_timer *timer, crk_error *err);

/* Visits each pending, uncancelled timer in queue order, until `visit` fails; never a marker. For a
 * service that is stopped or never started. Flushes the store, blocks, and takes bounded memory. */
int timers_walk_pending(struct timers *timers, timer_visitor *visit, void *context, crk_error *err);

/* False declines the timer, which ends the listing before it. */
typedef bool timer_lister(void *context, const struct record *record, int64_t due_ms);

/* The same for a running service, a batch at a time: from `*queue_offset` on, which it advances.
 * Any thread but a loop. Deliveries wait for the batch. */
int timers_list(struct timers *timers, int64_t *queue_offset, timer_lister *list, void *context,
                bool *done, crk_error *err);

#endif
