/* mesh.h: short messages among the members of a failover group, on their dLegerPeers ports. Each
 * member dials every other, sends on what it dialled and receives on what it accepted. The
 * handshake checks the cluster, brokerName, dLegerGroup, the members' ids, the segment size and
 * haSecret. A message arrives whole or not at all; without a connection, or room, it is dropped.
 * Thread: its loop, which should serve no clients. Callbacks run there, never inside mesh_send. */
#ifndef CROCKET_BROKER_FAILOVER_MESH_H
#define CROCKET_BROKER_FAILOVER_MESH_H

#include "broker/failover/peers.h"
#include "common/net/loop.h"

enum {
    MESH_MESSAGE_MAX = 2 * KIB,
    MESH_BACKLOG_MAX = 64 * KIB, /* Unsent bytes for one member. */
    MESH_SILENCE_MS = 3000,      /* Closes a connection. The mesh has heartbeats of its own. */
    MESH_REDIAL_MS = 250,
};

enum mesh_channel { MESH_ELECTION, MESH_CONTROL };

struct mesh_options {
    const struct broker_config *config; /* Outlives the mesh. */
    const struct peers *peers;          /* Copied. */
    /* The message is borrowed. A failure is logged, and closes the connection. */
    int (*receive)(void *context, int from, enum mesh_channel channel, struct slice message,
                   crk_error *err);
    /* The connection on which that member was sending has ended. May be NULL. */
    void (*lost)(void *context, int member);
    void *context;
};

struct mesh;

/* Listens on bindAddress, at the port of this member's entry, and starts to dial. */
int mesh_open(struct loop *loop, const struct mesh_options *options, struct mesh **mesh,
              crk_error *err);
/* Sends what the sockets take at once, and calls no callback. Not from one, nor while another
 * thread may use the mesh; before loops_free. Takes NULL too. */
void mesh_close(struct mesh *mesh);

/* Any thread; never blocks. `to` is another member. */
void mesh_send(struct mesh *mesh, int to, enum mesh_channel channel, struct slice message);
/* Any thread. CRK_OK while there is a connection to that member, or else why there is none. */
int mesh_check(struct mesh *mesh, int member, crk_error *err);

#endif
