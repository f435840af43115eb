/* Connections on which the peer has yet to say anything. Each turns into another transport with
 * the first byte, and none holds memory. */
#include <errno.h>
#include <sys/socket.h>

#include "common/net/tls_internal.h"

/* A TLS handshake begins with it. As a frame's first byte, it would claim over 350 MiB. */
enum { HANDSHAKE_RECORD = 0x16 };

static const struct transport_ops accepted[TLS_ENFORCING + 1];

static bool never(const struct transport *t) {
    (void)t;
    return false;
}

static bool always(const struct transport *t) {
    (void)t;
    return true;
}

static int awaits_as_asked(const struct transport *t, int wanted) {
    (void)t;
    return wanted;
}

static const char *failure_in_state(const struct transport *t) {
    return t->state;
}

static void close_socket(struct transport *t) {
    transport_plain_ops.close(t);
}

static ssize_t refused_read(struct transport *t, void *into, size_t size) {
    (void)t, (void)into, (void)size;
    return -EPROTO;
}

static ssize_t refused_writev(struct transport *t, struct iovec *parts, size_t count) {
    (void)t, (void)parts, (void)count;
    return -EPROTO;
}

static void refuse(struct transport *t, const char *why) {
    static const struct transport_layer layer = {awaits_as_asked, always, never, failure_in_state};
    static const struct transport_ops ops = {refused_read, refused_writev, close_socket, NULL,
                                             &layer};
    *t = (struct transport){&ops, t->fd, (char *)why};
}

/* Positive once `t` has been replaced; otherwise what a read would give. */
static ssize_t decide(struct transport *t) {
    uint8_t first;
    ssize_t count = recv(t->fd, &first, 1, MSG_PEEK);
    if (count < 0) return errno == EINTR ? -EAGAIN : -errno;
    if (count == 0) return 0;
    struct transport plain = {.ops = &transport_plain_ops, .fd = t->fd};
    if (first == HANDSHAKE_RECORD && t->ops == &accepted[TLS_DISABLED])
        refuse(t, "it began a TLS handshake, but tls.server.mode is disabled");
    else if (first == HANDSHAKE_RECORD)
        *t = tls_transport(plain, t->state, NULL);
    else if (t->ops == &accepted[TLS_ENFORCING])
        refuse(t, "it does not use TLS, but tls.server.mode is enforcing");
    else
        *t = plain;
    return count;
}

static ssize_t accepted_read(struct transport *t, void *into, size_t size) {
    ssize_t outcome = decide(t);
    return outcome > 0 ? t->ops->read(t, into, size) : outcome;
}

static ssize_t accepted_writev(struct transport *t, struct iovec *parts, size_t count) {
    ssize_t outcome = decide(t);
    if (outcome == 0) return -EPIPE;
    return outcome > 0 ? t->ops->writev(t, parts, count) : outcome;
}

static int awaits_first_byte(const struct transport *t, int wanted) {
    (void)t;
    return wanted != 0 ? TRANSPORT_READ : 0;
}

static bool owes_handshake(const struct transport *t) {
    return t->ops == &accepted[TLS_ENFORCING];
}

static const char *no_failure(const struct transport *t) {
    (void)t;
    return NULL;
}

static const struct transport_layer accepted_layer = {awaits_first_byte, never, owes_handshake,
                                                      no_failure};

/* Alike, so that a transport's place here can tell its mode. */
static const struct transport_ops accepted[TLS_ENFORCING + 1] = {
    [TLS_DISABLED] = {accepted_read, accepted_writev, close_socket, NULL, &accepted_layer},
    [TLS_PERMISSIVE] = {accepted_read, accepted_writev, close_socket, NULL, &accepted_layer},
    [TLS_ENFORCING] = {accepted_read, accepted_writev, close_socket, NULL, &accepted_layer},
};

struct transport transport_accept(int fd, struct tls_context *tls, enum tls_mode mode) {
    CRK_ASSERT(tls != NULL || mode == TLS_DISABLED);
    struct transport t = transport_plain(fd);
    t.ops = &accepted[mode];
    t.state = tls;
    return t;
}

/* A server that enforces TLS can only hang up on a plain client, which is left to guess why. */
static ssize_t dialled_read(struct transport *t, void *into, size_t size) {
    ssize_t count = transport_plain_ops.read(t, into, size);
    if (count > 0) t->ops = &transport_plain_ops;
    if (count == 0) t->state = (char *)"closed by the peer before any reply; it may demand TLS";
    return count;
}

static ssize_t dialled_writev(struct transport *t, struct iovec *parts, size_t count) {
    return transport_plain_ops.writev(t, parts, count);
}

struct transport transport_connect(int fd, struct tls_context *tls, const char *host) {
    static const struct transport_layer layer = {awaits_as_asked, never, never, failure_in_state};
    static const struct transport_ops dialled = {dialled_read, dialled_writev, close_socket, NULL,
                                                 &layer};
    struct transport t = transport_plain(fd);
    if (tls != NULL) return tls_transport(t, tls, tls_context_server_name(tls, host));
    t.ops = &dialled;
    return t;
}
