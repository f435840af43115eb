/* apache_metadata.h: Apache's log holds no metadata, so its slave asks for it again and again.
 * Topics, groups and consume modes take effect at once. What speaks of a place in the log (consumer
 * offsets, the services' cursors, a topic's deletion) waits until the copy is as long as the
 * master's log was afterwards, so a promoted slave can repeat work and never skips it.
 * Thread: one of its own, between these two calls. */
#ifndef CROCKET_BROKER_REPLICATION_APACHE_METADATA_H
#define CROCKET_BROKER_REPLICATION_APACHE_METADATA_H

#include "broker/replication/classic_sink.h"

struct apache_metadata;

/* Only while the log is known to be a first part of the master's. `needs` is borrowed. */
int apache_metadata_start(const struct classic_sink_needs *needs, struct apache_metadata **metadata,
                          crk_error *err);
void apache_metadata_stop(struct apache_metadata *metadata); /* Frees it too. */

#endif
