/* member.h: every decision of one member of a failover group: whom to fence and appoint, where to
 * cut the log, and what is confirmed. It has no socket, file, thread or clock: its host passes
 * events in and acts on the callbacks. Time affects only liveness.
 *
 * Members are numbered from 0, in the order of dLegerPeers. They talk in two ways:
 *   - Statuses (`send`, member_receive), which may be lost, repeated, delayed or reordered.
 *   - A stream from the master to each follower, which is ordered and may break:
 *         follower: member_hello              master: member_greet
 *         follower: member_greeted, which cuts; then the host compares probes, and seeds
 *         follower: member_copy, then member_ack, at once and for every batch and heartbeat
 *         master: member_acked                follower: member_master_confirmed
 *
 * Thread: one at a time, so the host needs a lock. Callbacks run inside the calls, may block, and
 * never call back in. */
#ifndef CROCKET_BROKER_FAILOVER_MEMBER_H
#define CROCKET_BROKER_FAILOVER_MEMBER_H

#include "broker/failover/epochs.h"
#include "common/base/error.h"
#include "common/net/address.h"

enum {
    MEMBERS_MAX = 5,
    MEMBER_NONE = -1,
    MEMBER_TICK_MS = 50,           /* The longest between two ticks. */
    MEMBER_STATUS_MS = 100,        /* Between statuses, while nothing changes. */
    MEMBER_SILENCE_MS = 1000,      /* After which a member, or a master, counts as gone. */
    MEMBER_MAJORITY_MS = 2000,     /* A master stands down after so long without a majority. */
    MEMBER_DRAIN_MS = 2000,        /* The longest that a handover waits for the successor. */
    MEMBER_STATUS_SIZE_MAX = 1024, /* In bytes, as are the next two. */
    MEMBER_HELLO_SIZE_MAX = 64,
    MEMBER_GREETING_SIZE_MAX = 64 + 16 * EPOCHS_MAX,
};

/* Each "host:port". They are only passed on. */
struct member_addresses {
    char rpc[ADDRESS_TEXT_SIZE], replication[ADDRESS_TEXT_SIZE];
};

struct member_log {
    int64_t min, end; /* `end` follows the last whole record, synced or not. */
    int64_t readable; /* Something was derived from the log up to here, so it can't be cut. */
};

/* A callback that returns an error is a failed disk: see member_disk_failed. */
struct member_host {
    void *context;
    void (*send)(void *context, int to, struct slice status); /* Never blocks. */
    /* Replaces the record, atomically and durably. It comes back in member_options. */
    int (*save)(void *context, struct slice record, crk_error *err);

    struct member_log (*log)(void *context);
    int (*flush)(void *context, crk_error *err);               /* Syncs the whole log. */
    int (*cut)(void *context, int64_t offset, crk_error *err); /* Durably drops what follows. */
    /* A majority holds the log up to `offset`, which only rises, and never passes the own end. */
    void (*confirm)(void *context, int64_t offset);

    /* Undoes `lead`, `open` and `follow`, and comes between any two of `lead` and `follow`. When it
     * returns, no append or copy is under way or can start, and every wait for an offset has
     * failed. Streams are told to close. It need not wait for that, since their calls are refused
     * from now on, and it must not wait for a thread that may want the host's lock. */
    void (*fence)(void *context, const char *cause);
    /* Serve streams. `start` is the log's end, and nothing may be appended yet. */
    void (*lead)(void *context, int64_t epoch, int64_t start);
    /* A majority has the epoch, and `confirm` has reached its start: open for clients, as soon as
     * all of that is readable. */
    void (*open)(void *context, int64_t epoch);
    /* For a handover. When it returns, no append is under way or can start. Streams and waits go
     * on. `fence` follows. */
    void (*drain)(void *context);
    /* Keep a stream to this master, dialling again whenever it breaks, until `fence`. */
    void (*follow)(void *context, int master, int64_t epoch, const struct member_addresses *at);
};

struct member_options {
    int self, count;
    int preferred;        /* Wins ties; or MEMBER_NONE. */
    uint64_t incarnation; /* Random, not 0, and new at every start. */
    struct member_addresses addresses;
    /* The last that was saved. Without one (size 0) the member is blank, whatever log it brings: it
     * is suspect, and does nothing until all the others have answered it. */
    struct slice record;
    /* The log may have lost writes that it had acknowledged. The host keeps the evidence, such as
     * the old boot id, until member_create has returned. */
    bool lost_writes;
    bool damaged; /* As member_damaged. */
};

struct member;

/* The log is recovered, and nothing appends to it. May call `log` and `save`. */
int member_create(const struct member_options *options, const struct member_host *host,
                  uint64_t now_ms, struct member **member, crk_error *err);
void member_free(struct member *m); /* Calls nothing. */

/* Events. Those without a time happen at the last one that was given. */

void member_tick(struct member *m, uint64_t now_ms);
/* CRK_EPROTO if it is no status; nothing has changed then. */
int member_receive(struct member *m, int from, struct slice status, uint64_t now_ms,
                   crk_error *err);
void member_peer_lost(struct member *m, int peer); /* Its connection closed. Only saves time. */
/* Raft's term and whether this member leads it: the saved term before the first tick, and then
 * after every change. */
