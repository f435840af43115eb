/* route_cache.h: topics' routes over all brokers, fetched from a NameServer when they are asked
 * for. An old route is used for as long as no NameServer answers.
 * Thread: any loop; the one that made the loops for create, stop and free. */
#ifndef CROCKET_BROKER_ASSIGN_ROUTE_CACHE_H
#define CROCKET_BROKER_ASSIGN_ROUTE_CACHE_H

#include "common/base/slice.h"
#include "common/net/loop.h"

enum { ROUTES_CACHED_MAX = 20000, ROUTE_FETCHES_PER_LOOP_MAX = 4096 };

struct broker_config;
struct route_cache;

struct route_cache *route_cache_create(const struct broker_config *config, struct loops *loops);
void route_cache_stop(struct route_cache *cache); /* While the loops run. Ends every fetch. */
void route_cache_free(struct route_cache *cache);

/* `route` is the NameServer's JSON, borrowed for the call. It is empty if the topic has none, and
 * if `err` is not NULL. */
typedef void route_callback(void *context, struct slice route, const crk_error *err);

/* Calls `done` exactly once, on `loop`, maybe before returning. `topic` must last until then. */
void route_cache_get(struct route_cache *cache, struct loop *loop, struct slice topic,
                     route_callback *done, void *context);

#endif
