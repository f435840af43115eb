#include "common/base/histogram.h"

enum { STEPS = 1 << HISTOGRAM_STEP_BITS, PER_MILLE = 1000 };

/* A bucket is named by a value's top eight bits and by how many lower bits were dropped. */
static size_t bucket_of(uint64_t value) {
    int dropped = 63 - __builtin_clzll(value | STEPS) - HISTOGRAM_STEP_BITS;
    return (size_t)dropped * STEPS + (size_t)(value >> dropped);
}

static uint64_t bucket_top(size_t bucket) {
    size_t dropped = bucket < STEPS ? 0 : bucket / STEPS - 1;
    uint64_t kept = bucket - dropped * STEPS;
    return kept << dropped | ((UINT64_C(1) << dropped) - 1);
}

void histogram_add(struct histogram *h, uint64_t value) {
    h->buckets[bucket_of(value)]++;
    h->count++;
    h->max = MAX(h->max, value);
}

uint64_t histogram_quantile(const struct histogram *h, unsigned per_mille) {
    CRK_ASSERT(per_mille > 0 && per_mille <= PER_MILLE);
    uint64_t rank = (h->count * per_mille + PER_MILLE - 1) / PER_MILLE;
    size_t bucket = 0;
    for (uint64_t seen = h->buckets[0]; seen < rank;) seen += h->buckets[++bucket];
    return MIN(bucket_top(bucket), h->max);
}
