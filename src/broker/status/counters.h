/* counters.h: how much traffic the broker has served. Each loop has a cache line of its own, so
 * counting takes no lock and no locked instruction.
 * Thread: a loop adds to its own counters; any thread may sum them. */
#ifndef CROCKET_BROKER_STATUS_COUNTERS_H
#define CROCKET_BROKER_STATUS_COUNTERS_H

#include <stdatomic.h>

#include "common/net/loop.h"

enum counter {
    COUNTER_MESSAGES_IN, /* Stored for producers. */
    COUNTER_BYTES_IN,
    COUNTER_MESSAGES_OUT, /* Handed to consumers. */
    COUNTER_READS_FOUND,  /* Pulls answered with messages. */
    COUNTER_READS_MISSED, /* Pulls answered without. */
    COUNTER_LIMIT,
};

struct loop_counters {
    _Alignas(64) _Atomic uint64_t values[COUNTER_LIMIT];
};

/* One set for the process, like the log. */
extern struct loop_counters counters_by_loop[LOOPS_MAX];

static inline void counter_add(const struct loop *loop, enum counter counter, uint64_t amount) {
    _Atomic uint64_t *value = &counters_by_loop[loop_index(loop)].values[counter];
    atomic_store_explicit(value, atomic_load_explicit(value, memory_order_relaxed) + amount,
                          memory_order_relaxed);
}

uint64_t counter_total(enum counter counter);

#endif
