/* role.h: what this broker is within its group at the moment, and what it knows of its master.
 * The role can change while clients are connected, so ask each time: that costs one atomic load.
 * Thread: any, apart from create and free. */
#ifndef CROCKET_BROKER_ROLE_H
#define CROCKET_BROKER_ROLE_H

#include "common/base/error.h"
#include "common/net/address.h"

enum { MASTER_BROKER_ID = 0 };

struct role;

struct role *role_create(int64_t broker_id); /* It may not write yet. */
void role_free(struct role *role);

/* False on a slave. A write that races with a change of role fails in the store. */
bool role_may_write(const struct role *role);
int64_t role_broker_id(const struct role *role);
/* For whoever starts and stops the services that depend on it. */
void role_set_may_write(struct role *role, bool may_write);

/* What is registered. Of two brokers that claim one id, NameServers believe the higher version. */
struct claim {
    int64_t broker_id, state_version;
};

struct claim role_claim(struct role *role);
void role_set_claim(struct role *role, struct claim claim);

/* In a failover group, the members and not the NameServers say who the master is. */
void role_join_group(struct role *role); /* Before any other thread has the role. */
bool role_is_in_group(const struct role *role);
/* Why a member takes no writes, as a clause. */
void role_set_refusal(struct role *role, const char *cause);
/* Fails with `code`, and says why this broker takes no writes and who does. */
int role_refuse(struct role *role, int code, crk_error *err);

/* Both as "host:port", or empty while unknown. */
struct master_addresses {
    char rpc[ADDRESS_TEXT_SIZE], replication[ADDRESS_TEXT_SIZE];
};

/* The last that was named, by a NameServer or from the disk. False if there is none yet. */
bool role_master(struct role *role, struct master_addresses *master);
void role_set_master(struct role *role, const struct master_addresses *master);
/* One watcher, told when the addresses change; NULL removes it. It runs under the role's lock,
 * often on a loop, so it only passes the news on. */
void role_watch_master(struct role *role, void (*changed)(void *context), void *context);

/* Where the master's log begins, or 0 until it has said. Age alone deletes nothing of a slave's
 * from there on. A master carries timers forward before it deletes, so a new beginning counts only
 * once `own_end` has reached the end that was first reported with it. */
int64_t role_master_min_offset(struct role *role, int64_t own_end);
void role_set_master_range(struct role *role, int64_t min_offset, int64_t end_offset);

#endif
