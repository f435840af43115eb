/* net_fixture.h: a server on loopback with two loops, and blocking clients to try it with.
 * cmocka's assertions work only on the test's thread, so loops report through atomics. */
#ifndef CROCKET_TESTS_NET_FIXTURE_H
#define CROCKET_TESTS_NET_FIXTURE_H

#include <stdatomic.h>

#include "common/base/clock.h"
#include "common/net/request.h"
#include "common/net/server.h"
#include "unit.h"

enum {
    NET_PATIENCE_MS = 30000,
    NET_LARGE_SIZE = MIB,
    /* What the server does for each request code. */
    ASK_ECHO = 1,   /* Replies with the body. */
    ASK_ECHO_LATER, /* The same, from a deferred task. */
    ASK_LARGE,      /* Replies with NET_LARGE_SIZE bytes, each the opaque's lowest. */
    ASK_NOTHING,    /* Never replies. */
    ASK_CLOSE,
};

#define WAIT_UNTIL(condition)                                                                      \
    for (uint64_t deadline_ms = clock_monotonic_ms() + NET_PATIENCE_MS; !(condition); uv_sleep(1)) \
    assert_true(clock_monotonic_ms() < deadline_ms)

struct net {
    struct loops *loops;
    struct server *server;
    uint16_t port;
    atomic_int requests, closed;
    _Atomic conn_id last_conn;
    atomic_bool last_peer_v6;
};

struct net *net_start(const char *bind_host, uint64_t idle_timeout_ms);
void net_stop(struct net *net);

int net_dial(const char *host, uint16_t port); /* -1 if it cannot. */
void net_add_request(struct buf *out, int32_t code, int32_t opaque, struct slice body);
void net_write(int fd, struct slice bytes);
void net_ask(int fd, int32_t code, int32_t opaque, struct slice body);
/* The next frame, which the caller frees, or NULL at the end of the input. */
struct frame *net_read(int fd);
void net_expect_reply(int fd, int32_t opaque, struct slice body);

#endif
