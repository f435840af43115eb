/* tail.h: walking the end of the log, whatever the topic. Blocks.
 * Thread: any. */
#ifndef CROCKET_STORE_TAIL_H
#define CROCKET_STORE_TAIL_H

#include "common/protocol/record.h"
#include "store/store.h"

/* The record is borrowed for the call. A failure ends the walk. */
typedef int tail_visitor(void *context, const struct record *record, crk_error *err);

/* Visits each undamaged readable record that begins at `from` or later; any offset will do. */
int store_scan_tail(struct store *store, int64_t from, tail_visitor *visit, void *context,
                    crk_error *err);

#endif
