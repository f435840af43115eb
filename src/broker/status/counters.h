/* counters.h: how much traffic the broker has served, in all and lately. Each loop keeps its own
 * counts by the second and by the day, so counting takes no lock and an idle broker needs no timer.
 * There is one set for the process, like the log.
 * Thread: a loop adds to its own counters; any thread may read them. */
#ifndef CROCKET_BROKER_STATUS_COUNTERS_H
#define CROCKET_BROKER_STATUS_COUNTERS_H

#include "common/net/loop.h"

enum counter {
    COUNTER_MESSAGES_IN, /* Stored for producers. */
    COUNTER_BYTES_IN,
    COUNTER_MESSAGES_OUT, /* Handed to consumers. */
    COUNTER_READS_FOUND,  /* Pulls answered with messages. */
    COUNTER_READS_MISSED, /* Pulls answered without. */
    COUNTER_LIMIT,
};

enum { COUNTER_SECONDS_KEPT = 600 };

void counter_add(const struct loop *loop, enum counter counter, uint64_t amount);

uint64_t counter_total(enum counter counter);
/* Within the last `seconds`, up to COUNTER_SECONDS_KEPT; the one under way is among them. */
uint64_t counter_recent(enum counter counter, uint64_t seconds);
/* Within one day of local time: today for 0, and yesterday for 1. */
uint64_t counter_on_day(enum counter counter, uint64_t days_ago);

#endif
