/* transport.h: how a stream's bytes cross its socket: as they are, or through a layer such as TLS.
 * No call blocks, and none raises SIGPIPE. */
#ifndef CROCKET_COMMON_NET_TRANSPORT_H
#define CROCKET_COMMON_NET_TRANSPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>
#include <sys/uio.h>

enum { TRANSPORT_READ = 1, TRANSPORT_WRITE = 2, TRANSPORT_HANDSHAKE_TIMEOUT_MS = 10000 };

struct transport {
    const struct transport_ops *ops;
    int fd;      /* Non-blocking; what the loop polls. */
    void *state; /* The layer's own. */
};

/* `read` and `writev` return a count of bytes or a negated errno, -EAGAIN for "not now".
 * A read of 0 is the end of the input. Bytes that a write did not take must begin the next one,
 * though they may have moved. */
struct transport_ops {
    ssize_t (*read)(struct transport *t, void *into, size_t size);
    ssize_t (*writev)(struct transport *t, struct iovec *parts, size_t count);
    void (*close)(struct transport *t);
    /* As `writev`, from a file. NULL in a layer that must see the bytes. Unlike the rest, it can
     * wait for the disk, and needs SIGPIPE to be ignored. */
    ssize_t (*send_file)(struct transport *t, int fd, off_t position, size_t size);
    const struct transport_layer *layer; /* NULL if the socket's readiness tells everything. */
};

/* Called through the functions below. */
struct transport_layer {
    int (*awaits)(const struct transport *t, int wanted);
    bool (*has_input)(const struct transport *t);
    bool (*is_handshaking)(const struct transport *t);
    const char *(*failure)(const struct transport *t);
};

extern const struct transport_ops transport_plain_ops;

/* Takes over a connected TCP socket. */
struct transport transport_plain(int fd);

/* What to poll the socket for so that the `wanted` calls can go on: a layer's read may have to
 * write, and the reverse. With a layer, any readiness is a reason to try both again. */
static inline int transport_awaits(const struct transport *t, int wanted) {
    return t->ops->layer != NULL ? t->ops->layer->awaits(t, wanted) : wanted;
}

/* Whether a read may give something although the socket is not readable. Ask before waiting. */
static inline bool transport_has_input(const struct transport *t) {
    return t->ops->layer != NULL && t->ops->layer->has_input(t);
}

/* False also while a peer that is free to speak plainly has said nothing. */
static inline bool transport_is_handshaking(const struct transport *t) {
    return t->ops->layer != NULL && t->ops->layer->is_handshaking(t);
}

/* After a call has failed or the input has ended: a better cause than the errno's, or NULL. It
 * lasts until the transport is closed. A refusal by TLS has the errno EPROTO. */
static inline const char *transport_failure(const struct transport *t) {
    return t->ops->layer != NULL ? t->ops->layer->failure(t) : NULL;
}

#endif
