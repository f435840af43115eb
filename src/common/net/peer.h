/* peer.h: a server that we call. It is resolved and dialled, off the loop's path, when a call needs
 * it, and again after a failure; calls made meanwhile wait, within their time-outs. Each of a
 * name's addresses is tried.
 * Thread: its loop. */
#ifndef CROCKET_COMMON_NET_PEER_H
#define CROCKET_COMMON_NET_PEER_H

#include "common/net/address.h"
#include "common/net/conn.h"

struct credentials;
struct peer;
struct tls_context;

/* Either may be NULL. Both are borrowed, and outlive the peer. */
struct peer_security {
    struct tls_context *tls;               /* A client's. */
    const struct credentials *credentials; /* Every call is signed with them. */
};

/* `handlers` is copied and may be NULL. Its `closed` is called for each connection that was
 * established and has ended, until peer_free. */
struct peer *peer_create(struct loop *loop, const struct address *address,
                         const struct conn_handlers *handlers);
/* The same for a server on a Unix socket. */
struct peer *peer_create_local(struct loop *loop, const char *path,
                               const struct conn_handlers *handlers);
/* Before the first call. `security` is copied. */
void peer_secure(struct peer *peer, const struct peer_security *security);
/* Calls under way fail with CRK_ENET before it returns. Not from the peer's own callbacks. */
void peer_free(struct peer *peer);
const char *peer_name(const struct peer *peer);  /* "host:port", or the path. */
size_t peer_backlog(const struct peer *peer);    /* Unsent bytes, for pacing one-way calls. */
bool peer_is_connected(const struct peer *peer); /* Or being dialled. */
/* Closes the connection, if one is established. The next call dials again. */
void peer_hang_up(struct peer *peer, const char *reason);

/* As conn_call. Errors name the peer. */
void peer_call(struct peer *peer, struct frame_writer *w, int32_t code, uint64_t timeout_ms,
               reply_callback *done, void *context);
/* Likewise, but `binary` asks for that encoding whatever the peer has used. */
void peer_call_as(struct peer *peer, struct frame_writer *w, int32_t code, bool binary,
                  uint64_t timeout_ms, reply_callback *done, void *context);

#endif
