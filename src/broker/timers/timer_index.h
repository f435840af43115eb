/* timer_index.h: the timer queue in order of due time, as a merge of sorted runs. Only the newest
 * run is on the heap, so memory does not depend on when the timers are due. All of it is derived
 * from the queue. Calls may block. Thread: one at a time. */
#ifndef CROCKET_BROKER_TIMERS_TIMER_INDEX_H
#define CROCKET_BROKER_TIMERS_TIMER_INDEX_H

#include "broker/timers/timer_cursor.h"
#include "broker/timers/timer_record.h"
#include "broker/timers/timer_run.h"

struct timer_index;

/* Begins at the interval that holds the queue offset `floor`, and removes the files before it. */
struct timer_index *timer_index_create(struct store *store, struct queue *queue, const char *root,
                                       int64_t precision_ms, int64_t floor);
void timer_index_free(struct timer_index *index);

int64_t timer_index_end(const struct timer_index *index); /* The next queue offset to take in. */
/* How many have yet to go out, cancelled ones too. Peek first, which passes over covered ones. */
int64_t timer_index_waiting(const struct timer_index *index);
/* Takes in some more of the queue: an interval from its file if that is good, or else records. */
int timer_index_extend(struct timer_index *index, crk_error *err);

/* The earliest timer that is neither taken nor covered, or NULL. Valid until the index changes. */
const struct timer_entry *timer_index_peek(struct timer_index *index,
                                           const struct timer_cursor *cursor);
void timer_index_take(struct timer_index *index); /* The one that was just peeked at. */
/* Ends a batch: what was taken has gone out, or else is put back. */
void timer_index_settle(struct timer_index *index, bool gone_out);

int timer_index_is_cancelled(struct timer_index *index, const struct timer_record *timer,
                             bool *cancelled, crk_error *err);

/* Deletes the oldest runs while they lie below `floor`, or hold neither a pending timer nor a
 * canceller for a slot from `live_slot_ms` on. Returns the floor, raised past them. */
int64_t timer_index_trim(struct timer_index *index, int64_t floor, int64_t live_slot_ms);

#endif
