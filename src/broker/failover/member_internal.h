/* member_internal.h: what the parts of a member share. See member.h for contract and thread.
 *
 *     member.c           the record, and leaving a role     member_master.c    office and
 * confirming member_status.c    statuses, out and in               member_follower.c  cutting and
 * copying member_opening.c   fencing and appointing             member_view.c      reports */
#ifndef CROCKET_BROKER_FAILOVER_MEMBER_INTERNAL_H
#define CROCKET_BROKER_FAILOVER_MEMBER_INTERNAL_H

#include "broker/failover/messages.h"

struct member_peer {
    struct member_status status; /* The latest. A member's own is the last that it sent. */
    uint64_t heard_until_ms;
    bool answered; /* A blank member's present round of asking. */
};

/* A Raft leader's attempt to give the epoch that it has promised a master. */
struct member_opening {
    bool active;
    uint64_t began_ms;
    uint64_t appointee;
};

struct member_copyist {
    uint64_t stream; /* The only one that counts, or 0. */
    int64_t held;    /* With the master's epoch, or -1. */
    uint64_t contact_ms;
};

struct member_office {
    bool timed; /* Taking office can be slow, so its time-outs begin at the next tick. */
    struct member_copyist members[MEMBERS_MAX];
    uint64_t resign_ms; /* While draining. */
};

struct member_following {
    int master;
    uint64_t stream; /* The only one that counts, or 0. */
    bool greeted;
    bool copying; /* The log is cut, so it is the beginning of the master's. */
    int64_t master_confirm;
};

struct member {
    struct member_host host;
    int self, count, preferred;
    struct nonce nonce;
    struct member_record record; /* Saved before anything acts on it. */
    enum member_state state;
    int64_t confirm;
    bool wiping;
    char failure[160];

    uint64_t now_ms;
    int64_t term;
    bool raft_leader;

    struct member_peer peers[MEMBERS_MAX];
    uint64_t status_due_ms; /* 0 when there is news. */
    uint64_t fenced_by;
    uint8_t resignations;
    int successor;

    struct member_opening opening;
    uint64_t next_opening_ms;
    unsigned failed_openings;

    uint64_t streams; /* How many there have been. */
    struct member_office office;
    struct member_following following;
    struct member_greeting greeting; /* Of the stream that is followed. */
    struct buf scratch;
};

static inline int member_majority(const struct member *m) {
    return m->count / 2 + 1;
}

static inline bool state_is_master(enum member_state state) {
    return state == MEMBER_LEADING || state == MEMBER_OPEN || state == MEMBER_DRAINING;
}

static inline bool state_takes_part(enum member_state state) {
    return state != MEMBER_BLANK && state != MEMBER_FAILED;
}

static inline bool member_hears(const struct member *m, int peer) {
    return peer == m->self || m->now_ms < m->peers[peer].heard_until_ms;
}

static inline struct member_log member_log(const struct member *m) {
    return m->host.log(m->host.context);
}

static inline void member_has_news(struct member *m) {
    m->status_due_ms = 0;
}

/* member.c. After an error the member has failed. */
int member_save(struct member *m, crk_error *err);
int member_flush(struct member *m, crk_error *err);
int member_fail(struct member *m, const crk_error *err); /* Returns the error's code. */
/* Leaves whatever it was doing in the epoch that it has promised. */
void member_withdraw(struct member *m, const char *cause);
bool member_promise(struct member *m, int64_t epoch, const char *cause); /* Withdraws first. */
/* The epoch that it has promised has a master, so the choosing is over. */
void member_join_epoch(struct member *m, enum member_state state);
void member_raise_confirm(struct member *m, int64_t offset);
struct position member_position(const struct member *m);

/* member_status.c */
int member_live_master(const struct member *m); /* Or MEMBER_NONE. */
/* Ends every event that may have changed something: takes the steps that are due, and tells. */
void member_settle(struct member *m);

/* member_opening.c */
void member_answer_opening(struct member *m, const struct member_status *opener);
void member_coordinate(struct member *m);
/* Whether the members that it hears would be enough to choose a master from. */
bool member_could_elect(const struct member *m);

/* member_master.c */
void member_take_office(struct member *m);
void member_hear_follower(struct member *m, int peer);
void member_tick_office(struct member *m);

/* member_follower.c */
void member_follow(struct member *m, int master);

#endif
