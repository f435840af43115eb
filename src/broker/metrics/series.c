/* series.c: the caches in front of the registry. A cache's lock is taken before the registry's, and
 * a loop has its own to itself except while somebody reads. */
#include "broker/metrics/series.h"

#include <pthread.h>

#include "broker/metrics/registry.h"
#include "common/base/clock.h"
#include "common/net/loop.h"

/* A series may have any place of one set. So tens of thousands fit before they displace each other,
 * which costs a turn at the registry's lock each time. */
enum { SETS = 8192, WAYS = 8, SETS_PER_LOCKING = 256, OFF_LOOP = LOOPS_MAX };

/* What has been counted for one series, within one tick, and is yet to reach it. */
struct place {
    struct series *series;
    uint64_t since_ms;
    struct amounts amounts;
};

struct cache {
    pthread_mutex_t lock;
    size_t displacements;
    uint32_t tags[SETS][WAYS];       /* Of each place's series, or 0 if it has none. */
    struct place places[WAYS][SETS]; /* By way, so that the later ones' pages stay untouched. */
};

static struct cache *_Atomic caches[OFF_LOOP + 1]; /* Made on first use, and kept. */

static struct cache *cache_at(size_t index) {
    static pthread_mutex_t making = PTHREAD_MUTEX_INITIALIZER;
    if (caches[index] != NULL) return caches[index];
    pthread_mutex_lock(&making);
    if (caches[index] == NULL) {
        struct cache *cache = mem_alloc(sizeof *cache);
        pthread_mutex_init(&cache->lock, NULL);
        caches[index] = cache;
    }
    pthread_mutex_unlock(&making);
    return caches[index];
}

static void pass_on(struct place *place) {
    if (place->amounts.volume.count == 0) return;
    registry_add(place->series->key.kind, place->series, &place->amounts, place->since_ms);
    place->amounts = (struct amounts){0};
}

static bool is_for(const struct place *place, const struct series_key *key) {
    const struct series_key *own = &place->series->key;
    return own->kind == key->kind && own->detail == key->detail &&
           slice_equal(own->topic, key->topic) && slice_equal(own->group, key->group);
}

static uint32_t tag_of(uint64_t hash) {
    return (uint32_t)(hash >> 32) | 1;
}

/* NULL if the registry has no room for the series. */
static struct place *place_for(struct cache *cache, const struct series_key *key) {
    uint64_t hash = series_key_hash(key);
    size_t set = hash % SETS, way = 0;
    uint32_t *tags = cache->tags[set];
    for (size_t i = 0; i < WAYS; i++)
        if (tags[i] == tag_of(hash) && is_for(&cache->places[i][set], key))
            return &cache->places[i][set];
    struct series *series = registry_get(key);
    if (series == NULL) return NULL;
    while (way < WAYS && tags[way] != 0) way++;
    if (way == WAYS) way = cache->displacements++ % WAYS;
    struct place *place = &cache->places[way][set];
    pass_on(place);
    place->series = series;
    tags[way] = tag_of(hash);
    return place;
}

static void add_at(struct place *place, const struct amounts *more, uint64_t now_ms) {
    if (place->since_ms / HISTORY_TICK_MS != now_ms / HISTORY_TICK_MS) pass_on(place);
    if (place->amounts.volume.count == 0) place->since_ms = now_ms;
    amounts_add(&place->amounts, more);
}

void series_add_served(const struct series_key *key, const struct amounts *more, int32_t queue_id,
                       int64_t next) {
    const struct loop *loop = loop_current();
    struct cache *cache = cache_at(loop != NULL ? loop_index(loop) : OFF_LOOP);
    uint64_t now_ms = loop != NULL ? loop_now_ms(loop) : clock_monotonic_ms();
    pthread_mutex_lock(&cache->lock);
    struct place *place = place_for(cache, key);
    if (place != NULL)
        add_at(place, more, now_ms);
    else
        registry_add(key->kind, NULL, more, now_ms);
    if (queue_id >= 0 && place != NULL) series_mark(place->series, queue_id, next);
    pthread_mutex_unlock(&cache->lock);
}

void series_add(const struct series_key *key, const struct amounts *more) {
    if (more->volume.count > 0) series_add_served(key, more, -1, 0);
}

void series_add_one(const struct series_key *key, uint64_t value) {
    struct amounts one = {.volume.times = 1};
    amounts_note(&one, key->kind, value);
    series_add(key, &one);
}

static void collect_set(struct cache *cache, size_t set, enum series_kind kind) {
    for (size_t way = 0; way < WAYS; way++) {
        struct place *place = &cache->places[way][set];
        if (cache->tags[set][way] != 0 && place->series->key.kind == kind) pass_on(place);
    }
}

/* Passes on what every cache has of that kind in `count` sets. */
static void collect(enum series_kind kind, size_t first, size_t count) {
    for (size_t i = 0; i < ARRAY_SIZE(caches); i++) {
        struct cache *cache = caches[i];
        if (cache == NULL) continue;
        pthread_mutex_lock(&cache->lock);
        for (size_t set = first; set < first + count; set++) collect_set(cache, set, kind);
        pthread_mutex_unlock(&cache->lock);
    }
}

/* In pieces, since a loop waits while its cache is read. */
static void collect_all(enum series_kind kind) {
    for (size_t set = 0; set < SETS; set += SETS_PER_LOCKING) collect(kind, set, SETS_PER_LOCKING);
}

bool series_recent(const struct series_key *key, struct recent recent[PERIOD_LENGTHS]) {
    collect(key->kind, series_key_hash(key) % SETS, 1);
    return registry_recent(key->kind, key, recent);
}

void series_recent_of_all(enum series_kind kind, struct recent recent[PERIOD_LENGTHS]) {
    collect_all(kind);
    registry_recent(kind, NULL, recent);
}

struct series_list series_list(enum series_kind kind) {
    collect_all(kind);
    return registry_list(kind);
}

static void evict(struct series *series) {
    size_t set = series->hash % SETS;
    for (size_t i = 0; i < ARRAY_SIZE(caches); i++) {
        struct cache *cache = caches[i];
        if (cache == NULL) continue;
        pthread_mutex_lock(&cache->lock);
        for (size_t way = 0; way < WAYS; way++) {
            struct place *place = &cache->places[way][set];
            if (cache->tags[set][way] == 0 || place->series != series) continue;
            pass_on(place); /* The sums of its kind keep it. */
            place->series = NULL;
            cache->tags[set][way] = 0;
        }
        pthread_mutex_unlock(&cache->lock);
    }
}

static void forget(struct slice topic, struct slice group) {
    for (struct series *series; (series = registry_take(topic, group)) != NULL;) {
        evict(series);
        series_free(series);
    }
}

void series_forget_topic(struct slice topic) {
    forget(topic, SLICE_NONE);
}

void series_forget_group(struct slice group) {
    forget(SLICE_NONE, group);
}
