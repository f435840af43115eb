/* internal.h: what the rest of the store calls for a confirming store's sake.
 * Thread: as noted. */
#ifndef CROCKET_STORE_CONFIRM_INTERNAL_H
#define CROCKET_STORE_CONFIRM_INTERNAL_H

#include "store/confirm.h"
#include "store/internal.h"

/* advance.c: any thread that does not hold the derive lock. */
void confirm_advance(struct store *store); /* After the held offset has moved. */
/* As log_scan_next, for a part of the tail, but passes over damage and never passes the limit. So
 * after CRK_ENOTFOUND the scan is short of that only if it lies within a record. */
int confirm_next_record(struct store *store, struct log_scan *scan, struct record *record,
                        crk_error *err);

/* cut.c: the thread that opens or closes the store. */
int cut_resume(struct store *store, crk_error *err);
/* Apache looks for the log's end in the last three segments, and a cut can leave those blank. */
int cut_remove_blank_segments(struct store *store, crk_error *err);

/* loss.c: durably, and before recovery removes the evidence. */
int loss_note(struct store *store, crk_error *err);

#endif
