#include "broker/status/counters.h"

struct loop_counters counters_by_loop[LOOPS_MAX];

uint64_t counter_total(enum counter counter) {
    uint64_t total = 0;
    for (size_t i = 0; i < LOOPS_MAX; i++)
        total += atomic_load_explicit(&counters_by_loop[i].values[counter], memory_order_relaxed);
    return total;
}
