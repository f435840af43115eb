/* rpc.h: one request to another broker or a NameServer, over a connection of its own. It is
 * signed, and uses TLS, as security.h says.
 * Thread: any but a loop: it blocks. */
#ifndef CROCKET_BROKER_REPLICATION_RPC_H
#define CROCKET_BROKER_REPLICATION_RPC_H

#include "broker/replication/link.h"
#include "common/protocol/frame.h"

struct rpc {
    int32_t code;
    const struct field *fields; /* Each key is also NUL-terminated, as SLICE("key") is. */
    size_t field_count;
    struct slice body;
    uint64_t timeout_ms; /* For each wait; 0 stands for 3 seconds. */
    struct bell *bell;   /* Or NULL. The call fails once it is cancelled. */
    /* Or NULL. Holds the connection from one call to the next, until a failure or link_close.
     * Zeroed, it holds none. */
    struct link *kept;
};

/* On CRK_OK `*reply` holds the reply, whatever its result, and the caller frees it with free(). */
int rpc_exchange(const char *address, const struct rpc *rpc, struct frame **reply, crk_error *err);

#endif
