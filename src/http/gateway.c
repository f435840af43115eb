#include "http/gateway.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/net/listener.h"
#include "common/net/security.h"
#include "http/http.h"

enum { PIECE_SIZE = 16 * KIB }; /* One TLS record. */

/* Bytes on their way in one direction. More are read only once these are written. */
struct lane {
    uint8_t bytes[PIECE_SIZE];
    size_t size, sent;
    bool ended;
};

struct bridge {
    pthread_t thread;
    struct transport outer, inner;
    struct lane in, out;
    int stop_fd;
    atomic_bool done;
    char name[ADDRESS_TEXT_SIZE];
};

struct gateway {
    struct loops *loops;
    struct listener *listener;
    gateway_callback *connected;
    void *context;
    int stop[2]; /* Closing the second makes the first readable. */
    struct bridge *bridges[HTTP_CONNECTIONS_MAX];
};

/* Returns 1 for progress, 0 for none, or a negated errno. */
static int lane_step(struct lane *lane, struct transport *from, struct transport *to) {
    ssize_t count = 0;
    if (lane->sent < lane->size) {
        struct iovec part = {lane->bytes + lane->sent, lane->size - lane->sent};
        count = to->ops->writev(to, &part, 1);
        if (count > 0) lane->sent += (size_t)count;
    } else if (!lane->ended) {
        count = from->ops->read(from, lane->bytes, sizeof lane->bytes);
        lane->ended = count == 0;
        lane->sent = 0;
        lane->size = (size_t)MAX(count, 0);
    }
    return count == -EAGAIN ? 0 : (int)MIN(count, 1);
}

static struct pollfd interest(const struct transport *t, const struct lane *read_into,
                              const struct lane *write_from) {
    int wanted = (read_into->sent == read_into->size && !read_into->ended ? TRANSPORT_READ : 0) |
                 (write_from->sent < write_from->size ? TRANSPORT_WRITE : 0);
    int awaited = wanted != 0 ? transport_awaits(t, wanted) : 0;
    int events =
        (awaited & TRANSPORT_READ ? POLLIN : 0) | (awaited & TRANSPORT_WRITE ? POLLOUT : 0);
    return (struct pollfd){events != 0 ? t->fd : -1, (short)events, 0};
}

/* False if the gateway is closing, or a handshake or a write has stalled. A handler may be slow,
 * and the HTTP server ends connections that are idle. */
static bool bridge_wait(const struct bridge *b, uint64_t handshake_deadline_ms) {
    int timeout_ms = b->out.sent < b->out.size ? HTTP_IDLE_TIMEOUT_S * 1000 : -1;
    if (transport_is_handshaking(&b->outer)) {
        uint64_t now_ms = clock_monotonic_ms();
        if (now_ms >= handshake_deadline_ms) return false;
        timeout_ms = (int)(handshake_deadline_ms - now_ms);
    }
    struct pollfd fds[] = {{b->stop_fd, POLLIN, 0},
                           interest(&b->outer, &b->in, &b->out),
                           interest(&b->inner, &b->out, &b->in)};
    int ready = poll(fds, ARRAY_SIZE(fds), timeout_ms);
    return ready > 0 ? fds[0].revents == 0 : ready < 0 && errno == EINTR;
}

static void *bridge_run(void *context) {
    struct bridge *b = context;
    uint64_t deadline_ms = clock_monotonic_ms() + TRANSPORT_HANDSHAKE_TIMEOUT_MS;
    for (;;) {
        int in = lane_step(&b->in, &b->outer, &b->inner);
        /* The server may have closed after a refusal, which is still to be passed on. */
        if (in < 0) b->in = (struct lane){.ended = true};
        if (b->in.ended) shutdown(b->inner.fd, SHUT_WR);
        int out = lane_step(&b->out, &b->inner, &b->outer);
        if (out < 0 || b->out.ended) break;
        if (in == 0 && out == 0 && !bridge_wait(b, deadline_ms)) break;
    }
    const char *failure = transport_failure(&b->outer);
    if (failure != NULL) log_limited(LOG_LEVEL_WARN, "HTTP from %s: %s", b->name, failure);
    b->outer.ops->close(&b->outer);
    close(b->inner.fd);
    atomic_store(&b->done, true);
    return NULL;
}

static void bridge_join(struct bridge **slot) {
    if (*slot != NULL) pthread_join((*slot)->thread, NULL);
    free(*slot);
    *slot = NULL;
}

static struct bridge **free_slot(struct gateway *g) {
    for (struct bridge **slot = g->bridges; slot < g->bridges + ARRAY_SIZE(g->bridges); slot++) {
        if (*slot != NULL && atomic_load(&(*slot)->done)) bridge_join(slot);
        if (*slot == NULL) return slot;
    }
    return NULL;
}

static void on_accepted(void *context, int fd, const struct host *peer) {
    struct gateway *g = context;
    struct bridge **slot = free_slot(g);
    int pair[2];
    if (slot == NULL ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair) != 0) {
        log_limited(LOG_LEVEL_WARN, "refused an HTTP connection: %s",
                    slot == NULL ? "too many are open" : strerror(errno));
        close(fd);
        return;
    }
    struct bridge *b = mem_alloc(sizeof *b);
    b->outer = transport_accept(fd, security_get()->server, security_get()->mode);
    b->inner = transport_plain(pair[0]);
    b->stop_fd = g->stop[0];
    host_format(peer, b->name);
    g->connected(g->context, pair[1]);
    if (pthread_create(&b->thread, NULL, bridge_run, b) == 0) {
        *slot = b;
        return;
    }
    b->outer.ops->close(&b->outer);
    close(pair[0]);
    free(b);
}

int gateway_open(const struct address *address, gateway_callback *connected, void *context,
                 struct gateway **gateway, crk_error *err) {
    struct gateway *g = mem_alloc(sizeof *g);
    *g = (struct gateway){.connected = connected, .context = context, .stop = {-1, -1}};
    int status = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, g->stop) == 0
                     ? loops_create(1, &g->loops, err)
                     : crk_fail(err, CRK_ENET, "cannot make a socket: %s", strerror(errno));
    if (status == CRK_OK)
        status = listener_open(loops_at(g->loops, 0), address, on_accepted, g, &g->listener, err);
    if (status == CRK_OK) status = loops_try_start(g->loops, err);
    if (status == CRK_OK)
        *gateway = g;
    else
        gateway_close(g);
    return status;
}

void gateway_close(struct gateway *gateway) {
    if (gateway == NULL) return;
    if (gateway->loops != NULL) loops_stop(gateway->loops);
    if (gateway->listener != NULL) listener_close(gateway->listener);
    if (gateway->loops != NULL) loops_free(gateway->loops);
    if (gateway->stop[1] >= 0) close(gateway->stop[1]);
    for (size_t i = 0; i < ARRAY_SIZE(gateway->bridges); i++) bridge_join(&gateway->bridges[i]);
    if (gateway->stop[0] >= 0) close(gateway->stop[0]);
    free(gateway);
}
