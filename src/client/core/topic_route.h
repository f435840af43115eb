/* topic_route.h: making and comparing the routes that routes.h hands out. */
#ifndef CROCKET_CLIENT_CORE_TOPIC_ROUTE_H
#define CROCKET_CLIENT_CORE_TOPIC_ROUTE_H

#include "client/core/routes.h"

enum {
    ROUTE_ADDRESSES_MAX = 4096, /* Each costs a connection. */
    ROUTE_BROKER_NAME_MAX = 255,
};

/* From a NameServer's reply. With `is_default` that is the route of AUTO_CREATE_TOPIC. Any fault is
 * CRK_EPROTO. The caller releases the route. */
int topic_route_parse(struct slice topic, struct slice body, bool is_default,
                      struct topic_route **route, crk_error *err);
bool topic_route_equal(const struct topic_route *a, const struct topic_route *b);
/* Loop. Releases it once the running task has returned. Takes NULL. */
void topic_route_retire(struct topic_route *route, struct loop *loop);

#endif
