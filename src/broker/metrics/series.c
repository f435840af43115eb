/* series.c: the caches in front of the registry. A cache's lock is taken before the registry's, and
 * a loop has its own to itself except while somebody reads. */
#include "broker/metrics/series.h"

#include <pthread.h>

#include "broker/metrics/registry.h"
#include "common/base/clock.h"
#include "common/net/loop.h"

enum { PLACES = 4096, OFF_LOOP = LOOPS_MAX };

/* What has been counted for one series, within one tick, and is yet to reach it. */
struct place {
    struct series *series;
    uint64_t since_ms;
    struct amounts amounts;
};

struct cache {
    pthread_mutex_t lock;
    struct place places[PLACES];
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
    if (place->series == NULL) return false;
    const struct series_key *own = &place->series->key;
    return own->kind == key->kind && own->detail == key->detail &&
           slice_equal(own->topic, key->topic) && slice_equal(own->group, key->group);
}

static void add_at(struct place *place, const struct series_key *key, const struct amounts *more,
                   uint64_t now_ms) {
    bool hit = is_for(place, key);
    if (!hit || place->since_ms / HISTORY_TICK_MS != now_ms / HISTORY_TICK_MS) {
        pass_on(place);
        if (!hit) place->series = registry_get(key);
        place->since_ms = now_ms;
    }
    if (place->series != NULL)
        amounts_add(&place->amounts, more);
    else
        registry_add(key->kind, NULL, more, now_ms);
}

void series_add_served(const struct series_key *key, const struct amounts *more, int32_t queue_id,
                       int64_t next) {
    const struct loop *loop = loop_current();
    struct cache *cache = cache_at(loop != NULL ? loop_index(loop) : OFF_LOOP);
    struct place *place = &cache->places[series_key_hash(key) % PLACES];
    pthread_mutex_lock(&cache->lock);
    add_at(place, key, more, loop != NULL ? loop_now_ms(loop) : clock_monotonic_ms());
    if (queue_id >= 0 && place->series != NULL) series_mark(place->series, queue_id, next);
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

/* Passes on what every cache has of that kind in `count` places. */
static void collect(enum series_kind kind, size_t first, size_t count) {
    for (size_t i = 0; i < ARRAY_SIZE(caches); i++) {
        struct cache *cache = caches[i];
        if (cache == NULL) continue;
        pthread_mutex_lock(&cache->lock);
        for (struct place *p = cache->places + first; p < cache->places + first + count; p++)
            if (p->amounts.volume.count > 0 && p->series->key.kind == kind) pass_on(p);
        pthread_mutex_unlock(&cache->lock);
    }
}

bool series_recent(const struct series_key *key, struct recent recent[PERIOD_LENGTHS]) {
    collect(key->kind, series_key_hash(key) % PLACES, 1);
    return registry_recent(key->kind, key, recent);
}

void series_recent_of_all(enum series_kind kind, struct recent recent[PERIOD_LENGTHS]) {
    collect(kind, 0, PLACES);
    registry_recent(kind, NULL, recent);
}

struct series_list series_list(enum series_kind kind) {
    collect(kind, 0, PLACES);
    return registry_list(kind);
}

static void evict(struct series *series) {
    for (size_t i = 0; i < ARRAY_SIZE(caches); i++) {
        struct cache *cache = caches[i];
        if (cache == NULL) continue;
        struct place *place = &cache->places[series->hash % PLACES];
        pthread_mutex_lock(&cache->lock);
        if (place->series == series) {
            pass_on(place); /* The sums of its kind keep it. */
            *place = (struct place){0};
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
