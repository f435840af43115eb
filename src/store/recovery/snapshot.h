/* snapshot.h: the file `crocket/checkpoint`: all derived state as of one log offset. The one before
 * it stays as `checkpoint.old`. docs/store.md gives the format. */
#ifndef CROCKET_STORE_RECOVERY_SNAPSHOT_H
#define CROCKET_STORE_RECOVERY_SNAPSHOT_H

#include "store/internal.h"

#define SNAPSHOT_NAME "crocket/checkpoint"
#define SNAPSHOT_BACKUP_NAME SNAPSHOT_NAME ".old"

enum { STORE_FORMAT_VERSION = 1 };

/* Under the derive lock. Leaves the checksum to snapshot_save, which needs no lock. */
void snapshot_encode(struct store *store, struct buf *out);
int snapshot_save(const struct store *store, struct buf *snapshot, crk_error *err);

/* Fills an empty store from the newest good snapshot; `found` says whether there was one. Changes
 * no file. CRK_ENOTSUP for a newer format, and CRK_EINVAL if the settings contradict it. */
int snapshot_load(struct store *store, bool *found, crk_error *err);

/* What the newest good snapshot begins with, for a caller that may not want the rest. */
struct snapshot_head {
    bool found;
    int64_t segment_size, queue_file_size, offset;
};

int snapshot_peek(const char *root, struct snapshot_head *head, crk_error *err);
/* Checks the checksum of the file with one of the two names. */
int snapshot_verify(const struct store *store, const char *name, crk_error *err);
int snapshot_remove(const struct store *store, crk_error *err); /* Both. Not synced. */

#endif
