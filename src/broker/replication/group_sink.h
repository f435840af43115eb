/* group_sink.h: what a sink adds to its stream as a follower in a group that elects its master.
 * Without hooks, as in a slave, the calls from group_sink_lock on let everything pass.
 * Thread: the sink's. */
#ifndef CROCKET_BROKER_REPLICATION_GROUP_SINK_H
#define CROCKET_BROKER_REPLICATION_GROUP_SINK_H

#include "broker/failover/member.h"
#include "broker/replication/group_hooks.h"
#include "broker/replication/link.h"

/* Set the first, and zero the rest. */
struct group_sink {
    const struct group_hooks *hooks; /* Or NULL. */

    /* For the owner to read, after group_sink_meet. */
    enum member_verdict verdict;
    int64_t shared;          /* Where the two logs part. */
    int64_t master_readable; /* A seed would be made there, or later. */

    bool opened;
    struct member_stream stream;
};

/* Exchanges hello and greeting, which cuts the log. Blocks. */
int group_sink_meet(struct group_sink *g, struct link *link, int64_t readable, crk_error *err);
/* Turns suspect for good, so that the store may be wiped. */
int group_sink_give_up(struct group_sink *g, crk_error *err);

/* After CRK_OK from either of these, no fence comes until group_sink_unlock. The second is for
 * copying from `offset`, the log's end, up to `*limit`. */
int group_sink_lock(struct group_sink *g, struct link *link, crk_error *err);
int group_sink_lock_copy(struct group_sink *g, int64_t offset, int64_t *limit, crk_error *err);
void group_sink_unlock(struct group_sink *g);

int group_sink_add_ack(struct group_sink *g, int64_t held, struct buf *out, crk_error *err);
int group_sink_take_confirm(struct group_sink *g, const struct wire_frame *frame, crk_error *err);
void group_sink_close(struct group_sink *g); /* Harmless if it is closed, or zeroed. */

#endif
