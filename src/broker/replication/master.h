/* master.h: what a slave has learnt from its master, and how copying goes. The follower and its
 * sinks write it, and anybody may look. Where the NameServers say that the master is: see role.h.
 * Thread: any, apart from create and free. No call blocks for long, so loops may make them. */
#ifndef CROCKET_BROKER_REPLICATION_MASTER_H
#define CROCKET_BROKER_REPLICATION_MASTER_H

#include "common/net/address.h"

enum master_kind { MASTER_UNKNOWN, MASTER_CROCKET, MASTER_APACHE };

enum follow_state {
    FOLLOW_SEEKING,  /* No stream is open. */
    FOLLOW_COPYING,  /* The master has accepted this slave. */
    FOLLOW_DIVERGED, /* This log has records that the master's lacks. */
};

struct master_view {
    char address[ADDRESS_TEXT_SIZE];    /* For requests; empty while unknown. */
    char ha_address[ADDRESS_TEXT_SIZE]; /* For the stream; likewise. */
    enum master_kind kind;              /* As it last answered at `address`. */
    enum follow_state state;
    int64_t min_offset, end_offset; /* Of its log when it last said; -1 until then. */
    int64_t heard_wall_ms;          /* When that was. */
    char problem[sizeof(((crk_error *)0)->message)]; /* Why nothing is being copied, or empty. */
};

struct master;
struct role;

/* `role` is told where the master's log begins. It may be NULL. */
struct master *master_create(struct role *role);
void master_free(struct master *master);

void master_look(struct master *master, struct master_view *view);
/* These cost one atomic load. */
bool master_is_connected(const struct master *master);
int64_t master_end_offset(const struct master *master);

/* For the follower and its sinks. */
void master_found(struct master *master, const char *address, const char *ha_address,
                  enum master_kind kind);
void master_set_state(struct master *master, enum follow_state state, const char *problem);
/* A negative offset leaves the last one. */
void master_heard(struct master *master, int64_t min_offset, int64_t end_offset);

#endif
