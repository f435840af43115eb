/* group_hooks.h: how the streams consult a group that elects its master. They decide nothing about
 * epochs: they make member.h's calls for a stream, at both ends, under the group's lock.
 * The member's `fence` must call replication_fence and follower_aim, and its `follow` the latter.
 * Thread: the streams' own, several at once. */
#ifndef CROCKET_BROKER_REPLICATION_GROUP_HOOKS_H
#define CROCKET_BROKER_REPLICATION_GROUP_HOOKS_H

#include "common/base/core.h"

struct member;

struct group_hooks {
    /* A follower writes to its store between these two, so the store's observers run there too. */
    struct member *(*lock)(void *context);
    void (*unlock)(void *context);
    /* Without the lock, and with no bell held: the member may stand down, and fence the caller. */
    void (*met_damage)(void *context);
    void *context;
    int64_t own_id; /* The brokerId that this member has as a slave. */
};

#endif
