#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/net/tls.h"
#include "unit.h"

enum { HANDSHAKE_STEPS_MAX = 10, SENT_SIZE = 96 * KIB, FIRST_READ_SIZE = 100 };

struct pair {
    struct tls_context *server_tls, *client_tls;
    struct transport server, client;
};

static void open_pair(struct pair *p) {
    crk_error err;
    int fds[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds), 0);
    assert_ok(tls_server_create(&(struct tls_options){0}, &p->server_tls, &err), &err);
    assert_ok(tls_client_create(&(struct tls_options){.unverified = true}, &p->client_tls, &err),
              &err);
    p->server = transport_accept(fds[0], p->server_tls, TLS_ENFORCING);
    p->client = transport_connect(fds[1], p->client_tls, "localhost");
    for (int step = 0; step < HANDSHAKE_STEPS_MAX; step++) {
        uint8_t byte;
        assert_int_equal(p->client.ops->read(&p->client, &byte, 1), -EAGAIN);
        assert_int_equal(p->server.ops->read(&p->server, &byte, 1), -EAGAIN);
    }
    assert_true(tls_is_on(&p->client) && tls_is_on(&p->server));
}

static void close_pair(struct pair *p) {
    p->client.ops->close(&p->client);
    p->server.ops->close(&p->server);
    tls_context_free(p->client_tls);
    tls_context_free(p->server_tls);
}

static size_t read_some(struct transport *t, uint8_t *into, size_t size) {
    ssize_t count = t->ops->read(t, into, size);
    assert_true(count > 0);
    return (size_t)count;
}

/* A loop reads without polling while there is input, so a fast sender must not keep that true. */
TEST(buffered_input_runs_out_before_the_socket_does) {
    static uint8_t sent[SENT_SIZE], got[SENT_SIZE];
    uint64_t seed = 1;
    for (size_t i = 0; i < SENT_SIZE; i++) sent[i] = (uint8_t)unit_random(&seed);
    struct pair p;
    open_pair(&p);
    struct iovec part = {sent, SENT_SIZE};
    assert_int_equal(p.client.ops->writev(&p.client, &part, 1), SENT_SIZE);
    size_t size = read_some(&p.server, got, FIRST_READ_SIZE);
    assert_true(transport_has_input(&p.server));
    size += read_some(&p.server, got + size, SENT_SIZE - size);
    assert_false(transport_has_input(&p.server));
    assert_true(size < SENT_SIZE);
    while (size < SENT_SIZE) size += read_some(&p.server, got + size, SENT_SIZE - size);
    assert_memory_equal(got, sent, SENT_SIZE);
    close_pair(&p);
}

/* Runs after any exit handler of OpenSSL's, as does a program's that closes its clients. */
static void check_tls_outlasts_exit(void) {
    struct tls_context *tls;
    crk_error err;
    if (tls_client_create(&(struct tls_options){.unverified = true}, &tls, &err) != CRK_OK) {
        (void)fprintf(stderr, "TLS fails in an exit handler: %s\n", err.message);
        _exit(1);
    }
    tls_context_free(tls);
}

int main(void) {
    if (atexit(check_tls_outlasts_exit) != 0) return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buffered_input_runs_out_before_the_socket_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
