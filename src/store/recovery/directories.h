/* directories.h: tells a log directory that is unmounted or was left out of the settings from lost
 * segments, which recovery would cut out of the queues for good. Changes no file. */
#ifndef CROCKET_STORE_RECOVERY_DIRECTORIES_H
#define CROCKET_STORE_RECOVERY_DIRECTORIES_H

#include "store/internal.h"

/* The snapshot's section: each directory with the newest segment that it holds records in. Encoding
 * is under the derive lock. Decoding gives CRK_EINVAL if that segment is nowhere and its directory
 * has no other either. */
void directories_encode(struct store *store, struct buf *out);
int directories_decode(struct store *store, struct cursor *c, crk_error *err);

/* For the log from the readable offset on, of which no snapshot speaks: CRK_EINVAL if its gaps look
 * like those that a directory leaves. Thread: the one that opens the store. */
int directories_check_gaps(struct store *store, crk_error *err);
/* Whether such a gap has been given up for lost, with an empty file amid the segments. */
bool directories_gap_is_given_up(struct store *store);

#endif
