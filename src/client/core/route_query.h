/* route_query.h: getting one topic's route from whichever NameServer can give it. One that is down,
 * silent, not ready, or has just restarted and knows nothing yet, is passed over for the next.
 * Thread: the loop. */
#ifndef CROCKET_CLIENT_CORE_ROUTE_QUERY_H
#define CROCKET_CLIENT_CORE_ROUTE_QUERY_H

#include "client/core/topic_route.h"

struct name_servers {
    struct remoting *remoting;
    uint64_t timeout_ms;
    size_t preferred; /* The one that last gave a route. */
    bool all_failed;  /* In the latest query. */
};

struct route_query {
    struct name_servers *servers;
    struct slice topic; /* Borrowed. */
    bool or_default;    /* An unknown topic gets the brokers that would create it. */
    /* Called once, perhaps before route_query_start returns, and may free the query. It takes over
     * `route`; if that is NULL, `err` says why. */
    void (*done)(struct route_query *query, struct topic_route *route, const crk_error *err);

    size_t first, asked;
    bool asking_default, unknown;
};

void route_query_start(struct route_query *query);

#endif
