#include "broker/pull/parking_counts.h"

#include <stdatomic.h>

/* Only its own loop writes a count, so this needs no locked instruction. */
static void change(_Atomic size_t *count, int by) {
    size_t before = atomic_load_explicit(count, memory_order_relaxed);
    atomic_store_explicit(count, before + (size_t)by, memory_order_relaxed);
}

bool parking_counts_have_room(struct parking_counts *counts, size_t loop) {
    size_t *unchecked = &counts->of_loop[loop].unchecked;
    if (*unchecked > 0) {
        --*unchecked;
        return true;
    }
    size_t total = 0;
    for (size_t i = 0; i < counts->loop_count; i++) total += counts->of_loop[i].requests;
    if (total >= counts->limit) return false;
    *unchecked = MIN((counts->limit - total) / LOOPS_MAX, (size_t)PARKING_UNCHECKED_MAX);
    return true;
}

size_t parking_counts_fair_share(const struct parking_counts *counts, size_t joining) {
    size_t connections = joining;
    for (size_t i = 0; i < counts->loop_count; i++) connections += counts->of_loop[i].connections;
    return counts->limit / MAX(connections, 1);
}

void parking_counts_add(struct parking_counts *counts, size_t loop, size_t *own) {
    change(&counts->of_loop[loop].requests, 1);
    if ((*own)++ == 0) change(&counts->of_loop[loop].connections, 1);
}

void parking_counts_remove(struct parking_counts *counts, size_t loop, size_t *own) {
    change(&counts->of_loop[loop].requests, -1);
    if (--*own == 0) change(&counts->of_loop[loop].connections, -1);
}
