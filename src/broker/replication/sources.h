/* sources.h: the threads that feed the log to others, one for each link. They are made on demand,
 * up to REPLICAS_MAX, and used again.
 * Thread: one at a time, apart from the last two. */
#ifndef CROCKET_BROKER_REPLICATION_SOURCES_H
#define CROCKET_BROKER_REPLICATION_SOURCES_H

#include "broker/replication/source.h"

struct sources;

struct sources *sources_create(const struct source_needs *needs); /* Which it borrows. */
void sources_stop(struct sources *sources); /* Ends every link, and waits for the threads. */
void sources_free(struct sources *sources); /* After that, and after the last ring. */

/* On success these have moved the link away. */
int sources_serve(struct sources *sources, struct link *link, const struct acquaintance *peer,
                  crk_error *err);
int sources_serve_classic(struct sources *sources, struct link *link, int64_t first_report,
                          crk_error *err);

void sources_ring(struct sources *sources); /* Any thread. The log has grown. */
/* Any thread. Ends the links that there are now. None reads the log afterwards. */
void sources_fence(struct sources *sources);

#endif
