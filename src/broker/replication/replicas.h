/* replicas.h: who is copying this broker's log, and how much of it each holds. One broker id counts
 * once however many connections it has. Apache's slaves give no id, so each of their hosts does.
 * Does no I/O and reads no clock.
 * Thread: any; one at a time for each replica. */
#ifndef CROCKET_BROKER_REPLICATION_REPLICAS_H
#define CROCKET_BROKER_REPLICATION_REPLICAS_H

#include "common/net/address.h"

enum {
    REPLICAS_MAX = 32,
    REPLICA_CLASSIC_ID = -1,
    /* A diverged slave stays listed for so long after it leaves, unless it returns. */
    REPLICA_LINGER_MS = 60000,
};

struct replicas;
struct replica;

struct replicas *replicas_create(void);
void replicas_free(struct replicas *replicas); /* Takes NULL too. */
/* Before any replica joins. `changed` follows each change in what the next two functions give, on
 * the replica's thread and under no lock. It must be quick. */
void replicas_observe(struct replicas *replicas, void (*changed)(void *context), void *context);

/* These two take no lock, and know only slaves that are connected now, so both can fall. */
/* The offset up to which at least `slaves` of them hold the log: -1 if there are not so many, and
 * INT64_MAX for 0. */
int64_t replicas_held_offset(const struct replicas *replicas, size_t slaves);
/* How many are less than `gap` bytes behind `end`. */
size_t replicas_in_sync(const struct replicas *replicas, int64_t end, int64_t gap);

enum replica_state {
    REPLICA_COPYING, /* The only one that counts. */
    REPLICA_DIVERGED,
};

struct replica_facts {
    int64_t id;                      /* Or REPLICA_CLASSIC_ID. */
    struct host peer;                /* The other end of the connection. */
    char address[ADDRESS_TEXT_SIZE]; /* Of its port for requests; empty if unknown. */
    enum replica_state state;
    int64_t start; /* Where the stream begins. It is taken to hold what comes before. */
};

/* NULL if there are REPLICAS_MAX already. */
struct replica *replicas_join(struct replicas *replicas, const struct replica_facts *facts,
                              uint64_t now_ms);
void replica_leave(struct replica *replica, uint64_t now_ms); /* Takes NULL too. */
/* The log up to `offset` is on its way. */
void replica_sent(struct replica *replica, int64_t offset, uint64_t now_ms);
/* CRK_EPROTO if that is more than was sent: the caller must then end the connection. */
int replica_acknowledge(struct replica *replica, int64_t offset, crk_error *err);

struct replica_status {
    struct replica_facts facts;
    int64_t acknowledged;
    int64_t bytes_per_second;
};

size_t replicas_list(struct replicas *replicas, struct replica_status list[REPLICAS_MAX],
                     uint64_t now_ms);

#endif
