/* syncs.h: how syncing the log goes, for metrics.
 * Thread: any. */
#ifndef CROCKET_STORE_SYNCS_H
#define CROCKET_STORE_SYNCS_H

#include "store/store.h"

int64_t store_unsynced_bytes(struct store *store);

/* Called after each sync of any store's log, with its sync lock held. NULL removes it. */
typedef void sync_timer(uint64_t elapsed_us);
void store_time_syncs(sync_timer *timer);

#endif
