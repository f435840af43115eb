#include "common/net/listener.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/net/endpoint.h"
#include "common/net/watch.h"

enum { ACCEPTS_PER_TURN = 64, RETRY_MS = 100, COMPLAINT_INTERVAL_MS = 10000 };

struct listener {
    struct loop *loop;
    int fd;
    struct watch *watch;
    struct timer retry;
    uint64_t quiet_until_ms;
    accept_callback *accepted;
    void *context;
    char name[ADDRESS_TEXT_SIZE];
};

/* Returns the socket, or a negated errno. */
static int listen_on(const union endpoint *endpoint) {
    int fd = endpoint_socket(endpoint), on = 1, off = 0;
    if (fd < 0) return -errno;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (endpoint->any.sa_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
    if (bind(fd, &endpoint->any, endpoint_size(endpoint)) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    int cause = errno;
    close(fd);
    return -cause;
}

static void widen_wildcard(struct endpoints *candidates) {
    static const struct host wildcard;
    struct host host = endpoint_host(&candidates->at[0]);
    if (memcmp(host.ip, wildcard.ip, sizeof host.ip) != 0) return;
    in_port_t port = htons(host.port);
    candidates->at[0].v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = port};
    candidates->at[1].v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = port};
    candidates->count = 2;
}

static int bind_address(const struct address *address, int *fd, crk_error *err) {
    struct endpoints candidates;
    if (endpoints_resolve(address, &candidates, err) != CRK_OK) return err->code;
    widen_wildcard(&candidates);
    /* A port that is taken is an error to report, not a reason to serve half of the clients. */
    for (size_t i = 0; i < candidates.count && *fd < 0 && *fd != -EADDRINUSE; i++)
        *fd = listen_on(&candidates.at[i]);
    return *fd >= 0 ? CRK_OK : crk_fail(err, CRK_ENET, "%s", strerror(-*fd));
}

/* The socket stays readable, so to go on polling it would spin. */
static void back_off(struct listener *listener, int cause) {
    watch_set(listener->watch, 0);
    timer_start(&listener->retry, listener->loop, RETRY_MS);
    uint64_t now_ms = loop_now_ms(listener->loop);
    if (now_ms < listener->quiet_until_ms) return;
    listener->quiet_until_ms = now_ms + COMPLAINT_INTERVAL_MS;
    log_warn("cannot accept connections on %s for now: %s", listener->name, strerror(cause));
}

static void on_retry(struct timer *timer) {
    watch_set(CONTAINER_OF(timer, struct listener, retry)->watch, WATCH_READ);
}

static void on_ready(void *context, int events) {
    struct listener *listener = context;
    if (events == WATCH_ERROR) back_off(listener, EIO);
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        union endpoint from = {.v6 = {0}};
        socklen_t size = sizeof from;
        int fd = accept4(listener->fd, &from.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0) {
            struct host peer = endpoint_host(&from);
            listener->accepted(listener->context, fd, &peer);
        } else if (errno != ECONNABORTED && errno != EINTR) {
            if (errno != EAGAIN) back_off(listener, errno);
            return;
        }
    }
}

int listener_adopt(struct loop *loop, int fd, const char *name, accept_callback *accepted,
                   void *context, struct listener **listener, crk_error *err) {
    struct listener *l = mem_alloc(sizeof *l);
    *l = (struct listener){
        .loop = loop, .fd = fd, .retry.fire = on_retry, .accepted = accepted, .context = context};
    snprintf(l->name, sizeof l->name, "%s", name);
    if (watch_create(loop, fd, on_ready, l, &l->watch, err) != CRK_OK) {
        listener_close(l);
        return error_wrap(err, "cannot listen on %s", name);
    }
    watch_set(l->watch, WATCH_READ);
    *listener = l;
    return CRK_OK;
}

int listener_bind(const struct address *address, int *fd, crk_error *err) {
    char name[ADDRESS_TEXT_SIZE];
    *fd = -1;
    if (bind_address(address, fd, err) == CRK_OK) return CRK_OK;
    return error_wrap(err, "cannot listen on %s", address_format(address, name));
}

int listener_open(struct loop *loop, const struct address *address, accept_callback *accepted,
                  void *context, struct listener **listener, crk_error *err) {
    char name[ADDRESS_TEXT_SIZE];
    int fd;
    if (listener_bind(address, &fd, err) != CRK_OK) return err->code;
    address_format(address, name);
    return listener_adopt(loop, fd, name, accepted, context, listener, err);
}

void listener_close(struct listener *listener) {
    timer_stop(&listener->retry);
    watch_free(listener->watch);
    close(listener->fd);
    free(listener);
}
