/* follower.h: the thread that keeps a slave connected to its master, and re-seeds it.
 * Thread: the one that made the loops, unless a function says otherwise. */
#ifndef CROCKET_BROKER_REPLICATION_FOLLOWER_H
#define CROCKET_BROKER_REPLICATION_FOLLOWER_H

#include "broker/config.h"
#include "broker/export/documents.h"
#include "broker/replication/group_hooks.h"
#include "broker/role.h"
#include "common/net/request.h"

struct follower_needs {
    const struct broker_config *config;
    struct loops *loops;
    struct store *store;
    struct identity *identity;
    struct role *role;
    struct master *master;
    struct document_owners owners;
};

struct access;
struct follower;

struct follower *follower_create(const struct follower_needs *needs);
/* Before follower_start: the master's users replace those of `access`, which is borrowed. */
void follower_share_users(struct follower *f, struct access *access);
void follower_free(struct follower *f); /* Once stopped. */

/* These two may alternate, while the loops run. The store is a copy in between. `spent` is called,
 * on any thread, when the follower has ended because the store must be wiped. */
void follower_start(struct follower *f, void (*spent)(void));
void follower_stop(struct follower *f); /* Harmless if it is not running. */
bool follower_is_spent(struct follower *f);

/* Before it starts: it then follows only where it is aimed, and runs whatever this member's role.
 * `hooks` is borrowed. */
void follower_join_group(struct follower *f, const struct group_hooks *hooks);
/* Any thread, under the group's lock. Ends the stream, without waiting, and follows `master` from
 * now on, dialling again as often as need be; NULL follows nobody. */
void follower_aim(struct follower *f, const struct master_addresses *master);

request_handler follower_handle_reseed; /* REQ_RESEED_SLAVE */

#endif
