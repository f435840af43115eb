/* server.h: listening sockets, whose connections are dealt to the loops in turn.
 * Thread: the one that made the loops. */
#ifndef CROCKET_COMMON_NET_SERVER_H
#define CROCKET_COMMON_NET_SERVER_H

#include "common/net/conn.h"
#include "common/net/conn_limits.h"

/* For what every daemon has open besides its clients: logs, loops, HTTP, peers, passing files. */
enum { SERVER_DESCRIPTORS_KEPT = 320 };

struct server_options {
    const char *bind_host;    /* A name or an address. "0.0.0.0" and "::" take both families. */
    uint64_t idle_timeout_ms; /* Closes a connection with no traffic for so long; 0 never does. */
    struct conn_handlers handlers;
    struct connection_limits limits; /* Zeroed for the defaults. Those on JSON are process-wide. */
    size_t descriptors_kept;         /* From connections, on top of SERVER_DESCRIPTORS_KEPT. */
};

struct server;

struct server *server_create(struct loops *loops, const struct server_options *options);
/* Binds one more port, before loops_start. Errors name the address and the cause. */
int server_listen(struct server *server, uint16_t port, crk_error *err);
/* The same on a Unix socket, whose file the caller removes in the end. */
int server_listen_local(struct server *server, const char *path, mode_t mode, crk_error *err);
/* Stops accepting and reading. Replies can still be written. */
void server_stop_reading(struct server *server);
/* Waits until every connection's output has reached its peer, or for `timeout_ms`. */
void server_drain(struct server *server, uint64_t timeout_ms);
void server_free(struct server *server); /* After loops_stop. */

#endif
