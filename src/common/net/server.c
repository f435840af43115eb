#include "common/net/server.h"

#include <linux/sockios.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/net/conn_internal.h"
#include "common/net/listener.h"
#include "common/net/local.h"

enum { PORTS_MAX = 8, DRAIN_CHECK_MS = 2 };

/* The server's connections on one loop. */
struct share {
    struct server *server;
    struct loop *loop;
    struct list conns;
    size_t backlog; /* As last measured. */
};

struct server {
    char *bind_host;
    struct conn_handlers handlers;
    struct stream_limits limits;
    /* These belong to the first loop. */
    struct listener *listeners[PORTS_MAX];
    size_t listener_count, next_share;
    struct stop_hook stop_hook;

    size_t share_count;
    struct share shares[];
};

struct arrival {
    struct task task;
    struct share *share;
    int fd;
    struct host peer;
};

static void adopt(struct share *share, int fd, const struct host *peer) {
    if (loop_is_stopping(share->loop)) {
        close(fd);
        return;
    }
    char name[ADDRESS_TEXT_SIZE];
    struct conn *conn = conn_create(share->loop, host_format(peer, name), &share->server->handlers,
                                    &share->server->limits);
    list_append(&share->conns, &conn->link);
    conn->accepted = true;
    conn_establish(conn, transport_plain(fd), peer);
}

static void on_arrival(struct task *task) {
    struct arrival *arrival = CONTAINER_OF(task, struct arrival, task);
    adopt(arrival->share, arrival->fd, &arrival->peer);
    free(arrival);
}

static void on_accepted(void *context, int fd, const struct host *peer) {
    struct server *server = context;
    struct share *share = &server->shares[server->next_share++ % server->share_count];
    if (share->loop == loop_current()) {
        adopt(share, fd, peer);
        return;
    }
    struct arrival *arrival = mem_alloc(sizeof *arrival);
    *arrival = (struct arrival){{.run = on_arrival}, share, fd, *peer};
    loop_post(share->loop, &arrival->task);
}

static void close_listeners(void *context) {
    struct server *server = context;
    while (server->listener_count > 0) listener_close(server->listeners[--server->listener_count]);
}

static void on_loop_stop(struct stop_hook *hook) {
    close_listeners(CONTAINER_OF(hook, struct server, stop_hook));
}

struct server *server_create(struct loops *loops, const struct server_options *options) {
    size_t count = loops_count(loops);
    struct server *server = mem_alloc(sizeof *server + count * sizeof(struct share));
    server->bind_host = mem_strdup(options->bind_host);
    server->handlers = options->handlers;
    server->limits =
        (struct stream_limits){CONN_BACKLOG_MAX, CONN_BACKLOG_LIMIT, options->idle_timeout_ms,
                               (uint64_t)options->limits.unfinished_ms_max};
    server->share_count = count;
    for (size_t i = 0; i < count; i++) {
        server->shares[i] = (struct share){.server = server, .loop = loops_at(loops, i)};
        list_init(&server->shares[i].conns);
    }
    server->stop_hook.run = on_loop_stop;
    loop_on_stop(server->shares[0].loop, &server->stop_hook);
    return server;
}

int server_listen(struct server *server, uint16_t port, crk_error *err) {
    CRK_ASSERT(server->listener_count < PORTS_MAX);
    struct address address;
    char *text = mem_printf("%s:%u", server->bind_host, port);
    int status = address_parse(slice_text(text), &address, err);
    free(text);
    if (status != CRK_OK) return error_wrap(err, "cannot listen");
    status = listener_open(server->shares[0].loop, &address, on_accepted, server,
                           &server->listeners[server->listener_count], err);
    if (status == CRK_OK) server->listener_count++;
    return status;
}

int server_listen_local(struct server *server, const char *path, mode_t mode, crk_error *err) {
    CRK_ASSERT(server->listener_count < PORTS_MAX);
    int fd = -1;
    if (local_listen(path, mode, &fd, err) != CRK_OK)
        return error_wrap(err, "cannot listen on %s", path);
    int status = listener_adopt(server->shares[0].loop, fd, path, on_accepted, server,
                                &server->listeners[server->listener_count], err);
    if (status == CRK_OK) server->listener_count++;
    return status;
}

static void stop_reading(void *context) {
    struct share *share = context;
    LIST_FOR_EACH (link, &share->conns) {
        stream_stop_reading(&CONTAINER_OF(link, struct conn, link)->stream);
    }
}

void server_stop_reading(struct server *server) {
    loop_call(server->shares[0].loop, close_listeners, server);
    for (size_t i = 0; i < server->share_count; i++)
        loop_call(server->shares[i].loop, stop_reading, &server->shares[i]);
}

/* Closing a socket that has unread input resets it, which discards what the kernel has yet to
 * deliver. So output counts until the peer has acknowledged it. */
static size_t undelivered(const struct conn *conn) {
    int in_kernel = 0;
    if (conn->stream.watch != NULL) ioctl(conn->stream.transport.fd, SIOCOUTQ, &in_kernel);
    return conn_backlog(conn) + (size_t)in_kernel;
}

static void measure_backlog(void *context) {
    struct share *share = context;
    share->backlog = 0;
    LIST_FOR_EACH (link, &share->conns) {
        share->backlog += undelivered(CONTAINER_OF(link, struct conn, link));
    }
}

void server_drain(struct server *server, uint64_t timeout_ms) {
    uint64_t deadline_ms = clock_monotonic_ms() + timeout_ms;
    for (size_t i = 0; i < server->share_count; i++) {
        struct share *share = &server->shares[i];
        loop_call(share->loop, measure_backlog, share);
        while (share->backlog > 0 && clock_monotonic_ms() < deadline_ms) {
            uv_sleep(DRAIN_CHECK_MS);
            loop_call(share->loop, measure_backlog, share);
        }
    }
}

void server_free(struct server *server) {
    if (server == NULL) return;
    stop_hook_cancel(&server->stop_hook);
    close_listeners(server);
    free(server->bind_host);
    free(server);
}
