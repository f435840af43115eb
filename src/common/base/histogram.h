/* histogram.h: counts values in log-linear buckets, so that any percentile is known to within
 * 1 part in 128 at a fixed size. A zeroed struct is empty. Takes no lock. */
#ifndef CROCKET_COMMON_BASE_HISTOGRAM_H
#define CROCKET_COMMON_BASE_HISTOGRAM_H

#include "common/base/core.h"

enum {
    HISTOGRAM_STEP_BITS = 7, /* Each power of two is cut into 2^7 equal steps. */
    HISTOGRAM_BUCKETS = (64 - HISTOGRAM_STEP_BITS + 1) << HISTOGRAM_STEP_BITS,
};

struct histogram {
    uint64_t count, max;
    uint64_t buckets[HISTOGRAM_BUCKETS];
};

void histogram_add(struct histogram *h, uint64_t value);
/* A value that at least `per_mille` thousandths of those added do not exceed. It errs upwards, but
 * never beyond the largest. 0 if there are none. */
uint64_t histogram_quantile(const struct histogram *h, unsigned per_mille);

#endif
