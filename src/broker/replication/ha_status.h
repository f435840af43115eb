/* ha_status.h: the body of REQ_GET_BROKER_HA_STATUS: Apache's HARuntimeInfo, with more fields.
 * Thread: any. */
#ifndef CROCKET_BROKER_REPLICATION_HA_STATUS_H
#define CROCKET_BROKER_REPLICATION_HA_STATUS_H

#include "broker/replication/replication.h"

void ha_status_write(const struct replication_needs *needs, struct buf *out);

#endif
