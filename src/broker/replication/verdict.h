/* verdict.h: whether another node's log is a beginning of this one's, judged by content.
 * Thread: any but a loop's. */
#ifndef CROCKET_BROKER_REPLICATION_VERDICT_H
#define CROCKET_BROKER_REPLICATION_VERDICT_H

#include "broker/replication/wire.h"

int verdict_reach(struct store *store, const struct wire_hello *hello, struct wire_verdict *verdict,
                  crk_error *err);

#endif
