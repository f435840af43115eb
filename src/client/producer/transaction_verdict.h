/* transaction_verdict.h: telling a broker what has become of a transaction. Thread: any. */
#ifndef CROCKET_CLIENT_PRODUCER_TRANSACTION_VERDICT_H
#define CROCKET_CLIENT_PRODUCER_TRANSACTION_VERDICT_H

#include "client/core/session.h"

/* Where a message lies that awaits its verdict. */
struct half {
    struct slice topic, id, broker_name;
    int64_t queue_offset, log_offset;
    const char *address; /* The broker's. */
    conn_id conn;        /* The one that a check came on, or 0. */
};

/* One-way, since the broker checks back if it is lost. Sends only a commit or a rollback. */
void verdict_send(struct session *s, const struct half *half, crk_verdict verdict);

#endif
