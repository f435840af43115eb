/* traffic.h: what the broker's features report, put in the terms of series.h.
 * Thread: any. */
#ifndef CROCKET_BROKER_METRICS_TRAFFIC_H
#define CROCKET_BROKER_METRICS_TRAFFIC_H

#include "broker/metrics/series.h"
#include "store/append.h"

/* After store_append: counts the items that were stored, each under its queue's topic. */
void traffic_count_appended(enum series_kind kind, const struct append_batch *batch);
/* The group has been given `count` messages of a queue, and has then read up to `next`. */
void traffic_count_served(struct slice group, const struct queue *queue, int64_t next, size_t count,
                          size_t bytes);
void traffic_count_verdict(const struct record *half, bool commits);

#endif
