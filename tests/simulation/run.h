/* run.h: one seed's story: a new group, a time of faults, and the recovery that must follow. */
#ifndef CROCKET_TESTS_SIMULATION_RUN_H
#define CROCKET_TESTS_SIMULATION_RUN_H

#include "world.h"

/* `w` is zeroed but for its weakness, tracing and tallies. The verdict is in its oracle. */
void run_seed(struct world *w, uint64_t seed);

#endif
