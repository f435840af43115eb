/* in_flight.h: the checkpoints that still have unacknowledged messages, as the revive queues tell
 * them. Does no I/O, reads no clock and takes no lock. Times are on the wall clock. */
#ifndef CROCKET_BROKER_POP_IN_FLIGHT_H
#define CROCKET_BROKER_POP_IN_FLIGHT_H

#include "broker/pop/journal.h"
#include "common/base/list.h"
#include "common/base/table.h"

enum {
    REVIVE_QUEUES_MAX = 128,
    /* Apache's acks are timers that fire a second after their checkpoint's. */
    APACHE_ACK_GRACE_MS = 2000,
    /* An ack precedes its checkpoint if that is still one of Apache's timers. It is kept this long
     * past the time at which that should have fired. */
    EARLY_ACK_WAIT_MS = 60000,
    /* The receipt names that time, so it must not hold a cursor and a segment for ever. */
    EARLY_ACK_KEPT_MS_MAX = 12 * 3600 * 1000,
    EARLY_ACKS_MAX = 100000,
};

struct flight {
    /* The checkpoint; or else early acks, with `type` NOTE_ACK. Owns its names. */
    struct note note;
    int64_t due_ms;
    int64_t revive_offset, log_offset; /* Of its first record. */
    int64_t checkpoint_log_offset;
    int64_t needed_log_offset; /* For the owner's use; starts out negative. */
    /* Private: */
    struct slice key;
    size_t heap_index;
    struct list link;
};

struct in_flight {
    struct table by_key;
    struct flight **heap; /* All of them, the first due first. */
    size_t count, capacity;
    size_t checkpoints;
    struct list by_queue[REVIVE_QUEUES_MAX]; /* In the order of their records. */
    struct buf key;
};

void in_flight_init(struct in_flight *set);
void in_flight_clear(struct in_flight *set); /* Frees all, and leaves it empty and usable. */

/* Takes each queue's records in order. */
void in_flight_apply(struct in_flight *set, const struct note *note, int64_t revive_offset,
                     int64_t log_offset, int64_t now_ms);

struct flight *in_flight_next_due(const struct in_flight *set);                     /* Or NULL. */
struct flight *in_flight_oldest(const struct in_flight *set, int32_t revive_queue); /* Or NULL. */
void in_flight_reschedule(struct in_flight *set, struct flight *flight, int64_t due_ms);
void in_flight_remove(struct in_flight *set, struct flight *flight);

#endif
