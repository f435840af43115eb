/* pair.h: a copy on the modelled disk, and its original. That lies beside the disk, so no fault
 * reaches it, and grows and expires from one life to the next. Thread: the life's main one. */
#ifndef CROCKET_TESTS_CRASH_PAIR_H
#define CROCKET_TESTS_CRASH_PAIR_H

#include "life.h"
#include "store/copy.h"
#include "store/feed.h"

struct pair {
    struct store *original, *copy;
    struct store_options options;
    struct ledger *ledger;
    char *promise_path; /* Holds what the next life may expect of the copy. */
    uint64_t seed;
};

/* Installs the faults and opens the original, but not the copy. */
void pair_begin(struct pair *p, const struct world *world, const struct life *life);
/* Compares the queues and the metadata of a copy that has caught up. */
void pair_compare(struct pair *p);
_Noreturn void pair_end(struct pair *p, const struct life *life);

size_t pick(struct pair *p, size_t bound);
void require(bool holds, const char *what);
/* An error of the copy's ends the life, and must have a fault to account for it. */
void step(struct pair *p, int status, const crk_error *err);

/* Sends messages, and makes and deletes topics. */
void pair_grow(struct pair *p, struct store *store, int steps);
/* Copies a random amount from the copy's end. */
void pair_copy_piece(struct pair *p, struct store_feed *feed);
void pair_seed(struct pair *p);

#endif
