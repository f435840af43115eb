/* history.h: how much happened in the last minute, hour and day. Each is cut into six spans, so the
 * sum takes the span that is sliding out to have been even. Old spans are cleared by the next
 * addition, so it needs no timer. A zeroed struct is empty. Reads no clock and takes no lock. */
#ifndef CROCKET_BROKER_METRICS_HISTORY_H
#define CROCKET_BROKER_METRICS_HISTORY_H

#include "common/base/core.h"

enum period_length { LAST_MINUTE, LAST_HOUR, LAST_DAY, PERIOD_LENGTHS };
enum { HISTORY_SPANS = 6, HISTORY_TICK_MS = 10000 }; /* A tick is the shortest span. */

struct volume {
    uint64_t count, sum; /* Such as messages, and their bytes. */
    uint64_t times;      /* The operations that they came in. */
};

struct history {
    uint64_t first_ms, last_ms;
    struct volume spans[PERIOD_LENGTHS][HISTORY_SPANS + 1];
};

struct recent {
    struct volume volume;
    double seconds; /* Less than the period if the history is younger, but at least a tick. */
};

void volume_add(struct volume *to, const struct volume *more);

/* Times are monotonic and above 0, but additions may come late and out of order. */
void history_add(struct history *history, const struct volume *more, uint64_t at_ms);
struct recent history_recent(const struct history *history, enum period_length length,
                             uint64_t now_ms);

/* Its count, per second. */
static inline double recent_rate(const struct recent *recent) {
    return (double)recent->volume.count / recent->seconds;
}

#endif
