#include "broker/replication/rpc.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/net/endpoint.h"
#include "common/net/transport.h"

enum { TIMEOUT_DEFAULT_MS = 3000, READ_SIZE = 64 * KIB, OPAQUE = 1 };

static int fail_with(int cause, crk_error *err) {
    return crk_fail(err, CRK_ENET, "%s", strerror(cause));
}

static int await(int fd, short events, const struct rpc *rpc, crk_error *err) {
    int timeout_ms =
        rpc->timeout_ms > 0 ? (int)MIN(rpc->timeout_ms, INT32_MAX) : TIMEOUT_DEFAULT_MS;
    struct pollfd fds[] = {{.fd = fd, .events = events}, {.fd = rpc->stop_fd, .events = POLLIN}};
    int ready = poll(fds, ARRAY_SIZE(fds), timeout_ms);
    while (ready < 0 && errno == EINTR) ready = poll(fds, ARRAY_SIZE(fds), timeout_ms);
    if (ready < 0) return fail_with(errno, err);
    if (ready == 0) return crk_fail(err, CRK_ETIMEOUT, "no answer in %d ms", timeout_ms);
    return fds[1].revents != 0 ? fail_with(ECANCELED, err) : CRK_OK;
}

static int connect_to(int fd, const union endpoint *to, const struct rpc *rpc, crk_error *err) {
    if (connect(fd, &to->any, endpoint_size(to)) != 0 && errno != EINPROGRESS)
        return fail_with(errno, err);
    if (await(fd, POLLOUT, rpc, err) != CRK_OK) return err->code;
    int cause = endpoint_connect_result(fd, to);
    return cause == 0 ? CRK_OK : fail_with(cause, err);
}

/* The socket, or -1. */
static int dial(const char *text, const struct rpc *rpc, crk_error *err) {
    struct address address;
    struct endpoints found;
    if (address_parse(slice_text(text), &address, err) != CRK_OK) return -1;
    if (endpoints_resolve(&address, &found, err) != CRK_OK) return -1;
    for (size_t i = 0; i < found.count; i++) {
        int fd = endpoint_socket(&found.at[i]);
        if (fd < 0)
            (void)fail_with(errno, err);
        else if (connect_to(fd, &found.at[i], rpc, err) == CRK_OK)
            return fd;
        else
            close(fd);
    }
    return -1;
}

static void write_request(const struct rpc *rpc, struct buf *out) {
    struct frame_writer w;
    frame_begin(&w, out, &(struct frame_head){.code = rpc->code, .opaque = OPAQUE});
    for (size_t i = 0; i < rpc->field_count; i++)
        frame_add(&w, (const char *)rpc->fields[i].key.data, rpc->fields[i].value);
    frame_body(&w);
    buf_add(out, rpc->body);
    frame_end(&w, 0);
}

static int send_all(struct transport *t, struct buf *out, const struct rpc *rpc, crk_error *err) {
    for (size_t sent = 0; sent < out->size;) {
        ssize_t count = t->ops->writev(t, &(struct iovec){out->data + sent, out->size - sent}, 1);
        if (count < 0 && count != -EAGAIN) return fail_with((int)-count, err);
        if (count < 0 && await(t->fd, POLLOUT, rpc, err) != CRK_OK) return err->code;
        if (count > 0) sent += (size_t)count;
    }
    out->size = 0;
    return CRK_OK;
}

static int read_more(struct transport *t, struct buf *in, const struct rpc *rpc, crk_error *err) {
    if (await(t->fd, POLLIN, rpc, err) != CRK_OK) return err->code;
    ssize_t count = t->ops->read(t, buf_reserve(in, READ_SIZE), READ_SIZE);
    if (count == 0) return crk_fail(err, CRK_ENET, "the connection was closed");
    if (count < 0 && count != -EAGAIN) return fail_with((int)-count, err);
    if (count > 0) in->size += (size_t)count;
    return CRK_OK;
}

static int receive_reply(struct transport *t, struct buf *in, const struct rpc *rpc,
                         struct frame **reply, crk_error *err) {
    size_t size = 0;
    while (size == 0 || in->size < size) {
        if (read_more(t, in, rpc, err) != CRK_OK) return err->code;
        if (frame_measure(buf_slice(in), &size, err) != CRK_OK) return err->code;
    }
    struct frame frame;
    if (frame_parse(in->data, size, &frame, err) != CRK_OK) return err->code;
    if ((frame.flag & FRAME_FLAG_RESPONSE) == 0 || frame.opaque != OPAQUE)
        return crk_fail(err, CRK_EPROTO, "what came back is not its reply");
    *reply = frame_clone(&frame);
    return CRK_OK;
}

void rpc_hang_up(struct transport *kept) {
    if (kept->ops != NULL) kept->ops->close(kept);
    *kept = (struct transport){0};
}

int rpc_exchange(const char *address, const struct rpc *rpc, struct frame **reply, crk_error *err) {
    *reply = NULL;
    struct transport own = {0}, *transport = rpc->kept != NULL ? rpc->kept : &own;
    if (transport->ops == NULL) {
        int fd = dial(address, rpc, err);
        if (fd < 0) return error_wrap(err, "cannot connect to %s", address);
        *transport = transport_plain(fd);
    }
    struct buf bytes = {0};
    write_request(rpc, &bytes);
    int status = send_all(transport, &bytes, rpc, err);
    if (status == CRK_OK) status = receive_reply(transport, &bytes, rpc, reply, err);
    buf_free(&bytes);
    if (status != CRK_OK || rpc->kept == NULL) rpc_hang_up(transport);
    return status == CRK_OK ? CRK_OK : error_wrap(err, "request %d to %s", rpc->code, address);
}
