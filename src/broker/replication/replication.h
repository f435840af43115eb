/* replication.h: the serving side of replication: haListenPort, a thread for each node that copies
 * this one's log, and the requests that ask about them.
 * Thread: the one that made the loops, unless a function says otherwise. */
#ifndef CROCKET_BROKER_REPLICATION_REPLICATION_H
#define CROCKET_BROKER_REPLICATION_REPLICATION_H

#include "broker/identity.h"
#include "broker/replication/source.h"
#include "common/net/request.h"

struct replication;
struct role;

struct replication_needs {
    const struct broker_config *config;
    struct loops *loops;
    struct store *store;
    struct replicas *replicas;
    struct identity *identity;
    struct role *role;
};

struct replication *replication_create(const struct replication_needs *needs);
/* Opens the port, before the loops run. `observer` is copied, and may be NULL. */
int replication_listen(struct replication *r, const struct slave_observer *observer,
                       crk_error *err);
/* Once nothing more is appended: gives slaves a moment to take the rest of the log. */
void replication_drain(struct replication *r);
/* Closes the port and ends every link. After loops_stop, and before loops_free. Takes NULL too. */
void replication_stop(struct replication *r);
void replication_free(struct replication *r); /* Once the store's observer is gone. Takes NULL. */

/* Any thread. For the store's observer: the appended offset has moved. */
void replication_appended(struct replication *r);

/* How this node stands with the one that it copies. */
struct upstream {
    const char *state; /* A literal: "searching", "copying", "diverged", "reseeding", ... */
    char address[ADDRESS_TEXT_SIZE]; /* The master's replication port; empty if unknown. */
    bool connected, classic;
    int64_t master_end;                  /* As last heard; 0 if unknown. */
    int64_t last_read_ms, last_write_ms; /* On the wall clock. */
    int64_t bytes_per_second;
    char problem[256]; /* Why it is not copying; or empty. */
};

/* Any thread. What REQ_GET_BROKER_HA_STATUS says from now on. */
void replication_report_upstream(struct replication *r, const struct upstream *upstream);

request_handler replication_handle_info;   /* REQ_GET_REPLICATION_INFO */
request_handler replication_handle_status; /* REQ_GET_BROKER_HA_STATUS */

#endif
