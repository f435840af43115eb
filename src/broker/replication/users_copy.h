/* users_copy.h: carries the users and policies of ACL 2.0 along a stream, whole and sealed.
 *
 * They are not in the log, but are ordered by it: a change is saved, then marked by an empty
 * record, and answered once that is confirmed. A source sends them before any record that it read
 * after the change, and a sink saves them before it stores that record. So whoever holds the mark
 * has the change, an election picks such a member, and a follower can always take its master's
 * word. Thread: the link's. */
#ifndef CROCKET_BROKER_REPLICATION_USERS_COPY_H
#define CROCKET_BROKER_REPLICATION_USERS_COPY_H

#include "access/access.h"
#include "broker/config.h"
#include "broker/replication/link.h"

/* Zeroed, it sends nothing. */
struct users_source {
    struct access *access;
    uint64_t told_generation;
};

/* It stays silent unless `access` is there and the peer is vouched for. */
struct users_source users_source_for(const struct broker_config *config, struct access *access,
                                     const struct link *link);
/* Adds a USERS frame to the link's `out`, if it has yet to carry the present ones. */
int users_add_if_new(struct users_source *source, struct link *link, crk_error *err);

/* Opens a USERS frame. The caller frees `users` with access_wipe, even after a failure. */
int users_read(const struct broker_config *config, struct link *link,
               const struct wire_frame *frame, int64_t *version, struct buf *users, crk_error *err);

#endif
