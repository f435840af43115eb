/* transport.h: how a stream's bytes cross its socket: as they are, or through a layer such as TLS.
 * No call blocks, and none raises SIGPIPE. */
#ifndef CROCKET_COMMON_NET_TRANSPORT_H
#define CROCKET_COMMON_NET_TRANSPORT_H

#include <sys/types.h>
#include <sys/uio.h>

struct transport {
    const struct transport_ops *ops;
    int fd;      /* Non-blocking; what the loop polls. */
    void *state; /* The layer's own. */
};

/* `read` and `writev` return a count of bytes or a negated errno, -EAGAIN for "not now".
 * A read of 0 is the end of the input. */
struct transport_ops {
    ssize_t (*read)(struct transport *t, void *into, size_t size);
    ssize_t (*writev)(struct transport *t, struct iovec *parts, size_t count);
    void (*close)(struct transport *t);
    /* As `writev`, from a file. NULL in a layer that must see the bytes. Unlike the rest, it can
     * wait for the disk, and needs SIGPIPE to be ignored. */
    ssize_t (*send_file)(struct transport *t, int fd, off_t position, size_t size);
};

/* Takes over a connected TCP socket. */
struct transport transport_plain(int fd);

#endif
