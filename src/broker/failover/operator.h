/* operator.h: the requests that Apache's tools send to a controller, answered by a member for its
 * own group. The service is the `struct failover`. A broker in no group refuses them all.
 * Thread: the request's loop. */
#ifndef CROCKET_BROKER_FAILOVER_OPERATOR_H
#define CROCKET_BROKER_FAILOVER_OPERATOR_H

#include "common/net/request.h"

/* Names the master as the controllers' leader, so that the next request goes there. Without a
 * master, the member names itself. */
request_handler operator_handle_metadata;
request_handler operator_handle_sync_state; /* Apache's BrokerReplicasInfo, with more fields. */
request_handler operator_handle_epochs;     /* Apache's EpochEntryCache. */
/* At the master. Replies once another member has the office, or that none has it yet. */
request_handler operator_handle_elect;

#endif
