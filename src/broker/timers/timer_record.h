/* timer_record.h: what a record of the timer queue means. Does no I/O and reads no clock.
 * Thread: any. Ownership: a parsed record borrows from the stored one. */
#ifndef CROCKET_BROKER_TIMERS_TIMER_RECORD_H
#define CROCKET_BROKER_TIMERS_TIMER_RECORD_H

#include "broker/relay/relay.h"

#define PROPERTY_TIMER_CANCELS SLICE("TIMER_DEL_UNIQKEY")
#define PROPERTY_TIMER_ROLLS SLICE("TIMER_ROLL_TIMES")
/* Ours. It equals TIMER_ROLL_TIMES in a copy that we made, whose original the cursor covers. */
#define PROPERTY_TIMER_CARRIED SLICE("TIMER_CARRIED")

enum { TIMER_SLOT_MAX_MS = 1000 }; /* A timer is due at most this long after its slot begins. */

struct timer_record {
    const struct record *stored;
    bool has_time; /* Otherwise it is due at once, to be set aside. */
    bool is_marker;
    int64_t slot_ms, due_ms, rolls;
    struct slice real_topic;
};

/* The ways in which one record cancels another of its slot. */
enum cancel_kind { CANCEL_BY_MARKER, CANCEL_BY_ROLL, CANCEL_KINDS };

struct timer_record timer_record_parse(const struct record *stored, int64_t precision_ms);

/* A record cancels each timer of its slot that has the same key. Both replace the content of `key`,
 * and return false if there is none. */
bool timer_record_cancels(const struct timer_record *record, struct buf *key);
bool timer_record_key(const struct timer_record *timer, enum cancel_kind kind, struct buf *key);

#endif
