/* alarm.h: a one-shot timer with nanosecond deadlines. A loop's own timers count milliseconds,
 * which would add up to one to every latency that is measured from a due time.
 * Thread: its loop. */
#ifndef CROCKET_MQBENCH_ALARM_H
#define CROCKET_MQBENCH_ALARM_H

#include "common/net/loop.h"

struct alarm;

/* NULL, with errno set, if the process has run out of descriptors. */
struct alarm *alarm_create(struct loop *loop, void (*ring)(void *context), void *context);
void alarm_set(struct alarm *a, uint64_t monotonic_ns); /* Replaces any earlier deadline. */
void alarm_free(struct alarm *a);                       /* Also from `ring`. Takes NULL too. */

#endif
