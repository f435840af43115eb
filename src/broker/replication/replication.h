/* replication.h: the serving side of replication: haListenPort, a thread for each node that copies
 * this one's log, and the requests that ask about them.
 * Thread: the one that made the loops, unless a function says otherwise. */
#ifndef CROCKET_BROKER_REPLICATION_REPLICATION_H
#define CROCKET_BROKER_REPLICATION_REPLICATION_H

#include "broker/identity.h"
#include "broker/replication/group_hooks.h"
#include "broker/replication/source.h"
#include "common/net/request.h"

struct master;
struct replication;
struct role;

struct replication_needs {
    const struct broker_config *config;
    struct loops *loops;
    struct store *store;
    struct replicas *replicas;
    struct identity *identity;
    struct role *role;
    struct master *master;
};

struct replication *replication_create(const struct replication_needs *needs);
/* Before the loops run. It is copied. */
void replication_observe(struct replication *r, const struct slave_observer *observer);
/* Before the loops run: those that are vouched for get its users too. It is borrowed. */
void replication_share_users(struct replication *r, struct access *access);
/* Before the loops run: only the group's members are served from then on. `hooks` is borrowed. */
void replication_join_group(struct replication *r, const struct group_hooks *hooks);
/* Any thread, under the group's lock. Ends every link: none reads the log once this returns. It may
 * wait for one batch to be read, but never for a thread that wants that lock. */
void replication_fence(struct replication *r);
/* Before the loops run. The port closes, and every link ends, when they stop. */
int replication_listen(struct replication *r, crk_error *err);
/* Once nothing more is appended: gives slaves a moment to take the rest of the log. */
void replication_drain(struct replication *r);
void replication_free(struct replication *r); /* After loops_free. Takes NULL too. */

request_handler replication_handle_info;   /* REQ_GET_REPLICATION_INFO */
request_handler replication_handle_status; /* REQ_GET_BROKER_HA_STATUS */

#endif
