/* clusters.h: which brokers there are, and how they are doing.
 * Thread: any but the client's loop; every call that takes a remoting blocks. */
#ifndef CROCKET_ADMIN_CLUSTERS_H
#define CROCKET_ADMIN_CLUSTERS_H

#include "admin/document.h"
#include "client/route.h"

/* The registered brokers of `cluster`, or of all for NULL, as a route without queues. A cluster
 * that has none is CRK_ENOTFOUND. */
int clusters_fetch_brokers(struct remoting *r, const char *cluster, struct route *brokers,
                           crk_error *err);
/* The broker that has a member at `address`, or NULL. */
const struct route_broker *clusters_broker_at(const struct route *brokers, const char *address);

/* A broker's runtime figures, which the caller releases with document_free. */
int clusters_fetch_status(struct remoting *r, const char *address, struct document *status,
                          crk_error *err);
struct slice status_text(const struct document *status, const char *key); /* NONE if absent. */
/* The first number of the figure, which for a rate covers the last ten seconds; 0 if absent. */
double status_number(const struct document *status, const char *key);

/* Fails if none is registered, when "nothing found" would be a false comfort. */
int clusters_check_any_broker(struct remoting *r, crk_error *err);

#endif
