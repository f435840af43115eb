/* internal.h: what the files of this folder share. */
#ifndef CROCKET_BROKER_OFFSETS_INTERNAL_H
#define CROCKET_BROKER_OFFSETS_INTERNAL_H

#include <stdatomic.h>

#include "broker/offsets/tally.h"
#include "broker/readers/readers.h"

struct offsets {
    const struct broker_config *config;
    struct store *store;
    struct topics *topics;
    struct groups *groups;
    struct clients *clients;
    struct readers *readers;
    struct master *master;
    struct offset_table *table;
    struct tally *tally;
    int64_t created_ms; /* On the wall clock. */
    int64_t young_bytes;
    struct chore *saver;
    /* Keeps saves and offers in order, and guards what follows. Commits never take it. */
    uv_mutex_t save_mutex;
    bool started;
    uint64_t office; /* In which the table was loaded to lead, so that it may be ahead; or 0. */
    atomic_bool following; /* Also read without the lock. */
};

int offsets_fail_full(crk_error *err);
void offsets_stop_following(struct offsets *offsets);

/* Under `save_mutex`: */
/* Brings the table up to the store's rows and the side file. With `follow`, it then stays so. */
int offsets_load(struct offsets *offsets, bool follow, crk_error *err);
/* Saves and offers a slave's progress. Returns the milliseconds until more is due, or CHORE_IDLE.
 */
uint64_t offsets_tend_tally(struct offsets *offsets);
bool offsets_offer(struct offsets *offsets); /* One batch. True if another should follow at once. */

#endif
