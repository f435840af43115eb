/* wait.h: how long a delayed message still has to wait. Its due time is by the wall clock, which
 * may be put back; so it also goes once its whole delay has surely passed on the monotonic clock.
 * Does no I/O and reads no clock. */
#ifndef CROCKET_BROKER_DELAY_WAIT_H
#define CROCKET_BROKER_DELAY_WAIT_H

#include <stdbool.h>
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

/* What the table in force says of a queue. One beyond its end has the last level's delay. */
struct delay_rule {
    int64_t delay_ms;
    bool in_table;
};

struct delayed_message {
    int64_t queue_offset, store_ms;
    int64_t due_ms; /* From its queue entry, so by the levels that applied when it was sent. */
};

/* Takes the new sighting only once the messages of the last one are below `cursor`: for them, the
 * older time is the better one. */
void delay_sighting_renew(struct delay_sighting *last, int64_t cursor, struct delay_sighting now);

/* 0 if it is due. A level that has been shortened applies to it, as in Apache, or else it would
 * hold up all newer messages. The rule also stands in for a due time that makes no sense. */
uint64_t delay_wait_ms(const struct delayed_message *message, struct delay_rule rule,
                       const struct delay_sighting *seen, struct delay_time now);

#endif
