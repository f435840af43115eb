#include "common/net/server.h"

#include <linux/sockios.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/net/conn_internal.h"
#include "common/net/listener.h"
#include "common/net/local.h"
#include "common/net/request.h"
#include "common/net/security.h"
#include "common/protocol/json.h"

enum { PORTS_MAX = 8, DRAIN_CHECK_MS = 2, REFUSAL_WAIT_MS = 2000 };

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
    struct connection_limits limits;
    struct stream_limits stream_limits;
    struct seats *seats;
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
    struct seat *seat;
    int fd;
    bool is_local;
    struct host peer;
};

/* A client shows its user the remark of a reply, and nothing of why a connection was closed. */
static void refuse(void *context, struct conn *conn, const struct frame *frame) {
    (void)context;
    struct request request = request_of(conn, frame);
    crk_error err;
    error_set(&err, RESULT_SYSTEM_BUSY, "%s", seat_refusal(conn->seat));
    reply_error(request.loop, &request.reply_to, &err);
    stream_finish(&conn->stream, err.message);
}

static struct conn *create_conn(const struct arrival *arrival) {
    static const struct conn_handlers refusing = {.request = refuse};
    static const struct stream_limits brief = {.idle_timeout_ms = REFUSAL_WAIT_MS,
                                               .unfinished_ms = REFUSAL_WAIT_MS};
    const struct server *server = arrival->share->server;
    bool refused = seat_refusal(arrival->seat) != NULL;
    char name[ADDRESS_TEXT_SIZE];
    struct conn *conn = conn_create(arrival->share->loop, host_format(&arrival->peer, name),
                                    refused ? &refusing : &server->handlers,
                                    refused ? &brief : &server->stream_limits);
    conn->seat = arrival->seat;
    conn->frame_size_max = (size_t)server->limits.frame_size_max;
    conn->header_size_max = (size_t)server->limits.header_size_max;
    return conn;
}

static void adopt(const struct arrival *arrival) {
    if (loop_is_stopping(arrival->share->loop)) {
        seat_leave(arrival->seat);
        close(arrival->fd);
        return;
    }
    struct conn *conn = create_conn(arrival);
    list_append(&arrival->share->conns, &conn->link);
    const struct security *security = security_get();
    struct transport transport =
        arrival->is_local ? transport_plain(arrival->fd)
                          : transport_accept(arrival->fd, security->server, security->mode);
    conn_establish(conn, transport, &arrival->peer);
    if (!seat_occupy(conn->seat, &conn->stream))
        stream_abandon(&conn->stream, "connections have run out");
}

static void on_arrival(struct task *task) {
    struct arrival *arrival = CONTAINER_OF(task, struct arrival, task);
    adopt(arrival);
    free(arrival);
}

static void deal(struct server *server, int fd, bool is_local, const struct host *peer) {
    struct share *share = &server->shares[server->next_share++ % server->share_count];
    struct seat *seat = seats_admit(server->seats, share->loop, peer);
    struct arrival arrival = {{.run = on_arrival}, share, seat, fd, is_local, *peer};
    if (seat == NULL) {
        close(fd);
    } else if (share->loop == loop_current()) {
        adopt(&arrival);
    } else {
        struct arrival *copy = memcpy(mem_alloc(sizeof arrival), &arrival, sizeof arrival);
        loop_post(share->loop, &copy->task);
    }
}

static void on_accepted(void *context, int fd, const struct host *peer) {
    deal(context, fd, false, peer);
}

static void on_accepted_locally(void *context, int fd, const struct host *peer) {
    deal(context, fd, true, peer);
}

static void close_listeners(void *context) {
    struct server *server = context;
    while (server->listener_count > 0) listener_close(server->listeners[--server->listener_count]);
}

static void on_loop_stop(struct stop_hook *hook) {
    close_listeners(CONTAINER_OF(hook, struct server, stop_hook));
}

enum { DESCRIPTORS_PER_LOOP = 6 }; /* Its doorbell, and libuv's own. */

static void set_limits(struct server *server, const struct server_options *options, size_t loops) {
    struct connection_limits *limits = &server->limits;
    *limits = options->limits;
    size_t for_loops = loops * DESCRIPTORS_PER_LOOP;
    connection_limits_settle(limits, SERVER_DESCRIPTORS_KEPT + for_loops + SEATS_REFUSED_MAX +
                                         SEATS_EVICTED_MAX + options->descriptors_kept);
    json_set_limits((int)limits->json_depth_max, (size_t)limits->json_values_max);
    server->stream_limits =
        (struct stream_limits){.pause_backlog = CONN_BACKLOG_MAX,
                               .close_backlog = (size_t)limits->connection_unread_bytes_max,
                               .idle_timeout_ms = options->idle_timeout_ms,
                               .unfinished_ms = (uint64_t)limits->unfinished_ms_max};
}

struct server *server_create(struct loops *loops, const struct server_options *options) {
    size_t count = loops_count(loops);
    struct server *server = mem_alloc(sizeof *server + count * sizeof(struct share));
    server->bind_host = mem_strdup(options->bind_host);
    server->handlers = options->handlers;
    set_limits(server, options, count);
    server->seats = seats_create(loops, &server->limits);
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
    int status = listener_adopt(server->shares[0].loop, fd, path, on_accepted_locally, server,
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
    seats_free(server->seats);
    free(server->bind_host);
    free(server);
}
