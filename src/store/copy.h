/* copy.h: a store whose log is a byte-for-byte copy of another's. It derives its own queues, index
 * and metadata from what it is given, and refuses appends of its own. See feed.h for the other end.
 * Thread: any one at a time, but no loop: everything here may block. */
#ifndef CROCKET_STORE_COPY_H
#define CROCKET_STORE_COPY_H

#include "store/meta.h"

/* A store opened with `copying` begins as a copy; one that is adopted then is a copy of Apache's
 * log, and is imported with store_put_local_meta. These change the role while it is open. */

/* Makes the whole log readable and takes appends from its end on. A confirming store gives
 * CRK_EBUSY until all of its log is confirmed. */
int store_begin_writing(struct store *store, crk_error *err);
/* No append is under way afterwards, and later ones fail with CRK_EREADONLY. */
void store_stop_writing(struct store *store);
bool store_is_copy(struct store *store); /* Any thread. */

/* Appends what another log holds from `offset`, which must be the appended offset: as many whole
 * records as `bytes` has, up to and including a segment's blank marker, after which the appended
 * offset is the next segment's base. `*taken` may be 0. Every record is checked first, and
 * CRK_ECORRUPT says that the one after `*taken` is bad. CRK_EBUSY and CRK_ENOSPC pass in time.
 * `*taken` counts after any error too. */
int store_copy(struct store *store, int64_t offset, struct slice bytes, size_t *taken,
               crk_error *err);
/* The same for a range that is damaged in the original too. Readers pass over it. */
int store_copy_damage(struct store *store, int64_t offset, struct slice bytes, crk_error *err);

/* Where the records that Crocket wrote begin; INT64_MAX in a copy of Apache's log. Metadata records
 * mean the same to two stores only if they agree on this, so a copy that differs needs a seed. */
int64_t store_lineage(struct store *store);
bool store_is_empty(struct store *store); /* It has no record, and has taken no seed. */

/* Takes the metadata and the lineage from store_make_seed, durably. An empty store also moves to
 * the original's first offset. Metadata records from before the seed was made then change nothing.
 * CRK_EINVAL if the readable log is ahead of the seed. It ends any import. */
int store_take_seed(struct store *store, struct slice seed, crk_error *err);
/* False until the readable log has reached the offset at which its last seed was made. */
bool store_has_reached_seed(struct store *store);

/* Durably prepares to copy Apache's log. An empty store moves to `first_offset`, a segment's base.
 */
int store_follow_apache(struct store *store, int64_t first_offset, crk_error *err);
/* Only in a copy of Apache's log, whose metadata comes from elsewhere: puts the changes into effect
 * without a record, and frees the batch. The next checkpoint, which this schedules, keeps them. */
int store_put_local_meta(struct store *store, struct meta_batch *batch, crk_error *err);

/* Writes the log from `offset` on to a new, synced file of whole records. */
int store_save_tail(struct store *store, int64_t offset, const char *path, crk_error *err);
/* Empties a closed store: its log, all that was derived, and the exports. A crash on the way leaves
 * a store whose next opening finishes the job. Saved tails and unknown files stay. */
int store_wipe(const struct store_options *options, crk_error *err);

#endif
