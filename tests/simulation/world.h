/* world.h: one simulated group. The members and their elections are the product's own code; their
 * processes, disks, streams and network are played here. */
#ifndef CROCKET_TESTS_SIMULATION_WORLD_H
#define CROCKET_TESTS_SIMULATION_WORLD_H

#include "broker/failover/member.h"
#include "oracle.h"

/* A rule that the simulated host breaks on purpose, to show that the oracle notices. */
#define WEAKNESSES(X)                                                                              \
    X(FENCING, "fencing", "a follower goes on with a stream after promising a later epoch")        \
    X(TRUNCATION, "truncation", "a follower keeps the records that it should cut")                 \
    X(SELECTION, "selection", "positions are compared by offset alone")                            \
    X(PROMISE, "promise", "a crash takes back the last save")                                      \
    X(SUSPICION, "suspicion", "a member is not told that it has lost writes")                      \
    X(SYNC, "sync", "under SYNC_FLUSH, a record counts before it is synced")                       \
    X(READING, "reading", "a master's records are readable before they are confirmed")             \
    X(MINORITY, "minority", "a majority may lose its data at once")

#define AS_ENUM(name, ...) WEAK_##name,
enum weakness { WEAK_NOTHING, WEAKNESSES(AS_ENUM) WEAKNESS_COUNT };

/* What the runs have exercised. */
#define TALLIES(X)                                                                                 \
    X(CONFIRMED, "confirmed messages")                                                             \
    X(OFFICES, "masters")                                                                          \
    X(CUTS, "cuts")                                                                                \
    X(REFUSALS, "refused streams")                                                                 \
    X(RESEEDS, "re-seedings")                                                                      \
    X(DIVERGED, "diverged logs")                                                                   \
    X(HANDOVERS, "handovers")                                                                      \
    X(CRASHES, "crashes")                                                                          \
    X(MIDWAY, "crashes between durable steps")                                                     \
    X(DISK_ERRORS, "disk errors")                                                                  \
    X(LOSSES, "losses of data")

#define AS_TALLY(name, ...) TALLY_##name,
enum tally { TALLIES(AS_TALLY) TALLY_COUNT };

enum { ENDS_MAX = 8, BATCH_RECORDS_MAX = 6 };

/* One end of a stream. */
struct end {
    uint32_t link; /* The same at both ends; 0 if this one is closed. */
    int peer;
    bool serving; /* The master's end. */
    bool flowing; /* The handshake is over. */
    struct member_stream stream;
    int next;     /* The first record that is not yet sent. */
    int64_t told; /* The confirm offset that was last sent. */
    uint32_t sent, received;
    uint64_t sent_ms, heard_ms, arrival_ms;
    uint64_t close_ms; /* Not 0 once it is fenced: the host takes until then to close it. */
};

/* All that a crash forgets. */
struct process {
    struct member *member; /* NULL while the node is down. */
    struct election *election;
    struct election_view reported;
    int64_t epoch; /* That it leads or follows. */
    int master;    /* Whom it follows, or MEMBER_NONE. */
    bool leading, appending;
    int confirm, readable;
    int stale_end; /* For WEAK_TRUNCATION: the end before the last cut. */
    uint64_t dial_ms, wiped_ms;
    struct end ends[ENDS_MAX];
};

struct node {
    struct world *world;
    int id;
    struct disk disk;
    struct process process;
    struct event tick;
    uint64_t down_until_ms, paused_until_ms;
    int clock_percent; /* How fast its clock runs. */
    bool gone;         /* For good: the others must do without it. */
    bool unstreamed;   /* Its replication port is unreachable, and only that. */
    bool lossy;        /* It has lost data, and is not yet trusted again. */

    /* For audit.h. */
    bool audit_due;
    int64_t promise, bound_epoch;
    int64_t vouched_in[RECORDS_MAX];

    /* Durable steps until a crash, and until a disk error; 0 for never. A process that has crashed
     * within a call runs on to the call's end, unseen, and then the disk is put back. */
    int steps_to_crash, steps_to_error;
    bool dying;
    struct disk disk_at_death;
    struct disk disk_before_save; /* For WEAK_PROMISE. */
};

struct weather {
    int drop_percent, repeat_percent, slow_percent, delay_ms;
};

struct world {
    struct timeline time;
    struct oracle oracle;
    struct node nodes[MEMBERS_MAX];
    int count, preferred;
    bool sync_flush;
    bool calm;         /* The faults are over. */
    bool adopting;     /* The logs from before the group are not yet on a majority. */
    int write_percent; /* The chance, at each of a master's ticks. */
    int down_ms;       /* The longest that a crashed node stays down. */
    struct weather weather;
    uint64_t blocked_until_ms[MEMBERS_MAX][MEMBERS_MAX]; /* From, to. */
    uint16_t last_record, last_old_record; /* The old ones are from before the group. */
    int64_t written_in[MESSAGES_MAX];      /* Each message's epoch. */
    struct node *last_saver;
    uint32_t last_link;
    enum weakness weakness;
    bool tracing;
    uint64_t *tallies;
};

#define trace(node, ...) ((node)->world->tracing ? trace_line(node, __VA_ARGS__) : (void)0)
void trace_line(const struct node *n, const char *format, ...) CRK_PRINTF(2, 3);

static inline bool is_weak(const struct node *n, enum weakness weakness) {
    return n->world->weakness == weakness;
}

#endif
