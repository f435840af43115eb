#include "broker/delay/wait.h"

#include "broker/delay/levels.h"

#define DELAY_MS_MAX ((int64_t)DELAY_DAYS_MAX * 24 * 3600 * 1000)

enum { CLOCK_GRAIN_MS = 1 }; /* A reading of a clock is rounded down by less than this. */

void delay_sighting_renew(struct delay_sighting *last, int64_t cursor, struct delay_sighting now) {
    if (cursor >= last->end) *last = now;
}

uint64_t delay_wait_ms(const struct delayed_message *message, struct delay_rule rule,
                       const struct delay_sighting *seen, struct delay_time now) {
    int64_t store_ms = MIN(MAX(message->store_ms, 0), INT64_MAX / 2);
    bool sensible = message->due_ms >= store_ms && message->due_ms - store_ms <= DELAY_MS_MAX;
    int64_t delay_ms = sensible ? message->due_ms - store_ms : rule.delay_ms;
    if (rule.in_table) delay_ms = MIN(delay_ms, rule.delay_ms);
    int64_t by_wall_ms = store_ms + delay_ms - now.wall_ms;
    uint64_t waited_ms =
        message->queue_offset < seen->end ? now.monotonic_ms - seen->monotonic_ms : 0;
    int64_t at_most_ms = delay_ms + CLOCK_GRAIN_MS - (int64_t)waited_ms;
    int64_t wait_ms = MIN(by_wall_ms, at_most_ms);
    return wait_ms > 0 ? (uint64_t)wait_ms : 0;
}