void member_raft(struct member *m, int64_t term, bool leader);
/* False while the member is blank, and once it has failed: Raft must not run then, nor answer. A
 * member that was blank may have forgotten a vote in any term up to `*spent_term`. So Raft starts
 * with a term of at least that, and in that very term as one that has voted for itself. */
bool member_may_vote(const struct member *m, int64_t *spent_term);
/* It fences itself and takes no further part, until the process is started again. */
void member_disk_failed(struct member *m, const char *cause);
/* Part of the log is unreadable. It becomes suspect, stands down, and is told to re-seed by the
 * next master's greeting. Not for damage that was copied from a master, or that it took office
 * with: no better copy is to be had. */
void member_damaged(struct member *m);
/* The master stops appending, lets `successor` catch up and stands down; the next epoch prefers the
 * successor. MEMBER_NONE means any other member. The outcome shows in member_view. Fails, changing
 * nothing, unless this is the open master and the successor follows it and is not suspect. */
int member_hand_over(struct member *m, int successor, crk_error *err);

/* A stream, at the master. After any error the host closes it. */

/* Identifies a stream in the later calls, at either end. */
struct member_stream {
    int peer;
    int64_t epoch;
    uint64_t id;
};

/* Answers a hello by appending to `greeting`. It supersedes that follower's earlier streams. */
int member_greet(struct member *m, struct slice hello, struct member_stream *stream,
                 struct buf *greeting, crk_error *err);
/* `held` is as member_ack gave it. May call `confirm` and `open`. */
int member_acked(struct member *m, const struct member_stream *stream, struct position held,
                 crk_error *err);
/* The master's own log is held up to `offset`: written, or with SYNC_FLUSH synced. Ignored unless
 * it is the master of `epoch`. May call `confirm`. */
void member_held(struct member *m, int64_t epoch, int64_t offset);
/* What to tell the followers: 0 until a majority has this master's epoch. */
int64_t member_confirm_offset(const struct member *m);

/* A stream, at the follower. After any error the host closes it. */

/* Appends to `hello`, and supersedes earlier streams. Fails unless told to `follow`. */
int member_hello(struct member *m, struct member_stream *stream, struct buf *hello, crk_error *err);

enum member_verdict {
    MEMBER_COPY,     /* The log is cut. Go on from its end, if the probes agree. */
    MEMBER_RESEED,   /* It is damaged, or has no record: re-seed. */
    MEMBER_DIVERGED, /* From before the group, it has more than the master: save that, re-seed. */
    /* The master lacks what was confirmed here, which only a majority's loss of data can cause.
     * Nothing was cut. Report it as an error, save the tail and re-seed. */
    MEMBER_CONFLICT,
};

/* `*shared` is where the two logs part, as far as the epochs tell. */
int member_greeted(struct member *m, const struct member_stream *stream, struct slice greeting,
                   enum member_verdict *verdict, int64_t *shared, crk_error *err);
/* Before every copy to `offset`, the log's end, and not before probes and seed are done. Enters the
 * epochs that begin there. The host may then copy up to `*limit`, a record's boundary, and asks
 * again for the rest. It keeps its lock from this call until the copy is done. */
int member_copy(struct member *m, const struct member_stream *stream, int64_t offset,
                int64_t *limit, crk_error *err);
/* The log is held up to `offset`. Enters epochs as member_copy does, and gives the ack to send. */
int member_ack(struct member *m, const struct member_stream *stream, int64_t offset,
               struct position *held, crk_error *err);
int member_master_confirmed(struct member *m, const struct member_stream *stream, int64_t offset,
                            crk_error *err);
/* The follower's end has closed, or has heard nothing for MEMBER_MAJORITY_MS. */
void member_stream_closed(struct member *m, const struct member_stream *stream);

/* Re-seeding, for any reason. The host empties the store between these two, with or without its
 * lock: the member leaves the log alone meanwhile. Then it starts a new stream. A restart may take
 * the place of member_wiped. If member_wiping fails, the store must be left as it is. */
int member_wiping(struct member *m, const struct member_stream *stream, crk_error *err);
void member_wiped(struct member *m);

/* What it knows, for operators and for refusals. */

enum member_state {
    MEMBER_BLANK,
    MEMBER_WAITING, /* For a master. */
    MEMBER_FOLLOWING,
    MEMBER_LEADING, /* In office, but no majority has its epoch yet. */
    MEMBER_OPEN,
    MEMBER_DRAINING,
    MEMBER_FAILED,
};

/* Of another member, as of its last status. */
struct member_report {
    bool heard; /* Within MEMBER_SILENCE_MS; always true of itself. */
    enum member_state state;
    bool suspect;
    int64_t promise; /* The highest epoch that it has accepted. */
    struct position position;
    int64_t held; /* Known only to the master: what counts towards confirming, or -1. */
    struct member_addresses addresses;
};

struct member_view {
    int self, count;
    int master;    /* Or MEMBER_NONE. */
    int64_t epoch; /* The master's, or 0. */
    int64_t confirm;
    int64_t term;
    bool raft_leader;
    struct member_report members[MEMBERS_MAX];
};

void member_view(const struct member *m, struct member_view *view);
enum member_state member_state(const struct member *m);
const struct epochs *member_epochs(const struct member *m); /* Until the next call. */
/* Appends why this member takes no writes, such as "only 1 of the group's 3 members can be
 * reached". Nothing if it is open. */
void member_explain(const struct member *m, struct buf *out);

#endif
