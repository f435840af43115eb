/* wait.h: how long a delayed message still has to wait. Its due time is by the wall clock, which
 * may be put back; so it also goes once its whole delay has surely passed on the monotonic clock.
 * Does no I/O and reads no clock. */
#ifndef CROCKET_BROKER_DELAY_WAIT_H
#define CROCKET_BROKER_DELAY_WAIT_H

#include <stdint.h>

struct delay_time {
    int64_t wall_ms;
    uint64_t monotonic_ms;
};

/* The messages of a queue below `end` had been stored by `monotonic_ms`. Zeroed knows of none. */
struct delay_sighting {
    int64_t end;
    uint64_t monotonic_ms;
};

struct delayed_message {
    int64_t queue_offset, store_ms;
    int64_t due_ms; /* From its queue entry, so by the levels that applied when it was sent. */
};

/* Takes the new sighting only once the messages of the last one are below `cursor`: for them, the
 * older time is the better one. */
void delay_sighting_renew(struct delay_sighting *last, int64_t cursor, struct delay_sighting now);

/* 0 if it is due. `level_ms` stands in for a due time that makes no sense. */
uint64_t delay_wait_ms(const struct delayed_message *message, int64_t level_ms,
                       const struct delay_sighting *seen, struct delay_time now);

#endif
