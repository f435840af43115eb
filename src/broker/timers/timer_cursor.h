/* timer_cursor.h: which records of the timer queue are done with. Timers go out in the order of
 * (due time, queue offset), so one step usually says it all: "of the records before this offset,
 * those up to this timer". One that arrives overdue, or after the clock was put back, lies beyond
 * that offset, so it stays pending until a further step covers it.
 * Does no I/O and reads no clock. Thread: any. A plain value; zeroed, everything is pending. */
#ifndef CROCKET_BROKER_TIMERS_TIMER_CURSOR_H
#define CROCKET_BROKER_TIMERS_TIMER_CURSOR_H

#include "store/meta.h"

/* Beyond this many the oldest is forgotten, which can repeat timers and loses none. */
enum { TIMER_STEPS_MAX = 64 };

struct timer_step {
    int64_t queue_end;
    int64_t due_ms, queue_offset; /* The last timer that it covers. */
};

struct timer_cursor {
    int64_t floor; /* Every record below this queue offset is done with, markers too. */
    size_t count;
    struct timer_step steps[TIMER_STEPS_MAX]; /* Oldest first. */
};

bool timer_cursor_covers(const struct timer_cursor *cursor, int64_t due_ms, int64_t queue_offset);
/* `step.queue_end` is no lower than that of any earlier step. */
void timer_cursor_advance(struct timer_cursor *cursor, struct timer_step step);
/* Makes it cover nothing from `queue_end` on, and returns whether it had. */
bool timer_cursor_clamp(struct timer_cursor *cursor, int64_t queue_end);

void timer_cursor_put(const struct timer_cursor *cursor, struct meta_batch *batch);
bool timer_cursor_decode(struct slice value, struct timer_cursor *cursor);

#endif
