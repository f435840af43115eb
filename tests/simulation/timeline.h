/* timeline.h: the simulation's only clock and only source of chance, and what is yet to happen.
 * Contract: one seed gives one sequence. Events of the same time keep the order of their adding. */
#ifndef CROCKET_TESTS_SIMULATION_TIMELINE_H
#define CROCKET_TESTS_SIMULATION_TIMELINE_H

#include "common/base/core.h"

/* Embedded in whatever happens. `happen` may add the event again, or free it. */
struct event {
    void (*happen)(struct event *event);
    void (*discard)(struct event *event); /* If the run ends first. May be NULL. */
};

struct timeline {
    uint64_t now_ms, chance, added;
    struct appointment *heap;
    size_t count, capacity;
};

void timeline_add(struct timeline *t, struct event *event, uint64_t at_ms);
/* Lets the next event happen. False, with the clock at `limit_ms`, if none is due by then. */
bool timeline_step(struct timeline *t, uint64_t limit_ms);
void timeline_free(struct timeline *t);

uint64_t random_next(struct timeline *t);
int random_between(struct timeline *t, int low, int high); /* Both included. */
bool random_percent(struct timeline *t, int percent);

#endif
