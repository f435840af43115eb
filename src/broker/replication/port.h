/* port.h: a listening port for the nodes of one group. It takes each connection through the
 * handshake, and hands over only those that pass, so a stranger costs no thread and little memory.
 * It takes TLS as security.h says.
 * Thread: its loop. */
#ifndef CROCKET_BROKER_REPLICATION_PORT_H
#define CROCKET_BROKER_REPLICATION_PORT_H

#include "broker/replication/handshake.h"
#include "common/net/loop.h"

enum { PORT_HANDSHAKES_MAX = 64 }; /* One more closes the oldest. */

/* A callback that returns CRK_OK has moved the link away. After a failure the port logs the cause
 * and closes it. */
struct port_options {
    struct address address;
    uint64_t timeout_ms; /* For a whole handshake, and then the link's own. */
    struct introduction (*introduce)(void *context); /* As they are now. */
    /* The link may have input left, and output that is still to be sent. */
    int (*admit)(void *context, struct link *link, const struct acquaintance *peer, crk_error *err);
    /* The first HANDSHAKE_MAGIC_SIZE bytes of input are not the magic. NULL refuses all such. */
    int (*admit_stranger)(void *context, struct link *link, crk_error *err);
    void *context;
};

struct port;

int port_open(struct loop *loop, const struct port_options *options, struct port **port,
              crk_error *err);
void port_close(struct port *port); /* Before loops_free. Takes NULL too. */

#endif
