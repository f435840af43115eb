#include "broker/replication/link.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/net/dial.h"
#include "common/net/endpoint.h"

enum {
    READ_SIZE_MIN = 4 * KIB,
    READ_SIZE_MAX = MIB,
    SEND_FILE_SIZE_MIN = 128 * KIB, /* Below this, a second system call costs more than a copy. */
};

void link_adopt(struct link *link, struct transport transport, const struct host *peer,
                uint64_t timeout_ms) {
    uint64_t now_ms = clock_monotonic_ms();
    *link = (struct link){.timeout_ms = timeout_ms,
                          .frame_size_max = WIRE_SMALL_FRAME_MAX,
                          .peer = *peer,
                          .heard_ms = now_ms,
                          .spoke_ms = now_ms,
                          .transport = transport,
                          .read_size = READ_SIZE_MIN};
    host_format(peer, link->name);
}

void link_close(struct link *link) {
    if (link->transport.ops != NULL) link->transport.ops->close(&link->transport);
    link->transport = (struct transport){.fd = -1};
    link->consumed = 0;
    seal_wipe(&link->seal);
    buf_free(&link->in);
    buf_free(&link->out);
}

static int check_bell(struct bell *bell, crk_error *err) {
    return bell_is_cancelled(bell) ? crk_fail(err, CRK_ENET, "this side is stopping") : CRK_OK;
}

static uint64_t time_left_ms(uint64_t deadline_ms) {
    uint64_t now_ms = clock_monotonic_ms();
    return deadline_ms > now_ms ? deadline_ms - now_ms : 0;
}

static short poll_events(const struct link *link, int wanted) {
    int awaited = transport_awaits(&link->transport, wanted);
    return (short)(((awaited & TRANSPORT_READ) ? POLLIN : 0) |
                   ((awaited & TRANSPORT_WRITE) ? POLLOUT : 0));
}

static int await_room(int fd, short events, struct bell *bell, uint64_t timeout_ms,
                      crk_error *err) {
    uint64_t deadline_ms = clock_monotonic_ms() + timeout_ms;
    while (!bell_wait(bell, fd, events, time_left_ms(deadline_ms))) {
        if (check_bell(bell, err) != CRK_OK) return err->code;
        if (time_left_ms(deadline_ms) == 0)
            return crk_fail(err, CRK_ETIMEOUT, "the other side has taken nothing for %ju ms",
                            (uintmax_t)timeout_ms);
    }
    return CRK_OK;
}

static int connect_socket(int fd, const union endpoint *to, struct bell *bell, uint64_t timeout_ms,
                          crk_error *err) {
    if (connect(fd, &to->any, endpoint_size(to)) != 0 && errno != EINPROGRESS)
        return crk_fail(err, CRK_ENET, "%s", strerror(errno));
    int status = await_room(fd, POLLOUT, bell, timeout_ms, err);
    if (status == CRK_ENET) return status;
    int cause = status == CRK_OK ? endpoint_connect_result(fd, to) : ETIMEDOUT;
    return cause == 0 ? CRK_OK : crk_fail(err, CRK_ENET, "%s", strerror(cause));
}

/* The socket, or -1. */
static int dial_endpoint(const union endpoint *to, struct bell *bell, uint64_t timeout_ms,
                         crk_error *err) {
    int fd = endpoint_socket(to);
    if (fd < 0) {
        error_set(err, CRK_ENET, "%s", strerror(errno));
        return -1;
    }
    if (connect_socket(fd, to, bell, MIN(timeout_ms, DIAL_TIMEOUT_MS), err) == CRK_OK) return fd;
    close(fd);
    return -1;
}

int link_dial(struct link *link, const struct address *address, struct tls_context *tls,
              struct bell *bell, uint64_t timeout_ms, crk_error *err) {
    struct endpoints found;
    char name[ADDRESS_TEXT_SIZE];
    *link = (struct link){.transport.fd = -1};
    if (endpoints_resolve(address, &found, err) != CRK_OK) return err->code;
    for (size_t i = 0; i < found.count; i++) {
        int fd = dial_endpoint(&found.at[i], bell, timeout_ms, err);
        if (fd < 0) continue;
        struct host peer = endpoint_host(&found.at[i]);
        link_adopt(link, transport_connect(fd, tls, address->host), &peer, timeout_ms);
        link->bell = bell;
        return CRK_OK;
    }
    return error_wrap(err, "cannot connect to %s", address_format(address, name));
}

/* `result` is that of a transport's call which failed, or met the end of the input. */
static int explain(const struct link *link, ssize_t result, crk_error *err) {
    const char *cause = transport_failure(&link->transport);
    if (cause == NULL)
        cause = result == 0 ? "the other side closed the connection" : strerror((int)-result);
    return crk_fail(err, result == -EPROTO ? CRK_EINVAL : CRK_ENET, "%s", cause);
}

/* The buffer grows with what arrives, never with what a header claims. */
static ssize_t read_once(struct link *link) {
    uint8_t *room = buf_reserve(&link->in, link->read_size);
    ssize_t count = link->transport.ops->read(&link->transport, room, link->read_size);
    if (count <= 0) return count;
    link->in.size += (size_t)count;
    link->heard_ms = clock_monotonic_ms();
    if ((size_t)count == link->read_size && link->read_size < READ_SIZE_MAX) link->read_size *= 2;
    return count;
}

