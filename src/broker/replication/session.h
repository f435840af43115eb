/* session.h: one connection of a slave to its master: finding out what the master is, and copying
 * with the sink that suits it.
 * Thread: the follower's. Everything here blocks, until the sink's bell is cancelled. */
#ifndef CROCKET_BROKER_REPLICATION_SESSION_H
#define CROCKET_BROKER_REPLICATION_SESSION_H

#include "broker/export/documents.h"
#include "broker/replication/master.h"
#include "broker/replication/reseed.h"
#include "broker/role.h"

struct session {
    struct sink_needs sink;
    struct role *role;
    struct master *master;
    const struct document_owners *owners;

    /* Set by session_find, or by session_aim. */
    struct master_addresses addresses;
    enum master_kind kind;

    struct sink stream; /* Zeroed at first. */
};

enum session_end {
    SESSION_BROKEN,
    SESSION_DIVERGED,
    /* Retention has passed this log, or a member's is damaged. It is not known to have diverged. */
    SESSION_EXPIRED,
};

int session_find(struct session *s, crk_error *err);
/* In its place, in a group that elects its master. */
void session_aim(struct session *s, const struct master_addresses *master);
/* Copies for as long as it can. `cause` says what ended that. */
enum session_end session_copy(struct session *s, crk_error *cause);
/* After SESSION_DIVERGED: keeps the link while it lasts, so that the master can show this slave. */
void session_linger(struct session *s);
void session_close(struct session *s);

int session_save_tail(struct session *s, struct saved_tail *saved, crk_error *err);
/* In a group, after any end but SESSION_BROKEN and before closing: saves what has diverged, and
 * turns suspect. After CRK_OK the store must be wiped. */
int session_give_up(struct session *s, enum session_end end, crk_error *err);

#endif
