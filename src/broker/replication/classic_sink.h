/* classic_sink.h: following an Apache RocketMQ master, its log and its metadata.
 * Thread: the follower's. */
#ifndef CROCKET_BROKER_REPLICATION_CLASSIC_SINK_H
#define CROCKET_BROKER_REPLICATION_CLASSIC_SINK_H

#include "broker/config.h"
#include "broker/export/documents.h"
#include "broker/replication/bell.h"
#include "broker/replication/master.h"

struct classic_sink_needs {
    const struct broker_config *config;
    struct store *store; /* A copy. */
    const struct document_owners *owners;
    struct master *master;            /* Told of FOLLOW_COPYING, and of the offsets heard. */
    const char *address, *ha_address; /* The master has just answered at `address` as Apache. */
    struct bell *bell;                /* Cancelled to end the call. */
};

/* Copies over one connection, and polls the metadata meanwhile, until that fails or `bell` ends
 * it (CRK_OK). Nothing of it runs afterwards. The follower logs the cause, and acts on it:
 * CRK_ENOTFOUND, retention has passed this log, so it is wiped; CRK_ECORRUPT, this log has
 * diverged; anything else, it asks again shortly. */
int classic_sink_run(const struct classic_sink_needs *needs, crk_error *err);

#endif
