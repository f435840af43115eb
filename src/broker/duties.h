/* duties.h: the services that go with a role: those that append for a master, and the following of
 * offsets for a slave.
 * Thread: the one that made the loops. */
#ifndef CROCKET_BROKER_DUTIES_H
#define CROCKET_BROKER_DUTIES_H

#include "broker/failover/group.h"
#include "broker/services.h"

/* Follows if the store is a copy, and leads otherwise. On failure nothing has started. */
int duties_start(struct services *s, enum purpose purpose, crk_error *err);
/* Ends those of either role. Afterwards the log has all that a successor needs. */
void duties_stop(struct services *s);
struct group_duties duties_for_group(struct services *s); /* Which calls them on its own thread. */

#endif
