#include <malloc.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "net_fixture.h"

#define LOOPBACK "127.0.0.1"

static uint8_t noise[3 * MIB];

TEST(test_frames_survive_being_cut_anywhere) {
    enum { FRAMES = 300 };
    struct net *net = net_start(LOOPBACK, 0);
    int fd = net_dial(LOOPBACK, net->port);
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof noise; i++) noise[i] = (uint8_t)unit_random(&seed);
    size_t sizes[FRAMES];
    struct buf out = {0};
    for (int i = 0; i < FRAMES; i++) {
        sizes[i] = unit_random_below(&seed, i % 50 == 0 ? 500 * KIB : 2 * KIB);
        net_add_request(&out, ASK_ECHO, i, slice_of(noise + i, sizes[i]));
    }
    for (struct cursor c = {buf_slice(&out), false}; c.rest.size > 0;) {
        size_t piece = 1 + unit_random_below(&seed, (size_t)1 << unit_random_below(&seed, 18));
        net_write(fd, cursor_take(&c, MIN(piece, c.rest.size)));
        if (piece % 4 == 0) uv_sleep(1); /* Lets the server meet this cut. */
    }
    for (int i = 0; i < FRAMES; i++) net_expect_reply(fd, i, slice_of(noise + i, sizes[i]));
    net_ask(fd, ASK_ECHO, FRAMES, slice_of(noise, sizeof noise));
    net_expect_reply(fd, FRAMES, slice_of(noise, sizeof noise));
    buf_free(&out);
    close(fd);
    net_stop(net);
}

TEST(test_peer_that_half_closes_gets_its_deferred_replies) {
    struct net *net = net_start(LOOPBACK, 0);
    int fd = net_dial(LOOPBACK, net->port);
    net_ask(fd, ASK_ECHO_LATER, 1, slice_of(noise, sizeof noise));
    net_ask(fd, ASK_ECHO_LATER, 2, SLICE("last"));
    shutdown(fd, SHUT_WR);
    net_expect_reply(fd, 1, slice_of(noise, sizeof noise));
    net_expect_reply(fd, 2, SLICE("last"));
    assert_null(net_read(fd));
    WAIT_UNTIL(net->closed == 1);
    close(fd);
    net_stop(net);
}

TEST(test_bad_frame_closes_only_its_connection_after_the_good_ones) {
    struct net *net = net_start(LOOPBACK, 0);
    int bad = net_dial(LOOPBACK, net->port), good = net_dial(LOOPBACK, net->port);
    struct buf out = {0};
    net_add_request(&out, ASK_ECHO_LATER, 1, SLICE("before"));
    buf_add_text(&out, "GET / HTTP/1.1\r\n\r\n");
    net_add_request(&out, ASK_ECHO, 2, SLICE("after"));
    net_write(bad, buf_slice(&out));
    net_expect_reply(bad, 1, SLICE("before"));
    assert_null(net_read(bad));
    net_ask(good, ASK_ECHO, 3, SLICE("still"));
    net_expect_reply(good, 3, SLICE("still"));
    assert_int_equal(net->requests, 2);
    buf_free(&out);
    close(bad);
    close(good);
    net_stop(net);
}

TEST(test_peer_that_does_not_read_is_paused_and_then_loses_nothing) {
    enum { REQUESTS = 64 };
    struct net *net = net_start(LOOPBACK, 0);
    int fds[3]; /* The first and the last share a loop. */
    for (size_t i = 0; i < ARRAY_SIZE(fds); i++) fds[i] = net_dial(LOOPBACK, net->port);
    struct buf out = {0};
    for (int i = 0; i < REQUESTS; i++) net_add_request(&out, ASK_LARGE, i, SLICE_NONE);
    net_write(fds[0], buf_slice(&out));
    WAIT_UNTIL(net->requests > 0);
    net_ask(fds[2], ASK_ECHO, 1, SLICE("served"));
    net_expect_reply(fds[2], 1, SLICE("served"));
    assert_in_range(net->requests, CONN_BACKLOG_MAX / NET_LARGE_SIZE, REQUESTS / 2);
    for (int i = 0; i < REQUESTS; i++)
        net_expect_reply(fds[0], i, slice_of(memset(noise, i, NET_LARGE_SIZE), NET_LARGE_SIZE));
    buf_free(&out);
    for (size_t i = 0; i < ARRAY_SIZE(fds); i++) close(fds[i]);
    net_stop(net);
}

static void send_and_reset(void *context) {
    int fd = *(int *)context;
    struct buf out = {0};
    for (int i = 0; i < 100; i++) net_add_request(&out, ASK_ECHO, i, SLICE_NONE);
    send(fd, out.data, out.size, 0);
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    close(fd);
    buf_free(&out);
}

TEST(test_requests_that_precede_a_reset_are_handled) {
    struct net *net = net_start(LOOPBACK, 0);
    int fd = net_dial(LOOPBACK, net->port);
    net_ask(fd, ASK_ECHO, 0, SLICE_NONE);
    net_expect_reply(fd, 0, SLICE_NONE);
    /* On the server's loop, so that it meets the requests and the reset together. */
    loop_call(conn_id_loop(net->loops, net->last_conn), send_and_reset, &fd);
    WAIT_UNTIL(net->closed == 1);
    assert_int_equal(net->requests, 101);
    net_stop(net);
}

static size_t heap_bytes(void) {
    struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
}

