/* group_source.h: what a source adds to its stream as the master of a group that elects one.
 * Thread: the source's. */
#ifndef CROCKET_BROKER_REPLICATION_GROUP_SOURCE_H
#define CROCKET_BROKER_REPLICATION_GROUP_SOURCE_H

#include "broker/failover/member.h"
#include "broker/replication/group_hooks.h"
#include "broker/replication/link.h"

/* Set the first three, and zero the rest. */
struct group_source {
    const struct group_hooks *hooks;
    struct store *store;
    struct link *link;

    bool greeted; /* The follower has a stream with the member. */
    bool damage_reported;
    int64_t follower_readable;
    struct member_stream stream;
    int64_t told_confirm;
    uint64_t confirm_due_ms;
};

/* Answers a MEMBER_HELLO in the link's `out`. Fails unless this is the master. */
int group_source_greet(struct group_source *g, const struct wire_frame *frame, crk_error *err);
/* Turns the verdict on a slave into that on a member. */
void group_source_amend(const struct wire_hello *hello, struct wire_verdict *verdict);
int group_source_take_ack(struct group_source *g, const struct wire_frame *frame, crk_error *err);

/* Adds a CONFIRM to the link's `out`, if one is due. The log has been sent up to `sent`. */
void group_source_add_confirm(struct group_source *g, int64_t sent, uint64_t now_ms);
/* When that should be called again, or UINT64_MAX. */
uint64_t group_source_due_ms(const struct group_source *g, int64_t sent);

#endif
