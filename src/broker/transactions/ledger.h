/* ledger.h: for each offset of the half queue, whether it is closed, or else how often it has been
 * checked. Keeps two bytes a half, from the first open one to the last one touched. Does no I/O.
 * Zeroed is empty. Takes no lock. */
#ifndef CROCKET_BROKER_TRANSACTIONS_LEDGER_H
#define CROCKET_BROKER_TRANSACTIONS_LEDGER_H

#include "common/base/buf.h"

enum { LEDGER_CLOSED = UINT16_MAX };

struct ledger {
    int64_t cursor;      /* Every half below it is closed. */
    size_t closed_count; /* From the cursor on. */
    uint16_t *states;    /* That of the cursor is at `first`. */
    size_t first, count, capacity;
};

void ledger_free(struct ledger *l);
/* A number of checks, or LEDGER_CLOSED. */
uint16_t ledger_get(const struct ledger *l, int64_t offset);
/* Does nothing below the cursor. The caller bounds how far above it `offset` is. */
void ledger_set(struct ledger *l, int64_t offset, uint16_t state);
/* The first open half at `offset` or later, which may not exist yet. */
int64_t ledger_next_open(const struct ledger *l, int64_t offset);
/* Moves the cursor to the first open half at `floor` or later. */
void ledger_advance(struct ledger *l, int64_t floor);

/* Appends the counts of the first `count_max` open halves that have been checked. */
void ledger_encode_checks(const struct ledger *l, size_t count_max, struct buf *out);
/* Restores them, for halves below `end` that are still open. */
void ledger_decode_checks(struct ledger *l, struct slice bytes, int64_t end);

/* Takes the next half offset from an op's body: "7", or "7,8,11,". Passes over anything else. */
bool op_next_offset(struct slice *body, int64_t *offset);

static inline bool ledger_is_open(const struct ledger *l, int64_t offset) {
    return ledger_get(l, offset) != LEDGER_CLOSED;
}

#endif
