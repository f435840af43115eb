/* epochs.h: which master wrote which part of a log. An epoch runs from its start to the next one's,
 * and may be empty. What precedes the first entry is epoch 0: the log from before the group.
 * Does no I/O. Thread: any. */
#ifndef CROCKET_BROKER_FAILOVER_EPOCHS_H
#define CROCKET_BROKER_FAILOVER_EPOCHS_H

#include "common/base/buf.h"

enum { EPOCHS_MAX = 1 << 20 };

struct epoch_entry {
    int64_t epoch, start;
};

/* Epochs rise, and starts never fall. A zeroed table is empty. */
struct epochs {
    struct epoch_entry *entries;
    size_t count, capacity;
};

/* How far a log has come. The epoch counts first. */
struct position {
    int64_t epoch, end;
};

int position_compare(struct position a, struct position b);

void epochs_free(struct epochs *table); /* Leaves it empty and usable. */
void epochs_add(struct epochs *table, struct epoch_entry entry);
struct epoch_entry epochs_last(const struct epochs *table); /* Zeros if it is empty. */
/* How many entries begin at `offset` or before it. */
size_t epochs_reached(const struct epochs *table, int64_t offset);
/* How many entries are of `epoch` or an earlier one. */
size_t epochs_through(const struct epochs *table, int64_t epoch);
/* How many entries there are in `own` up to the newest that `other` has too. */
size_t epochs_shared(const struct epochs *own, const struct epochs *other);
/* Where the first epoch after `epoch` begins, or INT64_MAX. */
int64_t epochs_end_of(const struct epochs *table, int64_t epoch);

void epochs_encode(const struct epochs *table, struct buf *out);
/* Replaces the table. One that is too long or out of order fails the cursor. */
void epochs_decode(struct epochs *table, struct cursor *in);

#endif
