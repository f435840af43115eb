#include "net_fixture.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/net/endpoint.h"

struct later {
    struct task task;
    struct reply_to to;
    struct frame *frame;
};

static void echo_later(struct task *task) {
    struct later *later = CONTAINER_OF(task, struct later, task);
    reply_ok(loop_current(), &later->to, later->frame->body);
    free(later->frame);
    free(later);
}

static void on_request(void *context, struct conn *conn, const struct frame *frame) {
    struct net *net = context;
    struct request request = request_of(conn, frame);
    net->last_conn = conn_get_id(conn);
    net->last_peer_v6 = conn_peer(conn)->v6;
    net->requests++;
    if (frame->code == ASK_ECHO) {
        reply_ok(request.loop, &request.reply_to, frame->body);
    } else if (frame->code == ASK_ECHO_LATER) {
        struct later *later = mem_alloc(sizeof *later);
        *later = (struct later){{.run = echo_later}, request.reply_to, frame_clone(frame)};
        loop_defer(request.loop, &later->task);
    } else if (frame->code == ASK_LARGE) {
        void *body = memset(mem_alloc(NET_LARGE_SIZE), frame->opaque, NET_LARGE_SIZE);
        reply_ok(request.loop, &request.reply_to, slice_of(body, NET_LARGE_SIZE));
        free(body);
    } else if (frame->code == ASK_CLOSE) {
        conn_close(conn, "it asked");
    } else if (frame->code != ASK_NOTHING) {
        reply_not_supported(&request);
    }
}

static void on_closed(void *context, struct conn *conn) {
    (void)conn;
    ((struct net *)context)->closed++;
}

struct net *net_start(const char *bind_host, uint64_t idle_timeout_ms) {
    enum { FIRST_PORT = 12000, PORTS = 6000, TRIES = 100 }; /* Below those that the kernel deals. */
    struct net *net = mem_alloc(sizeof *net);
    crk_error err;
    assert_ok(loops_create(2, &net->loops, &err), &err);
    struct server_options options = {.bind_host = bind_host,
                                     .idle_timeout_ms = idle_timeout_ms,
                                     .handlers = {on_request, on_closed, net}};
    net->server = server_create(net->loops, &options);
    uint64_t seed = clock_monotonic_ns();
    int status = CRK_ENET;
    for (int i = 0; i < TRIES && status != CRK_OK; i++) {
        net->port = (uint16_t)(FIRST_PORT + unit_random_below(&seed, PORTS));
        status = server_listen(net->server, net->port, &err);
    }
    assert_ok(status, &err);
    loops_start(net->loops);
    return net;
}

void net_stop(struct net *net) {
    loops_stop(net->loops);
    server_free(net->server);
    loops_free(net->loops);
    free(net);
}

int net_dial(const char *host, uint16_t port) {
    struct address address = {.port = port};
    memcpy(address.host, host, strlen(host) + 1);
    struct endpoints found;
    assert_true(endpoints_from_literal(&address, &found));
    int fd = socket(found.at->any.sa_family, SOCK_STREAM, 0);
    if (fd < 0) return -1;
    struct timeval patience = {.tv_sec = NET_PATIENCE_MS / 1000};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    if (connect(fd, &found.at->any, endpoint_size(found.at)) == 0) return fd;
    close(fd);
    return -1;
}

void net_add_request(struct buf *out, int32_t code, int32_t opaque, struct slice body) {
    struct frame_writer w;
    frame_begin(&w, out, &(struct frame_head){.code = code, .opaque = opaque});
    frame_body(&w);
    buf_add(out, body);
    frame_end(&w, 0);
}

void net_write(int fd, struct slice bytes) {
    assert_int_equal(send(fd, bytes.data, bytes.size, MSG_NOSIGNAL), bytes.size);
}

void net_ask(int fd, int32_t code, int32_t opaque, struct slice body) {
    struct buf out = {0};
    net_add_request(&out, code, opaque, body);
    net_write(fd, buf_slice(&out));
    buf_free(&out);
}

struct frame *net_read(int fd) {
    uint8_t length[4];
    ssize_t count = recv(fd, length, sizeof length, MSG_WAITALL);
    if (count == 0) return NULL;
    assert_int_equal(count, sizeof length);
    size_t size = load_be32(length);
    struct buf in = {0};
    buf_add(&in, slice_of(length, sizeof length));
    assert_int_equal(recv(fd, buf_extend(&in, size), size, MSG_WAITALL), size);
    struct frame frame;
    crk_error err;
    assert_ok(frame_parse(in.data, in.size, &frame, &err), &err);
    struct frame *copy = frame_clone(&frame);
    buf_free(&in);
    return copy;
}

void net_expect_reply(int fd, int32_t opaque, struct slice body) {
    struct frame *reply = net_read(fd);
    assert_true(reply != NULL && reply->code == RESULT_OK && reply->opaque == opaque &&
                slice_equal(reply->body, body));
    free(reply);
}
