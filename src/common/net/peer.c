#include "common/net/peer.h"

#include <stdio.h>
#include <stdlib.h>

#include "common/net/conn_internal.h"
#include "common/net/dial.h"
#include "common/net/local.h"
#include "common/net/tls.h"
#include "common/protocol/signature.h"

struct peer {
    struct loop *loop;
    struct address address;
    struct conn_handlers handlers;
    struct peer_security security;
    struct list conns; /* The last is the current one; any before it are on their way out. */
    struct dial *dial; /* For the current one. */
    struct stop_hook stop_hook;
    bool local; /* `name` is a socket's path, and there is no address. */
    bool freeing;
    char name[ADDRESS_TEXT_SIZE];
};

static struct conn *current_conn(const struct peer *peer) {
    if (list_is_empty(&peer->conns)) return NULL;
    struct conn *conn = CONTAINER_OF(peer->conns.previous, struct conn, link);
    return conn->stream.state == STREAM_OPEN ? conn : NULL;
}

static void on_dialled(void *context, int fd, const struct host *host, const crk_error *err) {
    struct peer *peer = context;
    struct conn *conn = current_conn(peer);
    CRK_ASSERT(conn != NULL); /* Until it is established, only this file can close it. */
    peer->dial = NULL;
    if (err != NULL) {
        conn_close(conn, err->message);
    } else {
        conn_establish(conn,
                       peer->local ? transport_plain(fd)
                                   : transport_connect(fd, peer->security.tls, peer->address.host),
                       host);
    }
}

static void on_loop_stop(struct stop_hook *hook) {
    struct peer *peer = CONTAINER_OF(hook, struct peer, stop_hook);
    dial_cancel(peer->dial);
    peer->dial = NULL;
}

struct peer *peer_create(struct loop *loop, const struct address *address,
                         const struct conn_handlers *handlers) {
    struct peer *peer = mem_alloc(sizeof *peer);
    *peer = (struct peer){.loop = loop, .address = *address, .stop_hook.run = on_loop_stop};
    if (handlers != NULL) peer->handlers = *handlers;
    list_init(&peer->conns);
    address_format(address, peer->name);
    loop_on_stop(loop, &peer->stop_hook);
    return peer;
}

struct peer *peer_create_local(struct loop *loop, const char *path,
                               const struct conn_handlers *handlers) {
    struct peer *peer = peer_create(loop, &(struct address){0}, handlers);
    peer->local = true;
    snprintf(peer->name, sizeof peer->name, "%s", path);
    return peer;
}

void peer_secure(struct peer *peer, const struct peer_security *security) {
    peer->security = *security;
}

static void connect_peer(struct peer *peer) {
    if (!peer->local) {
        peer->dial = dial_start(peer->loop, &peer->address, on_dialled, peer);
        return;
    }
    crk_error err;
    int fd = -1;
    int status = local_connect(peer->name, &fd, &err);
    on_dialled(peer, fd, &(struct host){0}, status == CRK_OK ? NULL : &err);
}

void peer_free(struct peer *peer) {
    if (peer == NULL) return;
    peer->freeing = true;
    stop_hook_cancel(&peer->stop_hook);
    dial_cancel(peer->dial);
    while (!list_is_empty(&peer->conns)) {
        struct conn *conn = CONTAINER_OF(peer->conns.next, struct conn, link);
        list_remove(&conn->link);
        conn->handlers = (struct conn_handlers){0};
        conn_close(conn, "it is no longer needed");
        conn_fail_calls(conn);
    }
    free(peer);
}

const char *peer_name(const struct peer *peer) {
    return peer->name;
}

size_t peer_backlog(const struct peer *peer) {
    const struct conn *conn = current_conn(peer);
    return conn != NULL ? conn_backlog(conn) : 0;
}

bool peer_is_connected(const struct peer *peer) {
    return current_conn(peer) != NULL;
}

void peer_hang_up(struct peer *peer, const char *reason) {
    struct conn *conn = current_conn(peer);
    if (conn != NULL && conn->established) conn_close(conn, reason);
}

void peer_call_as(struct peer *peer, struct frame_writer *w, int32_t code, bool binary,
                  uint64_t timeout_ms, reply_callback *done, void *context) {
    struct conn *conn = current_conn(peer);
    if (conn == NULL && (peer->freeing || loop_is_stopping(peer->loop))) {
        crk_error err;
        error_set(&err, CRK_ENET, "cannot connect to %s: shutting down", peer->name);
        call_refuse(peer->loop, w, done, context, &err);
        return;
    }
    if (conn == NULL) {
        /* No pause: if both ends stopped reading while their output waited, neither would go on. */
        conn = conn_create(peer->loop, peer->name, &peer->handlers, &(struct stream_limits){0});
        list_append(&peer->conns, &conn->link);
        connect_peer(peer);
    }
    conn_call_as(conn, w, code, binary || conn_speaks_binary(conn), timeout_ms, done, context);
    frame_sign(w, peer->security.credentials);
}

void peer_call(struct peer *peer, struct frame_writer *w, int32_t code, uint64_t timeout_ms,
               reply_callback *done, void *context) {
    peer_call_as(peer, w, code, false, timeout_ms, done, context);
}
