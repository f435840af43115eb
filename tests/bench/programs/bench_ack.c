/* A server that acknowledges every request and keeps nothing: the limit that the network stack sets
 * for any broker. It is its own NameServer, routes every topic to 8 queues of its own, and reads
 * no more of a JSON header than the code and the opaque. Prints its loopback address, and serves
 * until it is killed. Its sockets block, so a client that stops reading stops it. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "common/protocol/codes.h"
#include "common/protocol/frame.h"

enum { READ_SIZE = 256 * KIB, EVENTS_MAX = 256 };

/* As long as a broker's answer to a send. */
#define REPLY_HEAD                                                                                 \
    "{\"code\":0,\"flag\":1,\"language\":\"OTHER\",\"version\":513,\"extFields\":{"                \
    "\"msgId\":\"7F00000100002A9F0000000000000000\",\"queueId\":\"0\",\"queueOffset\":\"0\","      \
    "\"MSG_REGION\":\"DefaultRegion\",\"TRACE_ON\":\"true\"},\"opaque\":"
#define ROUTE                                                                                      \
    "{\"brokerDatas\":[{\"cluster\":\"ack\",\"brokerName\":\"ack\",\"brokerAddrs\":"               \
    "{\"0\":\"127.0.0.1:%d\"}}],\"queueDatas\":[{\"brokerName\":\"ack\",\"perm\":6,"               \
    "\"readQueueNums\":8,\"writeQueueNums\":8}]}"

struct client {
    int fd;
    struct buf partial; /* The beginning of a frame whose end has not arrived. */
};

struct acknowledger {
    int epoll, listener;
    struct buf route, input, output;
};

static void require(bool succeeded, const char *what) {
    if (succeeded) return;
    perror(what);
    exit(EXIT_FAILURE);
}

/* Empty if the key is absent. */
static struct slice digits_after(struct slice header, struct slice key) {
    const uint8_t *end = header.data + header.size;
    const uint8_t *first = memmem(header.data, header.size, key.data, key.size);
    first = first != NULL ? first + key.size : end;
    const uint8_t *last = first;
    while (last < end && *last >= '0' && *last <= '9') last++;
    return slice_of(first, (size_t)(last - first));
}

static bool acknowledge(struct acknowledger *a, struct slice frame) {
    size_t header_size = load_be32(frame.data + FRAME_LENGTH_SIZE);
    if (header_size > frame.size - FRAME_PREFIX_SIZE) return false; /* As any binary one is. */
    struct slice header = slice_of(frame.data + FRAME_PREFIX_SIZE, header_size);
    struct slice opaque = digits_after(header, SLICE("\"opaque\":"));
    int64_t code;
    if (!slice_to_i64(digits_after(header, SLICE("\"code\":")), &code)) return false;

    struct slice body = code == REQ_GET_ROUTEINFO_BY_TOPIC ? buf_slice(&a->route) : SLICE("");
    size_t reply_size = SLICE(REPLY_HEAD).size + opaque.size + 1;
    buf_add_be32(&a->output, (uint32_t)(sizeof(uint32_t) + reply_size + body.size));
    buf_add_be32(&a->output, (uint32_t)reply_size);
    buf_add(&a->output, SLICE(REPLY_HEAD));
    buf_add(&a->output, opaque);
    buf_add_u8(&a->output, '}');
    buf_add(&a->output, body);
    return opaque.size > 0;
}

/* One read and one write. False once the connection is of no more use. */
static bool serve(struct acknowledger *a, struct client *c) {
    a->input.size = a->output.size = 0;
    buf_add(&a->input, buf_slice(&c->partial));
    ssize_t got = recv(c->fd, buf_reserve(&a->input, READ_SIZE), READ_SIZE, 0);
    if (got <= 0) return false;
    struct slice rest = slice_of(a->input.data, a->input.size + (size_t)got);
    while (rest.size >= FRAME_PREFIX_SIZE) {
        size_t size = FRAME_LENGTH_SIZE + (size_t)load_be32(rest.data);
        if (size < FRAME_PREFIX_SIZE || size > FRAME_LENGTH_SIZE + FRAME_SIZE_MAX) return false;
        if (size > rest.size) break;
        if (!acknowledge(a, slice_of(rest.data, size))) return false;
        rest = slice_skip(rest, size);
    }
    c->partial.size = 0;
    buf_add(&c->partial, rest);
    return a->output.size == 0 ||
           send(c->fd, a->output.data, a->output.size, MSG_NOSIGNAL) == (ssize_t)a->output.size;
}

static void watch(const struct acknowledger *a, int fd, struct client *c) {
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = c};
    require(epoll_ctl(a->epoll, EPOLL_CTL_ADD, fd, &event) == 0, "epoll_ctl");
}

static void admit(const struct acknowledger *a) {
    struct client *c = mem_alloc(sizeof *c);
    c->fd = accept4(a->listener, NULL, NULL, SOCK_CLOEXEC);
    require(c->fd >= 0, "accept");
    require(setsockopt(c->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0, "setsockopt");
    watch(a, c->fd, c);
}

static void dismiss(struct client *c) {
    close(c->fd);
    buf_free(&c->partial);
    free(c);
}

static uint16_t listen_on_free_port(struct acknowledger *a) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    a->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    require(a->listener >= 0, "socket");
    require(bind(a->listener, (struct sockaddr *)&address, size) == 0, "bind");
    require(listen(a->listener, SOMAXCONN) == 0, "listen");
    require(getsockname(a->listener, (struct sockaddr *)&address, &size) == 0, "getsockname");
    watch(a, a->listener, NULL);
    return ntohs(address.sin_port);
}

int main(void) {
    struct acknowledger a = {.epoll = epoll_create1(EPOLL_CLOEXEC)};
    require(a.epoll >= 0, "epoll_create1");
    uint16_t port = listen_on_free_port(&a);
    buf_printf(&a.route, ROUTE, port);
    require(printf("127.0.0.1:%d\n", port) > 0 && fflush(stdout) == 0, "stdout");
    for (;;) {
        struct epoll_event events[EVENTS_MAX];
        int count = epoll_wait(a.epoll, events, EVENTS_MAX, -1);
        for (int i = 0; i < count; i++) {
            struct client *c = events[i].data.ptr;
            if (c == NULL)
                admit(&a);
            else if (!serve(&a, c))
                dismiss(c);
        }
    }
}
