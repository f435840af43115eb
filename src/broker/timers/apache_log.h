/* apache_log.h: writes Apache's timerlog/, from which its recovery rebuilds the timer wheel. Each
 * unit names a record of the timer queue, and the previous unit of its slot.
 * Thread: one at a time. Calls block. */
#ifndef CROCKET_BROKER_TIMERS_APACHE_LOG_H
#define CROCKET_BROKER_TIMERS_APACHE_LOG_H

#include "common/base/file.h"

enum timer_unit_kind {
    TIMER_UNIT_FIRE = 1,
    TIMER_UNIT_ROLL = 3,   /* At its slot, the record is appended to the timer queue again. */
    TIMER_UNIT_DELETE = 5, /* The record is never delivered. */
};

enum { TIMER_UNIT_NONE = -1 };

struct timer_unit {
    enum timer_unit_kind kind;
    int64_t previous; /* A position, or TIMER_UNIT_NONE. */
    int64_t slot_ms, log_offset;
    uint32_t size;
    struct slice real_topic;
};

/* Set `directory`, which does not exist yet, and zero the rest. */
struct timer_log {
    const char *directory;
    struct file segment;
    struct buf unwritten;
    int64_t written; /* The position at which `unwritten` begins. */
};

int timer_log_add(struct timer_log *log, const struct timer_unit *unit, int64_t *position,
                  crk_error *err);
int timer_log_finish(struct timer_log *log, crk_error *err); /* Makes it durable, unless empty. */
void timer_log_free(struct timer_log *log);

#endif
