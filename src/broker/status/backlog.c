#include "broker/status/backlog.h"

#include <stdatomic.h>

#include "common/base/clock.h"

enum { CACHE_LINE = 64 };

static struct {
    _Alignas(CACHE_LINE) _Atomic uint64_t counts[BACKLOG_KINDS];
    _Atomic uint64_t since_ms[BACKLOG_KINDS];
} by_loop[LOOPS_MAX];

void backlog_publish(const struct loop *loop, enum backlog_kind kind, size_t count,
                     uint64_t since_ms) {
    size_t own = loop_index(loop);
    if (count > 0) by_loop[own].since_ms[kind] = since_ms;
    atomic_store_explicit(&by_loop[own].counts[kind], count, memory_order_release);
}

struct backlog backlog_of(enum backlog_kind kind) {
    uint64_t now_ms = clock_monotonic_ms(), oldest_ms = now_ms, total = 0;
    for (size_t i = 0; i < LOOPS_MAX; i++) {
        uint64_t count = by_loop[i].counts[kind], since_ms = by_loop[i].since_ms[kind];
        if (count > 0) oldest_ms = MIN(oldest_ms, since_ms);
        total += count;
    }
    return (struct backlog){total, now_ms - oldest_ms};
}
