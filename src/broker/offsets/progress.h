/* progress.h: how far one group has moved in one topic while it committed to a slave, and whether
 * that still counts against its master's row. It counts where it is the higher offset, unless the
 * master's row has been deleted, reset or moved back since. The form in offers and in the side
 * file: u16 size and "topic@group", i64 topic generation, i64 epoch, u32 count, then for each queue
 * u16 id, i64 base and i64 offset. A zeroed struct is empty. Does no I/O and takes no lock. */
#ifndef CROCKET_BROKER_OFFSETS_PROGRESS_H
#define CROCKET_BROKER_OFFSETS_PROGRESS_H

#include "broker/offsets/offset_row.h"

/* As ROW_EPOCH_UNSAVED, when the master did not have the group either. */
enum { PROGRESS_EPOCH_NEW_GROUP = ROW_EPOCH_UNSAVED - 1 };

struct progress {
    struct offset_row made; /* With the generation and the epoch of the row that it began from. */
    struct offset_row base; /* The master's offsets then. */
};

void progress_clear(struct progress *progress);
bool progress_is_empty(const struct progress *progress);
/* `earlier` is the offset that this one replaces, or OFFSET_NONE. */
void progress_note(struct progress *progress, int32_t queue_id, int64_t earlier, int64_t offset);
void progress_drop(struct progress *progress, int32_t queue_id);

/* Drops what no longer counts against `row`, which may be empty, and raises the row to the rest.
 * Returns whether it changed the row. */
bool progress_merge(struct progress *progress, struct offset_row *row);

void progress_encode(const struct progress *progress, struct slice key, struct buf *out);
/* Into an empty one, which stays empty on failure. `key` borrows from the cursor. */
bool progress_decode(struct cursor *c, struct slice *key, struct progress *progress);

#endif
