#include "broker/filter/cache.h"

#include "common/base/table.h"

int filter_cache_get(struct filter_cache *cache, const struct broker_config *config,
                     struct slice type, struct slice expression, struct filter **filter,
                     crk_error *err) {
    if (filter_check_enabled(config, type, err) != CRK_OK) return err->code;
    struct filter **set = cache->sets[table_hash(expression) % FILTER_CACHE_SETS];
    size_t way = 0;
    while (way < FILTER_CACHE_WAYS && (set[way] == NULL || !filter_is(set[way], type, expression)))
        way++;
    struct filter *found = NULL;
    if (way < FILTER_CACHE_WAYS) {
        found = set[way];
    } else {
        if (filter_compile(type, expression, &found, err) != CRK_OK) return err->code;
        filter_unref(set[--way]);
    }
    for (; way > 0; way--) set[way] = set[way - 1];
    set[0] = found;
    *filter = filter_ref(found);
    return CRK_OK;
}

void filter_cache_clear(struct filter_cache *cache) {
    for (size_t set = 0; set < FILTER_CACHE_SETS; set++)
        for (size_t way = 0; way < FILTER_CACHE_WAYS; way++) filter_unref(cache->sets[set][way]);
    *cache = (struct filter_cache){0};
}
