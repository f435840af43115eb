/* routes_internal.h: what the session, which owns the routes, does with them.
 * Thread: the loop, except for the first and the last. */
#ifndef CROCKET_CLIENT_CORE_ROUTES_INTERNAL_H
#define CROCKET_CLIENT_CORE_ROUTES_INTERNAL_H

#include "client/core/routes.h"

struct routes_options {
    uint64_t refresh_ms, timeout_ms;
    bool or_default; /* As in route_query.h. */
    void (*changed)(void *context, const struct topic_route *route);
    void *context;
};

struct routes *routes_create(struct remoting *remoting, const struct routes_options *options);
struct loop *routes_loop(const struct routes *r); /* Any thread. */
/* Calls `visit`, which must not change the routes, with each one until it returns true. */
bool routes_any(struct routes *r, bool (*visit)(void *context, const struct topic_route *route),
                void *context);
/* Starts no more fetches. Whoever waits, or begins to, gets CRK_ECLOSED. */
void routes_stop(struct routes *r);
void routes_destroy(struct routes *r); /* After the loop has ended. */

#endif
