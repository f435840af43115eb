#include "broker/status/counters.h"

#include <stdatomic.h>
#include <time.h>

#include "common/base/clock.h"

enum { DAYS_KEPT = 2, SECONDS_PER_DAY = 86400, CACHE_LINE = 64 };

/* The counts of one second or one day. Only its loop writes it. */
struct period {
    _Atomic uint64_t number;
    _Atomic uint64_t counts[COUNTER_LIMIT];
};

struct loop_counters {
    _Alignas(CACHE_LINE) struct period total;
    struct period *second, *day; /* The current ones, or NULL. */
    struct period days[DAYS_KEPT], seconds[COUNTER_SECONDS_KEPT];
};

static struct loop_counters by_loop[LOOPS_MAX];

static uint64_t local_day(void) {
    time_t now = (time_t)(clock_wall_ms() / 1000);
    struct tm local = {0};
    localtime_r(&now, &local);
    return (uint64_t)(now + local.tm_gmtoff) / SECONDS_PER_DAY;
}

static struct period *period_open(struct period *ring, size_t size, uint64_t number) {
    struct period *period = &ring[number % size];
    if (period->number == number) return period;
    for (size_t i = 0; i < COUNTER_LIMIT; i++) period->counts[i] = 0;
    period->number = number;
    return period;
}

/* With one writer, this needs no locked instruction. */
static void period_add(struct period *period, enum counter counter, uint64_t amount) {
    uint64_t count = atomic_load_explicit(&period->counts[counter], memory_order_relaxed);
    atomic_store_explicit(&period->counts[counter], count + amount, memory_order_relaxed);
}

void counter_add(const struct loop *loop, enum counter counter, uint64_t amount) {
    struct loop_counters *own = &by_loop[loop_index(loop)];
    uint64_t second = loop_now_ms(loop) / 1000;
    if (own->second == NULL || own->second->number != second) {
        own->second = period_open(own->seconds, COUNTER_SECONDS_KEPT, second);
        own->day = period_open(own->days, DAYS_KEPT, local_day());
    }
    period_add(&own->total, counter, amount);
    period_add(own->day, counter, amount);
    period_add(own->second, counter, amount);
}

static uint64_t period_count(struct period *ring, size_t size, uint64_t number,
                             enum counter counter) {
    struct period *period = &ring[number % size];
    return period->number == number ? period->counts[counter] : 0;
}

uint64_t counter_total(enum counter counter) {
    uint64_t sum = 0;
    for (size_t i = 0; i < LOOPS_MAX; i++) sum += by_loop[i].total.counts[counter];
    return sum;
}

uint64_t counter_recent(enum counter counter, uint64_t seconds) {
    CRK_ASSERT(seconds <= COUNTER_SECONDS_KEPT);
    uint64_t now = clock_monotonic_ms() / 1000, sum = 0;
    for (struct loop_counters *c = by_loop; c < by_loop + LOOPS_MAX; c++) {
        if (c->total.counts[counter] == 0) continue;
        for (uint64_t ago = 0; ago < seconds; ago++)
            sum += period_count(c->seconds, COUNTER_SECONDS_KEPT, now - ago, counter);
    }
    return sum;
}

uint64_t counter_on_day(enum counter counter, uint64_t days_ago) {
    CRK_ASSERT(days_ago < DAYS_KEPT);
    uint64_t day = local_day() - days_ago, sum = 0;
    for (size_t i = 0; i < LOOPS_MAX; i++)
        sum += period_count(by_loop[i].days, DAYS_KEPT, day, counter);
    return sum;
}
