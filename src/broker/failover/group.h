/* group.h: a broker's part in a failover group. It joins the member's decisions to the store, the
 * streams and the election, and opens the broker for clients while it is the master.
 *
 * One lock guards the member. The election and the statuses have a loop of their own, the streams
 * their threads, and the services are started and stopped on one more, since that may block.
 * Thread: the one that made the loops, unless a function says otherwise. In a broker that is in no
 * group, all of these do nothing. */
#ifndef CROCKET_BROKER_FAILOVER_GROUP_H
#define CROCKET_BROKER_FAILOVER_GROUP_H

#include "broker/config.h"
#include "broker/failover/group_state.h"

/* The services that go with a role. These block, and are called one at a time. */
struct group_duties {
    void *context;
    void (*rest)(void *context); /* Refuses writes, lets those under way end, and stops them. */
    int (*lead)(void *context, crk_error *err);   /* At rest, once the store takes appends. */
    int (*follow)(void *context, crk_error *err); /* Whatever came before. */
};

struct group_needs {
    const struct broker_config *config;
    struct store *store;
    struct identity *identity;
    struct role *role;
    struct replication *replication;
    struct follower *follower;
    struct registration *registration;
    struct group_duties duties;
};

/* Before the store is opened. Refuses a member's store to a broker that is in no group, which would
 * show consumers what was never confirmed, and lack what the others have confirmed since. */
int group_check_store(const struct broker_config *config, crk_error *err);

struct failover *group_create(const struct group_needs *needs);
/* Before the loops run: recalls what this member has promised, and binds the election port. */
int group_join(struct failover *f, crk_error *err);
void group_start(struct failover *f); /* Once they run. */
/* Once no request arrives any more. A master first hands over, if anybody can take the office. The
 * broker is a slave afterwards, and follows nobody. */
void group_stop(struct failover *f);
void group_free(struct failover *f); /* After the streams have ended. Takes NULL too. */

#endif