/* No poll would announce what TLS has taken off the socket already, so that is read too. */
int link_read(struct link *link, crk_error *err) {
    if (link->consumed > 0) buf_drop_front(&link->in, link->consumed);
    link->consumed = 0;
    size_t before = link->in.size;
    ssize_t count = read_once(link);
    while (count > 0 && transport_has_input(&link->transport) &&
           link->in.size - before < READ_SIZE_MAX)
        count = read_once(link);
    /* The last words may be a refusal, so an end is left for the next read to find again. */
    return count == -EAGAIN || link->in.size > before ? CRK_OK : explain(link, count, err);
}

struct slice link_input(const struct link *link) {
    return slice_skip(buf_slice(&link->in), link->consumed);
}

void link_consume(struct link *link, size_t size) {
    CRK_ASSERT(size <= link->in.size - link->consumed);
    link->consumed += size;
}

int link_next(struct link *link, struct wire_frame *frame, crk_error *err) {
    size_t size;
    do {
        if (wire_parse(link_input(link), link->frame_size_max, frame, &size, err) != CRK_OK)
            return err->code;
        if (frame->type == WIRE_NONE) return CRK_OK;
        link_consume(link, size);
    } while (!wire_is_known(frame->type));
    return frame->type == WIRE_REFUSAL ? wire_read_refusal(frame, err) : CRK_OK;
}

/* Silence is judged only after a read, so that a thread which was held up blames nobody. */
int link_wait(struct link *link, uint64_t wait_ms, crk_error *err) {
    uint64_t left_ms = time_left_ms(link->heard_ms + link->timeout_ms);
    wait_ms = MIN(wait_ms, left_ms);
    bool ready =
        wait_ms == 0 || transport_has_input(&link->transport) ||
        bell_wait(link->bell, link->transport.fd, poll_events(link, TRANSPORT_READ), wait_ms);
    if (check_bell(link->bell, err) != CRK_OK) return err->code;
    if (!ready) return CRK_OK;
    size_t before = link_input(link).size;
    if (link_read(link, err) != CRK_OK) return err->code;
    if (left_ms > 0 || link_input(link).size > before) return CRK_OK;
    return crk_fail(err, CRK_ETIMEOUT, "the other side has been silent for %ju ms",
                    (uintmax_t)link->timeout_ms);
}

int link_receive(struct link *link, struct wire_frame *frame, crk_error *err) {
    for (;;) {
        if (link_next(link, frame, err) != CRK_OK) return err->code;
        if (frame->type != WIRE_NONE) return CRK_OK;
        if (link_wait(link, link->timeout_ms, err) != CRK_OK) return err->code;
    }
}

/* `result` is a transport's. */
static int count_written(struct link *link, ssize_t result, size_t *count, crk_error *err) {
    *count = result > 0 ? (size_t)result : 0;
    if (result > 0) link->spoke_ms = clock_monotonic_ms();
    if (result > 0 || result == -EAGAIN) return CRK_OK;
    explain(link, result == 0 ? -EIO : result, err);
    return error_wrap(err, "cannot send");
}

static int write_some(struct link *link, struct slice *bulk, crk_error *err) {
    struct iovec parts[] = {{link->out.data, link->out.size},
                            {(void *)(uintptr_t)bulk->data, bulk->size}};
    ssize_t result = link->transport.ops->writev(&link->transport, parts, bulk->size > 0 ? 2 : 1);
    size_t count;
    if (count_written(link, result, &count, err) != CRK_OK) return err->code;
    size_t own = MIN(count, link->out.size);
    if (own > 0) buf_drop_front(&link->out, own);
    *bulk = slice_skip(*bulk, count - own);
    return CRK_OK;
}

int link_write(struct link *link, crk_error *err) {
    struct slice none = SLICE_NONE;
    return link->out.size > 0 ? write_some(link, &none, err) : CRK_OK;
}

void link_refuse(struct link *link, const char *cause) {
    crk_error ignored;
    wire_add_refusal(&link->out, cause);
    link_write(link, &ignored);
}

int link_send_with(struct link *link, struct slice bulk, crk_error *err) {
    struct transport *t = &link->transport;
    for (bool full = false; link->out.size + bulk.size > 0;) {
        if (full && await_room(t->fd, poll_events(link, TRANSPORT_WRITE), link->bell,
                               link->timeout_ms, err) != CRK_OK)
            return err->code;
        size_t before = link->out.size + bulk.size;
        if (write_some(link, &bulk, err) != CRK_OK) return err->code;
        /* TLS may stop after one record although the socket has room. */
        full = !tls_is_on(t) || link->out.size + bulk.size == before;
    }
    return CRK_OK;
}

int link_send(struct link *link, crk_error *err) {
    return link_send_with(link, SLICE_NONE, err);
}

int link_send_extent(struct link *link, const struct log_extent *extent, crk_error *err) {
    struct transport *t = &link->transport;
    if (extent->bytes.size < SEND_FILE_SIZE_MIN || extent->fd < 0 || t->ops->send_file == NULL)
        return link_send_with(link, extent->bytes, err);
    if (link_send(link, err) != CRK_OK) return err->code;
    for (size_t sent = 0, count = 0; sent < extent->bytes.size; sent += count) {
        if (await_room(t->fd, POLLOUT, link->bell, link->timeout_ms, err) != CRK_OK)
            return err->code;
        ssize_t result = t->ops->send_file(t, extent->fd, extent->file_position + (int64_t)sent,
                                           extent->bytes.size - sent);
        if (count_written(link, result, &count, err) != CRK_OK) return err->code;
    }
    return CRK_OK;
}
