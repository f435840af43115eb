/* reserve.h: a file that holds disk space back, so that a checkpoint, a stop and a start still work
 * on a full disk. Thread: any. */
#ifndef CROCKET_STORE_RETENTION_RESERVE_H
#define CROCKET_STORE_RETENTION_RESERVE_H

#include "store/internal.h"

/* Brings it to its full size, if the disk has room to spare. */
void reserve_fill(struct store *store, const struct disk_space *space);
/* Gives half of it back; false if there is no more. The last part is only for a start. */
bool reserve_release(struct store *store, bool starting);

#endif
