/* office.h: learning what became of an append, in any store. An *office* lasts from
 * store_begin_writing to store_stop_writing. After it a confirming store may be cut, and the same
 * offset become readable with another record, so an offset means nothing without its office.
 * Thread: any. */
#ifndef CROCKET_STORE_OFFICE_H
#define CROCKET_STORE_OFFICE_H

#include "store/store.h"

/* 0 in a copy; otherwise a number that no other office has had since the store was opened. Take it
 * BEFORE appending, or from `append_batch.office` afterwards. */
uint64_t store_office(struct store *store);

/* For what was appended up to `end` in `office`: CRK_OK once it is readable, and CRK_EBUSY, with no
 * message, until then. CRK_EREADONLY if the office of a confirming store ended first, when the
 * records may yet survive or not; or the error of store_health. It never blocks.
 * The observer's `progress` announces each change. */
int store_check_readable(struct store *store, uint64_t office, int64_t end, crk_error *err);

#define STORE_WAIT_FOREVER UINT64_MAX

/* Blocks while that gives CRK_EBUSY, and gives CRK_ETIMEOUT after `timeout_ms`. Syncs first under
 * SYNC_FLUSH. Not for a loop, nor for a thread that confirms or that ends the office. */
int store_await_readable(struct store *store, uint64_t office, int64_t end, uint64_t timeout_ms,
                         crk_error *err);
/* The same for all that is appended by now, in the present office: use it where store_flush would
 * mean "make it readable". CRK_EREADONLY in a confirming store that is a copy. */
int store_await_appended(struct store *store, uint64_t timeout_ms, crk_error *err);

#endif
