/* budget.h: the time and memory that a script may use, and the meter that holds a Lua state to
 * them. Thread: the worker's only one. */
#ifndef CROCKET_FILTERSRV_WORKER_BUDGET_H
#define CROCKET_FILTERSRV_WORKER_BUDGET_H

#include <inttypes.h>

#include "common/base/core.h"

#define BUDGET_OUT_OF_TIME "it took over %" PRIu64 " ms of CPU time (scriptTimeoutMillis)"
#define BUDGET_OUT_OF_MEMORY "it needed over %zu bytes of memory (scriptMaxMemory)"

struct lua_State;

struct budget {
    uint64_t timeout_ms; /* Of CPU time, for one message. */
    size_t memory_max;
};

/* Zeroed, with `budget` set, it is ready. */
struct meter {
    struct budget budget;
    size_t used, used_when_clean;
    uint64_t deadline_ns; /* Zero until a run has gone on long enough to be worth timing. */
    bool out_of_time;     /* The run's result is then void, even if the script caught the error. */
};

/* A state whose allocations fail beyond the budget. The meter outlives it. */
struct lua_State *meter_new_state(struct meter *meter);
/* Gives the next run the whole budget. */
void meter_restart(struct meter *meter, struct lua_State *lua);

#endif
