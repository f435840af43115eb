/* faults.h: what goes wrong. Each run draws its own few kinds, and its own pace, because a steady
 * mix of everything seldom lets any one situation develop. */
#ifndef CROCKET_TESTS_SIMULATION_FAULTS_H
#define CROCKET_TESTS_SIMULATION_FAULTS_H

#include "world.h"

/* Runs the world until `end_ms`, or a violation. All that it has blocked or paused is free then. */
void faults_run(struct world *w, uint64_t end_ms);

#endif
