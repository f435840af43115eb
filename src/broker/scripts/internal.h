/* internal.h: the service's state, and its calls to mqfiltersrv. For this folder only.
 * Thread: a loop. */
#ifndef CROCKET_BROKER_SCRIPTS_INTERNAL_H
#define CROCKET_BROKER_SCRIPTS_INTERNAL_H

#include "broker/scripts/library.h"
#include "broker/scripts/scripts.h"
#include "common/base/table.h"
#include "common/protocol/script_wire.h"

enum { SCRIPT_TRIALS_MAX = 16 };

/* What mqfiltersrv is told that a source on trial is called. No stored script can have this name,
 * so a trial never takes the worker of one that consumers use. */
#define SCRIPT_TRIAL_NAME SLICE("(trial)")

struct scripts_on_loop {
    struct peer *peer; /* NULL until it is needed. */
    bool stopped;
    struct table lanes; /* By name, for the scripts that have this loop as their home. */
};

struct scripts {
    struct scripts_needs needs;
    struct library *library;
    atomic_size_t trials; /* Updates and tests under way. */
    struct scripts_on_loop on_loop[LOOPS_MAX];
};

int scripts_check_enabled(const struct scripts *scripts, crk_error *err);

/* A run, or a check if the batch is empty. `done` is called later unless this fails. */
int scripts_call(struct scripts *scripts, struct loop *loop, const struct script_request *request,
                 reply_callback *done, void *context, crk_error *err);
/* For `done`, with its arguments and the batch's count. */
int scripts_read_answer(const struct frame *reply, const crk_error *failure, size_t count,
                        struct script_answer *answer, crk_error *err);

/* Counts one more trial, unless there are SCRIPT_TRIALS_MAX or scripts are off. */
int scripts_begin_trial(struct scripts *scripts, crk_error *err);
void scripts_end_trial(struct scripts *scripts);

/* The record as a script sees it: a consumer's retry has the topic that it was first sent to. */
struct record scripts_view_of(const struct record *record, struct slice topic);

void lane_free(void *lane);

#endif
