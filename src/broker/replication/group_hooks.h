/* group_hooks.h: how the stream consults a group that elects its master. The stream decides nothing
 * about epochs: it carries the group's greeting unread, and does as the hooks say.
 *
 *     follower                         master
 *     CLAIM of the epoch it expects    greet
 *     greeted, which cuts its log      OFFICE, with the greeting
 *     HELLO                            VERDICT and any seed, as between a slave and its master
 *     reach, before each run and ack   DATA and CONFIRM, from confirm_offset
 *     ACK with its last epoch          acknowledged
 *
 * The group ends streams with replication_fence and follower_aim. A hook may still be called for a
 * stream that has just been ended, so each names its epoch, and must refuse or ignore an old one.
 * No hook is called under a lock that those two take, so the group may call them under its own.
 * Thread: the streams' own, several at once. A hook may block, and a failure ends its stream. */
#ifndef CROCKET_BROKER_REPLICATION_GROUP_HOOKS_H
#define CROCKET_BROKER_REPLICATION_GROUP_HOOKS_H

#include "common/base/buf.h"
#include "common/base/error.h"

enum { GROUP_GREETING_MAX = 16 * MIB };

/* Where a follower stands. */
struct copy_step {
    int64_t last_epoch; /* Of its table, which its acknowledgements carry. */
    int64_t limit;      /* It may copy up to here, where the next epoch begins; or INT64_MAX. */
};

struct group_hooks {
    void *context;
    int64_t own_id; /* The brokerId that this member has as a slave. `peer_id` is the other's. */

    /* On the master. */
    /* Fails, with the cause, unless this is the master of `epoch`. Appends the greeting. */
    int (*greet)(void *context, int64_t epoch, int64_t peer_id, struct buf *greeting,
                 crk_error *err);
    /* The follower holds the log up to `offset`, which is no more than it was sent. This comes at
     * least with each heartbeat, and so may repeat. */
    int (*acknowledged)(void *context, int64_t epoch, int64_t peer_id, int64_t last_epoch,
                        int64_t offset, crk_error *err);
    /* Or 0 while there is none. Called for each batch, so it should take no lock. */
    int64_t (*confirm_offset)(void *context);

    /* On a follower, all from one thread. */
    /* Cuts the log to what the two share by their tables, and adds no entry: the logs have yet to
     * be compared. CRK_ECORRUPT if what is not shared is from before the group, and cannot be cut:
     * the stream then saves it, and re-seeds. */
    int (*greeted)(void *context, int64_t epoch, struct slice greeting, crk_error *err);
    /* The log is a first part of the master's, and ends at `end`, to which a seed may have moved it.
     * Adds the entries that begin at or before `end`. Called before each run is stored, and before
     * each acknowledgement. */
    int (*reach)(void *context, int64_t epoch, int64_t end, struct copy_step *step, crk_error *err);
    /* The master's confirm offset has risen. It may be beyond this log's end. */
    void (*confirmed)(void *context, int64_t epoch, int64_t offset);
    /* The store is about to be wiped, because retention has passed it or its log is not the
     * master's. Durably turns suspect and forgets the table. After CRK_OK, the member must report no
     * position until it has been started again: follower_start's `spent` comes next. */
    int (*reseeding)(void *context, int64_t epoch, crk_error *err);
};

#endif
