/* relay.h: storing a message again, as delays, timers, transactions and retries do: an edited copy,
 * appended in a batch, and then the cursor that covers it. So a crash can repeat work but never
 * skip it. Reads nothing and never waits, so a loop can use one too.
 * Thread: a relay belongs to one thread at a time. */
#ifndef CROCKET_BROKER_RELAY_RELAY_H
#define CROCKET_BROKER_RELAY_RELAY_H

#include "common/protocol/names.h"
#include "store/append.h"
#include "store/meta.h"

struct identity;
struct topics;

/* Holds what could not be delivered, with the cause, for an operator to read. */
#define SET_ASIDE_TOPIC "CROCKET_SET_ASIDE"
#define TIMER_TOPIC "rmq_sys_wheel_timer"
#define HALF_TOPIC "RMQ_SYS_TRANS_HALF_TOPIC"

#define PROPERTY_REAL_TOPIC SLICE("REAL_TOPIC")
#define PROPERTY_REAL_QUEUE SLICE("REAL_QID")
#define PROPERTY_DELAY_LEVEL SLICE("DELAY")
#define PROPERTY_TIMER_SLOT SLICE("TIMER_OUT_MS")
#define PROPERTY_TIMER_DUE SLICE("TIMER_DUE_MS") /* Ours: the exact time. */
#define PROPERTY_SET_ASIDE_CAUSE SLICE("SET_ASIDE_CAUSE")

enum { RELAY_EDITS_MAX = 16, RELAY_BATCH_BYTES = 256 * KIB };

struct relay_needs {
    struct store *store;
    struct topics *topics;
    struct identity *identity;
};

/* Set `needs` and zero the rest. */
struct relay {
    struct relay_needs needs;
    struct append_batch batch; /* After relay_append, its items tell where the copies went. */
    struct buf properties;
    bool appended;
};

/* Sets a property, or removes it if the value is empty. */
struct relay_edit {
    struct slice key, value;
};

void relay_free(struct relay *relay);

/* Adds a copy of `draft`, which may be a decoded record with some fields changed. The copy has our
 * store host, the edited properties and a fresh trailer. `joined` is as in append.h.
 * CRK_ELIMIT if it is too large. */
int relay_add(struct relay *relay, const struct record *draft, const struct relay_edit *edits,
              size_t edit_count, bool joined, crk_error *err);

/* Logs the cause and adds a copy for SET_ASIDE_TOPIC. `source` is the record as it was read. */
void relay_set_aside(struct relay *relay, const struct record *source, const crk_error *cause);

/* Adds a copy for the record's real queue, or else sets it aside. */
void relay_release(struct relay *relay, const struct record *source, const struct relay_edit *edits,
                   size_t edit_count);

/* Whether it is time to append. */
bool relay_is_full(const struct relay *relay);

/* Appends the copies and then `cursor`, which it frees; that and `end` may be NULL. The next copy
 * begins a new batch either way. After a failure, go back to the last cursor and try again later:
 * after CRK_EBUSY, which is the store pushing back, nothing was appended. */
int relay_append(struct relay *relay, struct meta_batch *cursor, int64_t *end, crk_error *err);

#endif
