/* replication.h: how slaves stand with their masters, and the operations of running a group.
 * Thread: any but the client's loop; every call that takes a remoting blocks. */
#ifndef CROCKET_ADMIN_REPLICATION_H
#define CROCKET_ADMIN_REPLICATION_H

#include "admin/document.h"
#include "common/protocol/json_writer.h"

/* Texts borrow from the status. What a broker does not report is SLICE_NONE or -1. */
struct ha_replica {
    struct slice peer;    /* The other end of the link. */
    struct slice address; /* Of its port for requests. */
    int64_t id, acknowledged, lag_bytes, bytes_per_second, sent_from;
    bool in_sync, diverged;
};

struct ha_upstream {
    struct slice master, state, problem;
    int64_t end, master_end, bytes_per_second, last_read_ms, last_write_ms, master_flushed;
};

struct ha_status {
    struct document document;
    bool is_master;
    int64_t end, in_sync_count;  /* Of a master. */
    struct ha_upstream upstream; /* Of a slave. */
    struct ha_replica *replicas;
    size_t replica_count;
};

/* On failure the status is empty. Apache 4.9 refuses. */
int admin_ha_status(struct remoting *r, const char *address, struct ha_status *status,
                    crk_error *err);
void ha_status_free(struct ha_status *status);
/* Writes the members "master" and "commitLogMaxOffset", and then for a master "inSyncCount" and
 * "slaves": [{peer, address, brokerId, ackOffset, lagBytes, bytesPerSecond, inSync, diverged}], or
 * for a slave "masterAddress", "state", "problem", "lagBytes" and others. What is unknown is left
 * out. */
void ha_status_write_json(const struct ha_status *status, struct json_writer *w);

struct reseeding {
    int64_t common_offset, saved_bytes;
    char *saved_path; /* NULL if the master has all that the slave had. The caller frees it. */
};

/* Returns once the slave has saved its tail. It then empties its store and copies by itself. */
int admin_reseed(struct remoting *r, const char *address, struct reseeding *result, crk_error *err);

/* Changes one NameServer's routes to a broker group, and gives how many topics that touched. */
int admin_allow_writes(struct remoting *r, const char *name_server, struct slice broker_name,
                       bool allow, int64_t *topics, crk_error *err);

#endif
