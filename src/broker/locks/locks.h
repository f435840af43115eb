/* locks.h: the queue locks of ordered consumers. A lock belongs to a client id, not to a
 * connection: a client that has lost its connection may still be consuming, so only time or an
 * unlock frees it. Thread: any. */
#ifndef CROCKET_BROKER_LOCKS_LOCKS_H
#define CROCKET_BROKER_LOCKS_LOCKS_H

#include "common/net/request.h"

enum { LOCKS_MAX = 1024 * 1024, LOCKS_PER_REQUEST_MAX = 65536 };

struct locks;

struct locks *locks_create(void);
void locks_free(struct locks *locks); /* Takes NULL too. */

/* Whether a member of the group holds a lock that has not expired. */
bool locks_group_holds_any(struct locks *locks, struct slice group);

request_handler locks_handle_lock;   /* 41 */
request_handler locks_handle_unlock; /* 42 */

#endif
