/* pace.h: how a follower that is far behind shares the machine with producers. It takes at most
 * half of the time while they are sending, unless it would then gain on them too slowly.
 * Does no I/O and reads no clock. */
#ifndef CROCKET_BROKER_REPLICATION_PACE_H
#define CROCKET_BROKER_REPLICATION_PACE_H

#include "common/base/core.h"

enum { PACE_PAUSE_MAX_MS = 100 };

struct pace {
    int64_t gap; /* Sends may be waiting for a follower that is nearer, so it never pauses. */
    int64_t offset, end; /* Of the stream and of the log, when the round began. */
    uint64_t resumed_ms;
};

struct pace pace_begin(int64_t gap, int64_t offset, int64_t end, uint64_t now_ms);
/* After each batch. Returns the milliseconds to pause for. */
uint64_t pace_step(struct pace *pace, int64_t offset, int64_t end, uint64_t now_ms);

#endif
