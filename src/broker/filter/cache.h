/* cache.h: the filters that came with recent requests. Pulls and pops repeat their expression every
 * time, and should not pay for compiling it again. Zeroed is empty.
 * Thread: one for each cache. */
#ifndef CROCKET_BROKER_FILTER_CACHE_H
#define CROCKET_BROKER_FILTER_CACHE_H

#include "broker/filter/filter.h"

enum { FILTER_CACHE_SETS = 32, FILTER_CACHE_WAYS = 4 };

struct filter_cache {
    struct filter *sets[FILTER_CACHE_SETS][FILTER_CACHE_WAYS]; /* The last used comes first. */
};

/* filter_check_enabled, then as filter_compile: the caller releases the filter. */
int filter_cache_get(struct filter_cache *cache, const struct broker_config *config,
                     struct slice type, struct slice expression, struct filter **filter,
                     crk_error *err);
void filter_cache_clear(struct filter_cache *cache);

#endif
