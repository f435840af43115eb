/* source_opening.h: a source's link from the handshake to the start of its stream: the verdict, the
 * seed and the first acknowledgement. Only for source.c.
 * Thread: that connection's own. */
#ifndef CROCKET_BROKER_REPLICATION_SOURCE_OPENING_H
#define CROCKET_BROKER_REPLICATION_SOURCE_OPENING_H

#include "broker/replication/group_source.h"
#include "broker/replication/pace.h"
#include "broker/replication/source.h"
#include "broker/replication/users_copy.h"

enum { SOURCE_BATCH_SIZE = MIB };

struct source {
    const struct source_needs *needs;
    struct store *store;
    struct link *link;
    const struct acquaintance *peer;
    struct group_source group;
    struct wire_hello hello;
    struct wire_verdict verdict;
    bool lineage_settled;      /* The store took writes at the verdict. */
    struct replica *replica;   /* Only for a slave. */
    struct store_feed *feed;   /* Only once there is a stream. */
    int64_t offset;            /* Of what is to be sent next. */
    struct users_source users; /* Likewise. */
    struct pace pace;
    int64_t told_min;
    uint64_t heartbeat_due_ms;
};

/* May set `replica` and `feed` even if it fails. */
int source_open(struct source *s, crk_error *err);
/* For a failure of this side's, between two frames. Returns its code. */
int source_refuse(struct source *s, const crk_error *err);

#endif
