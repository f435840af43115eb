/* recovery.h: from the files that the last run left, to a store that can serve: load a snapshot,
 * replay the log after it, and mend what is damaged. Thread: the one that opens the store. */
#ifndef CROCKET_STORE_RECOVERY_RECOVERY_H
#define CROCKET_STORE_RECOVERY_RECOVERY_H

#include "store/internal.h"
#include "store/recovery/marker.h"

/* The store's lock is held, and its segments are loaded. */
int recovery_run(struct store *store, crk_error *err);

/* recover_log.c */
/* Whether the log still has the last record that the snapshot covers. If not, sets `end` to the
 * end of the last good record before it. */
int recover_log_check_snapshot(struct store *store, bool *intact, int64_t *end, crk_error *err);
/* Finds the `end` of the log, which damage at or after `ends_from` is taken for. On the way it
 * derives from the records that end by `derive_to`, and moves the readable offset past them. */
int recover_log_replay(struct store *store, int64_t ends_from, int64_t derive_to, int64_t *end,
                       crk_error *err);
/* Zeroes and removes whatever follows `end`, and says what it was. */
int recover_log_cut(struct store *store, int64_t end, crk_error *err);
/* Makes the range durable, first writing it again from `rewrite_from` on. */
int recover_log_sync(struct store *store, int64_t from, int64_t to, int64_t rewrite_from,
                     crk_error *err);

/* recover_queues.c */
/* Marks entries whose files are missing, short or end too soon as damaged. */
int recover_queues_check(struct store *store, crk_error *err);
/* Drops entries whose records do not end by `log_end`. */
int recover_queues_cut(struct store *store, int64_t log_end, crk_error *err);
/* Removes what the files hold beyond the queues' ends, and the files of queues that do not exist.
 */
int recover_queues_trim(struct store *store, crk_error *err);

#endif
