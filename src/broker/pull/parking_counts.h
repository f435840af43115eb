/* parking_counts.h: how many requests of one kind wait, over all loops. Each loop counts for
 * itself, and reads the others' counts only now and then, unless the limit is near. So loops that
 * park at the same moment can pass it by up to PARKING_UNCHECKED_MAX each.
 * Thread: `loop` is the index of the calling loop. Zeroed, with the first two set, it is ready. */
#ifndef CROCKET_BROKER_PULL_PARKING_COUNTS_H
#define CROCKET_BROKER_PULL_PARKING_COUNTS_H

#include "common/net/loop.h"

enum { PARKING_UNCHECKED_MAX = 256, PARKING_COUNT_SPACING = 128 };

struct parking_counts {
    size_t limit, loop_count;
    struct {
        char spacing[PARKING_COUNT_SPACING]; /* So that no two loops write to one cache line. */
        _Atomic size_t requests, connections;
        size_t unchecked; /* How many more may come before the next look at the others. */
    } of_loop[LOOPS_MAX];
};

/* Whether one more request fits the limit. */
bool parking_counts_have_room(struct parking_counts *counts, size_t loop);
/* An even share of the limit among the connections that have requests, and `joining` more. */
size_t parking_counts_fair_share(const struct parking_counts *counts, size_t joining);
/* `own` is the count of the request's connection, which these change too. */
void parking_counts_add(struct parking_counts *counts, size_t loop, size_t *own);
void parking_counts_remove(struct parking_counts *counts, size_t loop, size_t *own);

#endif
