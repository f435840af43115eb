#include "common/net/transport.h"

#include <errno.h>
#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static ssize_t outcome(ssize_t count) {
    if (count >= 0) return count;
    return errno == EINTR ? -EAGAIN : -errno;
}

static ssize_t plain_read(struct transport *t, void *into, size_t size) {
    return outcome(recv(t->fd, into, size, 0));
}

static ssize_t plain_writev(struct transport *t, struct iovec *parts, size_t count) {
    if (count == 1) return outcome(send(t->fd, parts->iov_base, parts->iov_len, MSG_NOSIGNAL));
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = count};
    return outcome(sendmsg(t->fd, &message, MSG_NOSIGNAL));
}

static ssize_t plain_send_file(struct transport *t, int fd, off_t position, size_t size) {
    return outcome(sendfile(t->fd, fd, &position, size));
}

static void plain_close(struct transport *t) {
    /* Closing with input unread resets the connection, which drops replies still on their way.
     * On TCP, MSG_TRUNC discards without copying; a sanitizer's recv would take it for a write. */
    syscall(SYS_recvfrom, t->fd, NULL, (size_t)INT_MAX, MSG_TRUNC, NULL, NULL);
    close(t->fd);
}

const struct transport_ops transport_plain_ops = {plain_read, plain_writev, plain_close,
                                                  plain_send_file, NULL};

struct transport transport_plain(int fd) {
    int on = 1; /* Output is gathered for a whole turn already; more delay would gain nothing. */
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    return (struct transport){.ops = &transport_plain_ops, .fd = fd};
}
