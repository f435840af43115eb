/* internal.h: the calls between the files that make a store a copy, and from the rest of the store.
 * Thread: the one that copies, or that opens the store. */
#ifndef CROCKET_STORE_COPY_INTERNAL_H
#define CROCKET_STORE_COPY_INTERNAL_H

#include "store/copy.h"
#include "store/internal.h"

/* lineage.c */
int copy_require(const struct store *store, crk_error *err); /* CRK_EINVAL unless it is a copy. */
/* Removes the blank segments of a store without records, if it is to begin at a later offset. */
int copy_vacate(struct store *store, int64_t first_offset, crk_error *err);
/* Under the derive lock, all at once for a checkpoint's sake. copy_settle is due afterwards. */
void copy_rebase(struct store *store, int64_t first_offset, int64_t lineage, int64_t seed_offset);
/* Makes durable what recovery could not work out from the log. No record may be added before. */
int copy_settle(struct store *store, crk_error *err);
/* For a store that is about to take appends: they are sealed, and their metadata counts. */
int copy_claim_log(struct store *store, crk_error *err);

/* seed.c: the checkpoint's section. */
void seed_encode_progress(struct store *store, struct buf *out);
int seed_decode_progress(struct store *store, struct cursor *c, crk_error *err);

/* wipe.c: with the store locked and its segments not yet loaded. */
int wipe_resume(struct store *store, crk_error *err);

#endif
