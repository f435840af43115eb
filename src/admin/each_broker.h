/* each_broker.h: asking several brokers, of which some may be down. */
#ifndef CROCKET_ADMIN_EACH_BROKER_H
#define CROCKET_ADMIN_EACH_BROKER_H

#include "client/route.h"

/* `address` is the master's or, while there is none, a slave's. */
typedef int broker_visitor(struct remoting *r, const struct route_broker *broker,
                           const char *address, void *context, crk_error *err);

/* Visits all, and then fails with the first failure, if any, under that broker's name. */
int each_broker(struct remoting *r, const struct route *brokers, broker_visitor *visit,
                void *context, crk_error *err);

#endif
