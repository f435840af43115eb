/* classic_source.h: feeds the log to one of Apache's slaves, in its own stream.
 * Thread: that connection's own. */
#ifndef CROCKET_BROKER_REPLICATION_CLASSIC_SOURCE_H
#define CROCKET_BROKER_REPLICATION_CLASSIC_SOURCE_H

#include "broker/replication/source.h"

/* Runs until the link fails or its bell is cancelled, and returns the cause, which the caller logs
 * before it closes the link. `first_report` has been consumed, and is in 0..the appended offset.
 * No haSecret is set. The link's bell, if armed, rings when the log grows; its timeout is
 * haHousekeepingInterval. This function joins and leaves `needs->replicas`. */
int classic_source_run(const struct source_needs *needs, struct link *link, int64_t first_report,
                       crk_error *err);

#endif
