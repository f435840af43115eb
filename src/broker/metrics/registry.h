/* registry.h: the shared series behind series.h, by key, by topic and by group.
 * Thread: any. Each function takes the registry's one lock. */
#ifndef CROCKET_BROKER_METRICS_REGISTRY_H
#define CROCKET_BROKER_METRICS_REGISTRY_H

#include <stdatomic.h>

#include "broker/metrics/series.h"
#include "common/base/list.h"

/* Served offsets of a run of queues. Each run is twice as long as the one before, and none ever
 * moves, so loops write them without the lock. */
struct marks {
    struct marks *_Atomic next;
    _Atomic int64_t offsets[];
};

struct series {
    struct series_key key; /* Constant, like the next. */
    uint64_t hash;
    struct marks *_Atomic marks;
    /* The registry's: */
    bool labelled;
    struct list of_kind, of_topic, of_group;
    struct amounts total;
    struct history history[]; /* One, if the kind has it. The names follow. */
};

uint64_t series_key_hash(const struct series_key *key);
void amounts_add(struct amounts *to, const struct amounts *more);

/* Finds or makes it. NULL at SERIES_MAX. It lasts while the caller holds its cache's lock, or has
 * it in that cache. */
struct series *registry_get(const struct series_key *key);
/* `series` may be NULL. */
void registry_add(enum series_kind kind, struct series *series, const struct amounts *more,
                  uint64_t at_ms);
void series_mark(struct series *series, int32_t queue_id, int64_t offset); /* Takes no lock. */

/* These know nothing of what is still in a cache. A NULL key stands for the whole kind. */
bool registry_recent(enum series_kind kind, const struct series_key *key,
                     struct recent recent[PERIOD_LENGTHS]);
struct series_list registry_list(enum series_kind kind);

/* Removes one series of that topic, or else of that group; NULL if there is none. Free it once no
 * cache has it. */
struct series *registry_take(struct slice topic, struct slice group);
void series_free(struct series *series);

#endif
