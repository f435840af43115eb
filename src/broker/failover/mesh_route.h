/* mesh_route.h: the way to one other member: a connection that is dialled, taken through the
 * handshake, and dialled again whenever it ends. Each new cause of failure is logged once.
 * Thread: its loop, except where noted. */
#ifndef CROCKET_BROKER_FAILOVER_MESH_ROUTE_H
#define CROCKET_BROKER_FAILOVER_MESH_ROUTE_H

#include "broker/failover/mesh.h"
#include "broker/replication/handshake.h"

struct route;

/* `own` and `peers` outlive it. It dials at the first route_tend. */
struct route *route_create(struct loop *loop, const struct credentials *own,
                           const struct peers *peers, int member);
void route_free(struct route *route); /* Takes NULL too. */

void route_tend(struct route *route);  /* Every MESH_REDIAL_MS. */
void route_hurry(struct route *route); /* The member is known to be up: dial now, if need be. */

/* Any thread; as mesh_send and mesh_check. */
void route_send(struct route *route, enum wire_type type, struct slice message);
int route_check(struct route *route, crk_error *err);

#endif
