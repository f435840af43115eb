/* expire.h: takes the start off the log. The mins rise first, then both snapshots record them, and
 * only then do files go, so a crash at any point leaves at worst files that nothing refers to.
 * Thread: one at a time. */
#ifndef CROCKET_STORE_RETENTION_EXPIRE_H
#define CROCKET_STORE_RETENTION_EXPIRE_H

#include "store/internal.h"
#include "store/retention/retention.h"

/* Zeroed is empty. The caller frees `items`. */
struct expired_ranges {
    struct expired_range *items;
    size_t count, capacity;
};

/* Makes the log begin at `log_min`, a segment's base. Adds to `ranges` even if it fails. */
int expire_raise_min(struct store *store, int64_t log_min, struct expired_ranges *ranges,
                     crk_error *err);
/* Removes the segments below the log's min, if there are any. */
int expire_remove_segments(struct store *store, crk_error *err);
/* Removes queue and index files below the mins, once the segments have gone. */
int expire_remove_derived(struct store *store, crk_error *err);

/* For recovery, after the snapshot is loaded: follows a log whose first segments are missing. */
int expire_follow_missing_start(struct store *store, crk_error *err);

#endif
