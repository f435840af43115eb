/* scan.h: how far and for how long one read searches for a filter's messages.
 * Thread: the reader's. */
#ifndef CROCKET_BROKER_FILTER_SCAN_H
#define CROCKET_BROKER_FILTER_SCAN_H

#include "broker/filter/filter.h"

/* When the reads that one request now makes with `reader` should end, by uv_hrtime. */
uint64_t filter_deadline_ns(const struct store_reader *reader);

/* Gives a query its tests, its `scan_max`, and for SQL92 a deadline unless it has one. The query
 * borrows the filter, which may be NULL. CRK_EBUSY if the expression is too long for a loop. */
int filter_prepare(struct filter *filter, const struct store_reader *reader,
                   struct read_query *query, crk_error *err);

#endif
