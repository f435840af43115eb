/* routes.h: the routes of the topics that a session uses. Each is fetched when first needed, and
 * again periodically and on request. One that cannot be fetched again is kept as it was.
 * Thread: as each function says. */
#ifndef CROCKET_CLIENT_CORE_ROUTES_H
#define CROCKET_CLIENT_CORE_ROUTES_H

#include <stdatomic.h>

#include "client/core/layout.h"

enum {
    ROUTES_TOPICS_MAX = 65536,
    ROUTES_PAUSE_MS = 100, /* The least time between two fetches of one topic. */
};

/* Never changes, so any thread that holds a reference may read it. */
struct topic_route {
    struct slice topic; /* Ends in a NUL. */
    struct route route;
    struct route_queue *writable, *readable; /* By broker and id. There may be none. */
    size_t writable_count, readable_count;
    struct layout layout;
    bool is_default; /* The topic does not exist; these brokers would create it on a send. */
    atomic_size_t references;
};

/* Any thread. The first returns its argument; the second takes NULL too. */
const struct topic_route *topic_route_keep(const struct topic_route *route);
void topic_route_release(const struct topic_route *route);
const struct route_broker *topic_route_broker(const struct topic_route *route,
                                              struct slice name); /* Or NULL. */

/* Embedded in whatever waits for a route. */
struct route_wait {
    /* On the loop, exactly once, and never from inside the call that began it. Either `route`,
     * which is borrowed, or `err` is NULL. An unknown topic gives RESULT_TOPIC_NOT_EXIST. */
    void (*done)(struct route_wait *wait, const struct topic_route *route, const crk_error *err);
    struct route_wait *next;
};

struct routes;

/* Loop. Borrowed until the running task or callback returns; NULL if there is none yet. */
const struct topic_route *routes_lookup(struct routes *r, struct slice topic);
/* Loop. Fetches the route anew, as after a failure, and keeps it fresh from then on, even if the
 * topic does not exist yet. Requests are merged and paced, so ask freely. `wait` may be NULL; it
 * gets the outcome of that fetch, and after a failure routes_lookup may still have an older route.
 */
void routes_refresh(struct routes *r, struct slice topic, struct route_wait *wait);
/* Loop. Stops keeping it fresh, and drops it. */
void routes_forget(struct routes *r, struct slice topic);

/* Any thread. The route if there is one, which the caller releases, or NULL. Fetches nothing. */
const struct topic_route *routes_peek(struct routes *r, struct slice topic);
/* Blocking. The route that is known, or else as routes_fetch. The caller releases it. */
int routes_get(struct routes *r, struct slice topic, uint64_t timeout_ms,
               const struct topic_route **route, crk_error *err);
/* Blocking. As routes_refresh, with its outcome or CRK_ETIMEOUT. The caller releases the route. */
int routes_fetch(struct routes *r, struct slice topic, uint64_t timeout_ms,
                 const struct topic_route **route, crk_error *err);

#endif
