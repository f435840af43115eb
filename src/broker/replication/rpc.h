/* rpc.h: one request to another broker or a NameServer, over a connection of its own.
 * Thread: any but a loop: it blocks. */
#ifndef CROCKET_BROKER_REPLICATION_RPC_H
#define CROCKET_BROKER_REPLICATION_RPC_H

#include "common/net/transport.h"
#include "common/protocol/frame.h"

struct rpc {
    int32_t code;
    const struct field *fields; /* Each key is also NUL-terminated, as SLICE("key") is. */
    size_t field_count;
    struct slice body;
    uint64_t timeout_ms; /* For each wait; 0 stands for 3 seconds. */
    int stop_fd;         /* The call fails once this is readable; -1 for none. */
    /* Or NULL. Holds the connection from one call to the next, until a failure or rpc_hang_up.
     * Zeroed, it holds none. */
    struct transport *kept;
};

/* On CRK_OK `*reply` holds the reply, whatever its result, and the caller frees it with free(). */
int rpc_exchange(const char *address, const struct rpc *rpc, struct frame **reply, crk_error *err);
void rpc_hang_up(struct transport *kept);

#endif
