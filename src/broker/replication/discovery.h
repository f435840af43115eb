/* discovery.h: finding the other nodes of this group, and asking what they are.
 * Thread: any but a loop: it blocks. */
#ifndef CROCKET_BROKER_REPLICATION_DISCOVERY_H
#define CROCKET_BROKER_REPLICATION_DISCOVERY_H

#include "broker/replication/master.h"
#include "broker/replication/roster.h"
#include "broker/role.h"

struct node {
    enum master_kind kind;
    char ha_address[ADDRESS_TEXT_SIZE]; /* Empty for Apache's, which does not say. */
    bool diverged;
};

/* Asks on the node's port for requests. Without a clear answer it fails, and so never guesses.
 * `bell` may be NULL. */
int discovery_ask(const char *address, struct bell *bell, struct node *node, crk_error *err);

/* Adds the slaves of this broker's name that any NameServer lists. */
void discovery_list_slaves(const struct broker_config *config, struct members *slaves);

/* NameServers name no master that is down, or yet to register with them after their own restart. */
bool discovery_recall_master(const char *store_root, struct master_addresses *master);
int discovery_remember_master(const char *store_root, const struct master_addresses *master,
                              crk_error *err);

#endif
