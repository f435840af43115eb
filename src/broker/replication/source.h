/* source.h: feeds the log to one Crocket node, as wire.h describes.
 * Thread: that connection's own. */
#ifndef CROCKET_BROKER_REPLICATION_SOURCE_H
#define CROCKET_BROKER_REPLICATION_SOURCE_H

#include "access/access.h"
#include "broker/replication/group_hooks.h"
#include "broker/replication/handshake.h"
#include "broker/replication/replicas.h"

/* Told of each Crocket slave before it first counts as a copy on a connection. May block, and
 * may be called by several threads at once. A failure ends the connection. */
struct slave_observer {
    int (*joining)(void *context, const struct acquaintance *slave, crk_error *err); /* Or NULL. */
    void *context;
};

struct source_needs {
    const struct broker_config *config;
    struct store *store;
    struct replicas *replicas;
    struct access *access; /* Or NULL. */
    struct slave_observer observer;
    const struct group_hooks *group; /* NULL unless the master is elected. */
};

/* From the end of the handshake until the link fails or its bell is cancelled. Returns the cause.
 * The bell must ring when the log grows. The log is read only while the bell is held. */
int source_run(const struct source_needs *needs, struct link *link, const struct acquaintance *peer,
               crk_error *err);

#endif
