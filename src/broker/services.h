/* services.h: the broker's features, wired to each other. Only the broker and its request table
 * include this: a feature is given the few things that it needs.
 * Thread: the one that made the loops, unless a function says otherwise. */
#ifndef CROCKET_BROKER_SERVICES_H
#define CROCKET_BROKER_SERVICES_H

#include "broker/config.h"
#include "common/net/conn.h"
#include "store/store.h"

struct services {
    const struct broker_config *config;
    struct store *store;
    struct loops *loops;
    struct access *access; /* NULL if it failed to open, which services_start reports. */
    crk_error access_failure;
    struct access_requests *access_requests;
    struct gate *gate; /* NULL if nothing is checked. */
    struct role *role;
    struct master *master;
    struct replicas *replicas;
    struct replication *replication;
    struct identity *identity;
    struct commit_wait *commit_wait;
    struct readers *readers;
    struct parking *parking;
    struct topics *topics;
    struct groups *groups;
    struct bitmaps *bitmaps;
    struct clients *clients;
    struct modes *modes;
    struct assign *assign;
    struct ordered *ordered;
    struct scripts *scripts;
    struct locks *locks;
    struct offsets *offsets;
    struct send *send;
    struct replies *replies;
    struct pulls *pulls;
    struct pops *pops;
    struct queues *queues;
    struct expiry *expiry;
    struct timers *timers;
    struct recalls *recalls;
    struct delay *delay;
    struct retry *retry;
    struct query *query;
    struct transactions *transactions;
    struct resets *resets;
    struct status *status;
    struct export *export;
    struct probes *probes;
    struct purges *purges;
    struct inspector *inspector;
    struct reconfigure *reconfigure;
    struct follower *follower;         /* The broker starts and stops it. */
    struct failover *failover;         /* Likewise. */
    struct registration *registration; /* The broker starts it last and stops it first. */
};

/* A hand-back starts and stops with no request between, and may lack the broker's settings. */
enum purpose { PURPOSE_SERVE, PURPOSE_HAND_BACK };

/* They observe the store from then on. */
struct services *services_create(const struct broker_config *config, struct store *store,
                                 struct loops *loops);
/* Before the loops run, so before any request. Follows if the store is a copy, and leads
 * otherwise. On failure nothing has started. */
int services_start(struct services *s, enum purpose purpose, crk_error *err);

/* Stores the cursors, makes the store a copy and registers that, while the loops run and clients
 * stay connected. Blocks, and may be repeated. Nothing may be copying into the store meanwhile.
 * The broker takes no writes even after a failure. */
int services_follow(struct services *s, int64_t broker_id, crk_error *err);

/* While the loops still run, but no request arrives any more. A failure means that the files
 * under config/ are out of date. */
int services_stop(struct services *s, crk_error *err);
/* After loops_free, with the store's observer removed and the store still open. Takes NULL too. */
void services_free(struct services *s);

void services_connection_closed(struct services *s, struct conn *conn); /* On its loop. */

#endif
