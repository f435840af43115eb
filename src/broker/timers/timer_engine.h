/* timer_engine.h: releasing, carrying and listing timers, a batch at a time. Takes the time, reads
 * no clock, and may block. Thread: one at a time. */
#ifndef CROCKET_BROKER_TIMERS_TIMER_ENGINE_H
#define CROCKET_BROKER_TIMERS_TIMER_ENGINE_H

#include "broker/timers/timer_index.h"
#include "broker/timers/timers.h"

struct timer_engine {
    struct relay relay;
    struct store_reader *reader;
    struct queue *queue;
    struct timer_index *index;
    struct timer_cursor cursor;
    int64_t precision_ms;
};

/* Loads the latest cursor. On failure there is nothing to close. */
int timer_engine_open(struct timer_engine *engine, const struct relay_needs *needs,
                      const char *root, int64_t precision_ms, crk_error *err);
void timer_engine_close(struct timer_engine *engine);

/* The rest see only what has been indexed, so extend the index to the queue's end first. */

/* Releases a batch of what is due. `next_ms` is when the next timer is, or INT64_MAX. */
int timer_engine_release(struct timer_engine *engine, int64_t now_ms, int64_t *next_ms,
                         crk_error *err);
/* Appends again a batch of what is still needed below `log_min`, even if sends are being refused.
 * `done` tells whether that was the last. */
int timer_engine_carry(struct timer_engine *engine, int64_t now_ms, int64_t log_min, bool *done,
                       crk_error *err);
int timer_engine_walk(struct timer_engine *engine, timer_visitor *visit, void *context,
                      crk_error *err);
int timer_engine_list(struct timer_engine *engine, int64_t *queue_offset, timer_lister *list,
                      void *context, bool *done, crk_error *err);

#endif
