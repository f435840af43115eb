/* mesh_route.h: the way to one other member: a connection that is dialled, taken through the
 * handshake, and dialled again whenever it ends. Each new cause of failure is logged once.
 * Thread: its loop, except where noted. */
#ifndef CROCKET_BROKER_FAILOVER_MESH_ROUTE_H
#define CROCKET_BROKER_FAILOVER_MESH_ROUTE_H

#include "broker/failover/mesh.h"
#include "broker/replication/handshake.h"

struct mesh_route;

/* `own` and `peers` outlive it. It dials at the first mesh_route_tend. */
struct mesh_route *mesh_route_create(struct loop *loop, const struct introduction *own,
                                     const struct peers *peers, int member);
void mesh_route_free(struct mesh_route *route); /* Takes NULL too. */

void mesh_route_tend(struct mesh_route *route); /* Every MESH_REDIAL_MS. */
/* The member is known to be up: dial now, if need be. */
void mesh_route_hurry(struct mesh_route *route);

/* Any thread; as mesh_send and mesh_check. */
void mesh_route_send(struct mesh_route *route, enum wire_type type, struct slice message);
int mesh_route_check(struct mesh_route *route, crk_error *err);

#endif
