/* scrape.h: the text of /metrics. See docs/metrics.md.
 * Thread: any but a loop's, as it blocks. */
#ifndef CROCKET_BROKER_METRICS_SCRAPE_H
#define CROCKET_BROKER_METRICS_SCRAPE_H

#include "broker/metrics/exposition.h"
#include "broker/metrics/monitor.h"

#define STORAGE_LABELS ",storage_medium=\"disk\",storage_type=\"local\""
#define PROTOCOL_LABEL ",protocol_type=\"remoting\""

void scrape_write(const struct monitored *broker, struct buf *out);

/* Its parts. */
void scrape_counts(const struct monitored *broker, struct exposition *e);
void scrape_lag(const struct monitored *broker, struct exposition *e);
void scrape_connections(const struct monitored *broker, struct exposition *e);

/* labels.c: Apache's labels. */
bool is_system_topic(const struct monitored *broker, struct slice topic);
bool is_system_group(struct slice group);
/* consumer_group, is_retry, is_system and topic. */
void label_consumption(const struct monitored *broker, struct buf *labels, struct slice topic,
                       struct slice group);

/* rpc.c: timing requests, as the detail of SERIES_REQUESTS. */
void rpc_time_replies(bool on);
void label_request(struct buf *labels, uint32_t detail);

#endif