TEST(test_memory_follows_bytes_received_and_not_lengths_claimed) {
    struct net *net = net_start(LOOPBACK, 0);
    struct buf out = {0};
    net_add_request(&out, ASK_ECHO, 1, slice_of(noise, 200 * KIB));
    buf_add_be32(&out, FRAME_SIZE_MAX - 4);
    buf_add_be32(&out, 100);
    size_t before = heap_bytes();
    int fds[100];
    for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
        fds[i] = net_dial(LOOPBACK, net->port);
        net_write(fds[i], buf_slice(&out));
        net_expect_reply(fds[i], 1, slice_of(noise, 200 * KIB));
    }
    assert_true(heap_bytes() < before + 5 * (size_t)MIB);
    for (size_t i = 0; i < ARRAY_SIZE(fds); i++) close(fds[i]);
    buf_free(&out);
    net_stop(net);
}

static void post_reply(struct net *net, conn_id id, int32_t opaque) {
    struct buf out = {0};
    struct frame_writer w;
    reply_begin_in(&w, &out, &(struct reply_to){.conn = id, .opaque = opaque}, RESULT_OK, NULL);
    frame_end(&w, 0);
    conn_post(net->loops, id, &out);
}

TEST(test_id_of_a_closed_connection_never_reaches_its_successor) {
    struct net *net = net_start(LOOPBACK, 0);
    int fds[3];
    conn_id ids[3];
    for (int i = 0; i < 3; i++) {
        fds[i] = net_dial(LOOPBACK, net->port);
        net_ask(fds[i], i < 2 ? ASK_CLOSE : ASK_NOTHING, 0, SLICE_NONE);
        WAIT_UNTIL(net->requests == i + 1 && net->closed == MIN(i + 1, 2));
        ids[i] = net->last_conn;
    }
    for (int i = 0; i < 3; i++) post_reply(net, ids[i], i);
    net_expect_reply(fds[2], 2, SLICE_NONE);
    for (int i = 0; i < 3; i++) close(fds[i]);
    net_stop(net);
}

TEST(test_idle_connection_is_closed) {
    struct net *net = net_start(LOOPBACK, 50);
    int fd = net_dial(LOOPBACK, net->port);
    assert_null(net_read(fd));
    close(fd);
    net_stop(net);
}

TEST(test_wildcard_takes_both_families_and_unmaps_ipv4) {
    struct net *net = net_start("0.0.0.0", 0);
    const char *hosts[] = {LOOPBACK, "::1"};
    for (int v6 = 0; v6 < 2; v6++) {
        int fd = net_dial(hosts[v6], net->port);
        if (fd < 0 && v6) break; /* This machine has no IPv6. */
        net_ask(fd, ASK_ECHO, 1, SLICE_NONE);
        net_expect_reply(fd, 1, SLICE_NONE);
        assert_int_equal(net->last_peer_v6, v6);
        close(fd);
    }
    net_stop(net);
}

TEST(test_port_in_use_is_named) {
    struct net *net = net_start(LOOPBACK, 0);
    struct loops *loops;
    crk_error err;
    assert_ok(loops_create(1, &loops, &err), &err);
    struct server *second = server_create(loops, &(struct server_options){.bind_host = LOOPBACK});
    assert_int_equal(server_listen(second, net->port, &err), CRK_ENET);
    assert_contains(err.message, "cannot listen on 127.0.0.1:");
    assert_contains(err.message, "Address already in use");
    loops_free(loops);
    server_free(second);
    net_stop(net);
}

static void do_nothing(void *context) {
    (void)context;
}

TEST(test_connection_waits_while_descriptors_are_used_up) {
    struct net *net = net_start(LOOPBACK, 0);
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    int next = dup(0);
    close(next);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)next + 1, usual.rlim_max});
    int fd = net_dial(LOOPBACK, net->port);
    net_ask(fd, ASK_ECHO, 1, SLICE("late"));
    for (int turn = 0; turn < 3; turn++) loop_call(loops_at(net->loops, 0), do_nothing, NULL);
    int early = net->requests;
    setrlimit(RLIMIT_NOFILE, &usual);
    assert_int_equal(early, 0);
    net_expect_reply(fd, 1, SLICE("late"));
    close(fd);
    net_stop(net);
}

TEST(test_stopped_server_reads_nothing_more_but_still_replies) {
    struct net *net = net_start(LOOPBACK, 0);
    int fd = net_dial(LOOPBACK, net->port);
    net_ask(fd, ASK_NOTHING, 1, SLICE_NONE);
    WAIT_UNTIL(net->requests == 1);
    server_stop_reading(net->server);
    assert_int_equal(net_dial(LOOPBACK, net->port), -1);
    net_ask(fd, ASK_ECHO, 2, SLICE_NONE);
    post_reply(net, net->last_conn, 1);
    server_drain(net->server, NET_PATIENCE_MS);
    net_stop(net);
    net_expect_reply(fd, 1, SLICE_NONE);
    assert_null(net_read(fd));
    close(fd);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_frames_survive_being_cut_anywhere),
        cmocka_unit_test(test_peer_that_half_closes_gets_its_deferred_replies),
        cmocka_unit_test(test_bad_frame_closes_only_its_connection_after_the_good_ones),
        cmocka_unit_test(test_peer_that_does_not_read_is_paused_and_then_loses_nothing),
        cmocka_unit_test(test_requests_that_precede_a_reset_are_handled),
        cmocka_unit_test(test_memory_follows_bytes_received_and_not_lengths_claimed),
        cmocka_unit_test(test_id_of_a_closed_connection_never_reaches_its_successor),
        cmocka_unit_test(test_idle_connection_is_closed),
        cmocka_unit_test(test_wildcard_takes_both_families_and_unmaps_ipv4),
        cmocka_unit_test(test_port_in_use_is_named),
        cmocka_unit_test(test_connection_waits_while_descriptors_are_used_up),
        cmocka_unit_test(test_stopped_server_reads_nothing_more_but_still_replies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
