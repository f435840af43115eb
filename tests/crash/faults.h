/* faults.h: file hooks that keep the journal, and that fail a chosen call or die at one.
 * Calls under HOME/disk are made one at a time, and are numbered from 1.
 * Thread: any, once installed. */
#ifndef CROCKET_TESTS_CRASH_FAULTS_H
#define CROCKET_TESTS_CRASH_FAULTS_H

#include "common/base/core.h"

struct fault_plan {
    uint64_t seed;                /* Decides how much of an interrupted write is made. */
    int64_t die_at;               /* SIGKILL comes in this call. 0 for never, as below. */
    int64_t fail_at;              /* This call fails. */
    bool only_log_writes;         /* Failing waits for a write to the log. */
    bool keep_failing;            /* And so do all later ones. */
    const char *fail_syncs_while; /* Every sync fails while this file exists. May be NULL. */
    int cause;                    /* The errno of each failure. */
    bool skip_log_syncs;          /* Syncs of log segments succeed and make nothing durable. */
    _Atomic int64_t *failures;    /* Counts the calls that were failed. May be NULL. */
};

/* For the rest of the process. The journal must exist. */
void faults_install(const char *home, const struct fault_plan *plan);
/* SIGKILL between two file calls, so that the journal is exact. */
_Noreturn void faults_die(void);

#endif
