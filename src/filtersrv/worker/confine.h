/* confine.h: what the kernel holds a worker to, should Lua's own limits fail.
 * Thread: the worker's only one. */
#ifndef CROCKET_FILTERSRV_WORKER_CONFINE_H
#define CROCKET_FILTERSRV_WORKER_CONFINE_H

#include "common/base/core.h"

/* For good: a low priority, bounded memory, no new descriptors or processes and, where the kernel
 * has seccomp, no system calls but those for computing and for the descriptors that are open. */
void confine_process(size_t script_memory_max);
/* SIGPROF ends the process after this much more CPU time. Zero lifts that. */
void confine_cpu(uint64_t limit_ms);

#endif
