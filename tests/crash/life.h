/* life.h: one process's time with a store: it opens it, checks it against the ledger, works on it
 * at random, and ends. Thread: the only one of the parent process. */
#ifndef CROCKET_TESTS_CRASH_LIFE_H
#define CROCKET_TESTS_CRASH_LIFE_H

#include "faults.h"
#include "ledger.h"

/* One store, through all its lives. */
struct world {
    char *home;
    struct store_options options;
    struct ledger *ledger;
};

enum ending {
    ENDING_STOP,
    ENDING_KILL,          /* Between two file calls. */
    ENDING_KILL_ANYWHERE, /* While other threads are inside theirs. */
    ENDINGS,
};

struct life {
    uint64_t seed;
    int writers, steps; /* Steps of each writer. */
    bool sync_flush;
    struct fault_plan faults;
    enum ending ending;   /* Unless the faults bring an earlier one. */
    bool dies_on_refusal; /* Ends as soon as a failed call has made the store refuse a send. */
    bool power_cut;       /* Follows the end. Not with ENDING_KILL_ANYWHERE. */
};

/* An empty store under $TMPDIR or /dev/shm, with file sizes that the seed picks. */
void world_create(struct world *world, uint64_t seed);
void world_destroy(struct world *world);

/* Runs the life in a child process. False, with all lives' output on stderr, if the store was
 * wrong, crashed or hung, or reported an error that no fault accounts for. */
bool life_run(struct world *world, const struct life *life);

/* One of the workloads: the child process. Exits with 0 or dies of SIGKILL if all is well. */
_Noreturn void workload_run(const struct world *world, const struct life *life);

#endif
