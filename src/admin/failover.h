/* failover.h: the state of a group that elects its master, and handing the office over. An
 * `address` is any member's, or that of one of Apache's controllers.
 * Thread: any but the client's loop; every call that takes a remoting blocks. */
#ifndef CROCKET_ADMIN_FAILOVER_H
#define CROCKET_ADMIN_FAILOVER_H

#include "admin/document.h"

enum { ELECT_ANY_MEMBER = -1 };

/* The document's "replicasInfoTable" has the group under its name. It is the master's view if
 * that can be reached, and otherwise the asked member's. */
int admin_sync_state(struct remoting *r, const char *address, const char *broker_name,
                     struct document *state, crk_error *err);
/* One broker's own table, as Apache's EpochEntryCache. */
int admin_epochs(struct remoting *r, const char *address, struct document *epochs, crk_error *err);
/* Returns once another member has the office. The reply's fields name it. */
int admin_elect(struct remoting *r, const char *address, const char *cluster,
                const char *broker_name, int64_t broker_id, struct document *result,
                crk_error *err);

#endif
