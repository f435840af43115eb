#include <stdio.h>

#include "common/net/peer.h"
#include "net_fixture.h"

/* A peer on the server's second loop, and a run of calls to make through it. */
struct caller {
    struct loop *loop;
    struct address address;
    struct peer *peer;
    int32_t code;
    int count;
    uint64_t timeout_ms;
    bool calling, freed_in_time;
    atomic_int replies, failures, reentries, closed;
    crk_error err;
};

static void on_reply(void *context, const struct frame *reply, const crk_error *err) {
    struct caller *c = context;
    if (c->calling) c->reentries++;
    if (err != NULL) {
        c->err = *err;
        c->failures++;
    } else if (slice_is(reply->body, "ping")) {
        c->replies++;
    }
}

static void on_closed(void *context, struct conn *conn) {
    (void)conn;
    ((struct caller *)context)->closed++;
}

static void make_calls(void *context) {
    struct caller *c = context;
    struct conn_handlers handlers = {.closed = on_closed, .context = c};
    if (c->peer == NULL) c->peer = peer_create(c->loop, &c->address, &handlers);
    c->calling = true;
    for (int i = 0; i < c->count; i++) {
        struct frame_writer w;
        peer_call(c->peer, &w, c->code, c->timeout_ms, on_reply, c);
        frame_body(&w);
        buf_add_text(w.out, "ping");
        frame_end(&w, 0);
    }
    c->calling = false;
}

static void call(struct caller *c, int32_t code, int count, uint64_t timeout_ms) {
    c->code = code;
    c->count = count;
    c->timeout_ms = timeout_ms;
    loop_call(c->loop, make_calls, c);
}

static void aim(struct caller *c, struct net *net, const char *host) {
    *c = (struct caller){.loop = loops_at(net->loops, 1), .address.port = net->port};
    snprintf(c->address.host, sizeof c->address.host, "%s", host);
}

static void do_nothing(void *context) {
    (void)context;
}

static void finish(struct caller *c, struct net *net) {
    /* The server's loop stops first, and that reaches the caller's loop only through a socket. This
     * shows ThreadSanitizer that the failures which follow come after the test's own reads. */
    loop_call(c->loop, do_nothing, NULL);
    net_stop(net);
    peer_free(c->peer);
    assert_int_equal(c->reentries, 0);
}

TEST(test_calls_made_while_a_name_resolves_are_answered) {
    struct net *net = net_start("127.0.0.1", 0);
    struct caller c;
    aim(&c, net, "localhost");
    call(&c, ASK_NOTHING, 3, NET_PATIENCE_MS); /* Their opaques stay taken. */
    for (int round = 1; round <= 3; round++) {
        call(&c, ASK_ECHO, 1000, NET_PATIENCE_MS);
        WAIT_UNTIL(c.replies == round * 1000);
    }
    finish(&c, net);
    assert_int_equal(c.failures, 3);
}

TEST(test_unanswered_call_times_out_naming_the_peer) {
    struct net *net = net_start("127.0.0.1", 0);
    struct caller c;
    aim(&c, net, "127.0.0.1");
    call(&c, ASK_NOTHING, 1, 20);
    WAIT_UNTIL(c.failures == 1);
    assert_int_equal(c.err.code, CRK_ETIMEOUT);
    assert_contains(c.err.message, peer_name(c.peer));
    finish(&c, net);
}

TEST(test_lost_connection_fails_its_calls_and_is_dialled_again) {
    struct net *net = net_start("127.0.0.1", 0);
    struct caller c;
    aim(&c, net, "127.0.0.1");
    call(&c, ASK_CLOSE, 5, NET_PATIENCE_MS);
    WAIT_UNTIL(c.failures == 5 && c.closed == 1);
    assert_int_equal(c.err.code, CRK_ENET);
    call(&c, ASK_ECHO, 1, NET_PATIENCE_MS);
    WAIT_UNTIL(c.replies == 1);
    finish(&c, net);
}

TEST(test_refused_connection_fails_the_call_with_its_cause) {
    struct net *net = net_start("127.0.0.1", 0);
    server_stop_reading(net->server);
    struct caller c;
    aim(&c, net, "127.0.0.1");
    call(&c, ASK_ECHO, 2, NET_PATIENCE_MS);
    WAIT_UNTIL(c.failures == 2);
    assert_contains(c.err.message, "cannot connect to 127.0.0.1:");
    assert_contains(c.err.message, "Connection refused");
    finish(&c, net);
    assert_int_equal(c.closed, 0);
}

TEST(test_call_beyond_the_limit_is_refused) {
    struct net *net = net_start("127.0.0.1", 0);
    struct caller c;
    aim(&c, net, "127.0.0.1");
    call(&c, ASK_NOTHING, CONN_CALLS_MAX + 1, NET_PATIENCE_MS);
    WAIT_UNTIL(c.failures == 1);
    assert_int_equal(c.err.code, CRK_ELIMIT);
    finish(&c, net);
    assert_int_equal(c.failures, CONN_CALLS_MAX + 1);
}

static void call_and_free(void *context) {
    struct caller *c = context;
    make_calls(c);
    peer_free(c->peer);
    c->peer = NULL;
    c->freed_in_time = c->failures == c->count;
}

TEST(test_freeing_a_peer_in_mid_dial_fails_its_calls_first) {
    struct net *net = net_start("127.0.0.1", 0);
    struct caller c;
    aim(&c, net, "127.0.0.1");
    c.count = 4;
    loop_call(c.loop, call_and_free, &c);
    assert_true(c.freed_in_time);
    finish(&c, net);
    assert_int_equal(c.closed, 0);
}

TEST(test_call_after_the_loops_stop_fails) {
    struct net *net = net_start("127.0.0.1", 0);
    struct caller c;
    aim(&c, net, "127.0.0.1");
    loops_stop(net->loops);
    call(&c, ASK_ECHO, 1, NET_PATIENCE_MS);
    finish(&c, net);
    assert_int_equal(c.failures, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_calls_made_while_a_name_resolves_are_answered),
        cmocka_unit_test(test_unanswered_call_times_out_naming_the_peer),
        cmocka_unit_test(test_lost_connection_fails_its_calls_and_is_dialled_again),
        cmocka_unit_test(test_refused_connection_fails_the_call_with_its_cause),
        cmocka_unit_test(test_call_beyond_the_limit_is_refused),
        cmocka_unit_test(test_freeing_a_peer_in_mid_dial_fails_its_calls_first),
        cmocka_unit_test(test_call_after_the_loops_stop_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
