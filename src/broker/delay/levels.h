/* levels.h: the table of delays that messageDelayLevel describes. Level n, counted from 1, waits in
 * queue n - 1 of SCHEDULE_TOPIC. Does no I/O.
 * Thread: any. */
#ifndef CROCKET_BROKER_DELAY_LEVELS_H
#define CROCKET_BROKER_DELAY_LEVELS_H

#include "common/base/error.h"
#include "common/base/slice.h"

enum { DELAY_LEVELS_MAX = 1024, DELAY_DAYS_MAX = 3650 };

struct delay_levels {
    int32_t count;                      /* At least 1. */
    int64_t delay_ms[DELAY_LEVELS_MAX]; /* By queue id. */
};

/* Reads delays such as "1s 5m 2h 1d". */
int delay_levels_parse(struct slice text, struct delay_levels *levels, crk_error *err);
/* For `config->delay_levels`, which was checked when it was loaded. */
struct delay_levels delay_levels_of(const char *setting);

/* The queue for a DELAY of `level` > 0. A level beyond the table counts as its last. */
int32_t delay_levels_queue(const struct delay_levels *levels, int64_t level);
/* The level with the shortest delay of at least `delay_ms`, or else the one with the longest. */
int32_t delay_levels_covering(const struct delay_levels *levels, int64_t delay_ms);

#endif
