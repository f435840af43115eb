/* process.h: one script's worker process, from the daemon's side. Nothing that a worker reports is
 * trusted to be well formed. Thread: the loop. */
#ifndef CROCKET_FILTERSRV_PROCESS_H
#define CROCKET_FILTERSRV_PROCESS_H

#include "common/net/loop.h"
#include "filtersrv/worker/channel.h"

/* By the clock on the wall. The worker's own limits count CPU time, and act long before this unless
 * it is stopped or starved. */
enum { PROCESS_DEADLINE_MS = 4000 };

struct process;

struct process_options {
    const char *name;
    struct slice source;
    struct budget budget;
    /* Never called from inside another call. `answer` lasts for the call, and is NULL if the worker
     * died with nothing to do. Unless `alive`, the process is gone and must not be used again. */
    void (*news)(void *context, const struct script_answer *answer, bool alive);
    void *context;
};

int process_start(struct loop *loop, const struct process_options *options,
                  struct process **process, crk_error *err);
/* One at a time. Copies the batch of `count` messages; an empty one checks the source. */
void process_ask(struct process *process, struct slice batch, size_t count);
/* Kills it. There is no more news, and it frees itself. Takes NULL too. */
void process_end(struct process *process);

#endif
