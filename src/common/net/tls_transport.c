/* One TLS session over a plain transport. */
#include <errno.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <pthread.h>
#include <stdlib.h>

#include "common/net/tls_internal.h"

enum { RECORD_SIZE_MAX = SSL3_RT_MAX_PLAIN_LENGTH };

struct session {
    SSL *ssl;
    struct transport socket;
    int socket_error; /* The errno of the socket's last failure. */
    /* What each kind of call was last stopped by. */
    int handshake_awaits, read_awaits, write_awaits;
    bool established;
    bool socket_ended;
    bool socket_spared; /* OpenSSL is told that the socket has nothing. */
    bool drained;       /* OpenSSL has nothing more for us until the socket has. */
    bool ended;         /* Reads give `end` from now on: 0, or a negated errno. */
    int end;
    char *failure;
};

/* OpenSSL's own socket BIO would raise SIGPIPE in a program that uses the client library. */
static int socket_outcome(BIO *bio, struct session *s, ssize_t count, int direction) {
    BIO_clear_retry_flags(bio);
    if (count == -EAGAIN)
        BIO_set_flags(bio, direction | BIO_FLAGS_SHOULD_RETRY);
    else if (count < 0)
        s->socket_error = (int)-count;
    return count < 0 ? -1 : (int)count;
}

static int socket_read(BIO *bio, char *into, int size) {
    struct session *s = BIO_get_data(bio);
    ssize_t count =
        s->socket_spared ? -EAGAIN : s->socket.ops->read(&s->socket, into, (size_t)size);
    s->socket_ended = count == 0;
    return socket_outcome(bio, s, count, BIO_FLAGS_READ);
}

static int socket_write(BIO *bio, const char *bytes, int size) {
    struct session *s = BIO_get_data(bio);
    struct iovec part = {(char *)bytes, (size_t)size};
    return socket_outcome(bio, s, s->socket.ops->writev(&s->socket, &part, 1), BIO_FLAGS_WRITE);
}

static long socket_control(BIO *bio, int command, long number, void *pointer) {
    (void)number;
    (void)pointer;
    const struct session *s = BIO_get_data(bio);
    return command == BIO_CTRL_FLUSH || (command == BIO_CTRL_EOF && s->socket_ended);
}

static BIO_METHOD *socket_method;

static void make_socket_method(void) {
    socket_method = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "transport");
    if (socket_method == NULL) return;
    BIO_meth_set_read(socket_method, socket_read);
    BIO_meth_set_write(socket_method, socket_write);
    BIO_meth_set_ctrl(socket_method, socket_control);
}

static int end_session(struct session *s, int end, char *failure) {
    s->ended = true;
    s->end = end;
    free(s->failure);
    s->failure = failure;
    return end;
}

/* What a call's `result` of 0 or less comes to. A failure of the socket is left to the caller. */
static int interpret(struct session *s, int result, int *awaits) {
    switch (SSL_get_error(s->ssl, result)) {
    case SSL_ERROR_WANT_READ: *awaits = TRANSPORT_READ; return -EAGAIN;
    case SSL_ERROR_WANT_WRITE: *awaits = TRANSPORT_WRITE; return -EAGAIN;
    case SSL_ERROR_SSL: return end_session(s, -EPROTO, tls_explain(s->ssl));
    default: ERR_clear_error(); return -s->socket_error;
    }
}

static bool shake_hands(struct session *s) {
    if (s->established || s->ended) return s->established;
    int result = SSL_do_handshake(s->ssl);
    s->established = result == 1;
    if (s->established) return true;
    int outcome = interpret(s, result, &s->handshake_awaits);
    if (outcome != -EAGAIN && !s->ended)
        end_session(s, outcome,
                    mem_printf("closed by the peer during the TLS handshake%s",
                               SSL_get_state(s->ssl) == TLS_ST_CW_CLNT_HELLO
                                   ? "; it may have TLS disabled"
                                   : ""));
    return false;
}

static bool has_buffered(const struct session *s) {
    return s->established && !s->drained && SSL_has_pending(s->ssl);
}

/* A failure that follows some bytes is kept for the next call. Buffered input is read without a
 * poll, so that read does not fill the buffer again: a fast sender would keep a loop to itself. */
static ssize_t tls_read(struct transport *t, void *into, size_t size) {
    struct session *s = t->state;
    size_t total = 0;
    ERR_clear_error(); /* Or another user of OpenSSL on this thread could fail this session. */
    if (!shake_hands(s) || s->ended) return s->ended ? s->end : -EAGAIN;
    bool buffered = has_buffered(s);
    s->drained = false;
    s->read_awaits = TRANSPORT_READ;
    while (total < size && !s->drained && !s->ended) {
        s->socket_spared = buffered && total > 0;
        int count = SSL_read(s->ssl, (char *)into + total, (int)MIN(size - total, (size_t)INT_MAX));
        int outcome = count > 0 ? count : interpret(s, count, &s->read_awaits);
        if (outcome > 0)
            total += (size_t)outcome;
        else if (outcome == -EAGAIN)
            s->drained = true;
        else if (!s->ended)
            end_session(s, outcome, NULL);
    }
    s->socket_spared = false;
    if (total > 0) return (ssize_t)total;
    return s->ended ? s->end : -EAGAIN;
}

struct unsent {
    const struct iovec *part, *end;
    size_t skipped; /* Of `part`. */
};

static void unsent_advance(struct unsent *u, size_t count) {
    u->skipped += count;
    for (; u->part < u->end && u->skipped >= u->part->iov_len; u->part++)
        u->skipped -= u->part->iov_len;
}

/* The next record's bytes: always as many as fit, since OpenSSL demands that a write which had to
 * wait is repeated with no fewer. Small parts are gathered in `room`. */
static struct iovec unsent_record(struct unsent u, uint8_t room[RECORD_SIZE_MAX]) {
    size_t size = 0;
    while (u.part < u.end && size < RECORD_SIZE_MAX) {
        uint8_t *bytes = (uint8_t *)u.part->iov_base + u.skipped;
        size_t count = MIN(u.part->iov_len - u.skipped, RECORD_SIZE_MAX - size);
        if (size == 0 && (count == RECORD_SIZE_MAX || u.part + 1 == u.end))
            return (struct iovec){bytes, count};
        memcpy(room + size, bytes, count);
        size += count;
        unsent_advance(&u, count);
    }
    return (struct iovec){room, size};
}

/* A broken socket does not end the input, which may hold requests, or the alert that says why. */
static ssize_t tls_writev(struct transport *t, struct iovec *parts, size_t count) {
    struct session *s = t->state;
    ERR_clear_error();
    if (!shake_hands(s) && !s->ended) return -EAGAIN;
    if (!s->established || s->end < 0) return s->end < 0 ? s->end : -EPIPE;
    uint8_t room[RECORD_SIZE_MAX];
    struct unsent unsent = {parts, parts + count, 0};
    ssize_t total = 0;
    s->write_awaits = TRANSPORT_WRITE;
    for (unsent_advance(&unsent, 0); unsent.part < unsent.end;) {
        struct iovec record = unsent_record(unsent, room);
        int written = SSL_write(s->ssl, record.iov_base, (int)record.iov_len);
        if (written <= 0) {
            int outcome = interpret(s, written, &s->write_awaits);
            if (total > 0) return total;
            return outcome != 0 ? outcome : -EPIPE;
        }
        total += written;
        unsent_advance(&unsent, (size_t)written);
    }
    return total;
}

static void tls_close(struct transport *t) {
    struct session *s = t->state;
    if (s->established && s->end == 0 && s->socket_error == 0) SSL_shutdown(s->ssl);
    SSL_free(s->ssl);
    ERR_clear_error();
    s->socket.ops->close(&s->socket);
    free(s->failure);
    free(s);
}

static int tls_awaits(const struct transport *t, int wanted) {
    const struct session *s = t->state;
    if (wanted == 0 || (s->ended && !s->established)) return wanted;
    if (!s->established) return s->handshake_awaits;
    return ((wanted & TRANSPORT_READ) != 0 ? s->read_awaits : 0) |
           ((wanted & TRANSPORT_WRITE) != 0 ? s->write_awaits : 0);
}

static bool tls_has_input(const struct transport *t) {
    const struct session *s = t->state;
    return s->ended || has_buffered(s);
}

static bool tls_is_handshaking(const struct transport *t) {
    return !((const struct session *)t->state)->established;
}

static const char *tls_failure(const struct transport *t) {
    return ((const struct session *)t->state)->failure;
}

static const struct transport_layer layer = {tls_awaits, tls_has_input, tls_is_handshaking,
                                             tls_failure};
static const struct transport_ops ops = {tls_read, tls_writev, tls_close, NULL, &layer};

static bool expect_host(SSL *ssl, const char *host) {
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host) == 1) return true;
    SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return host[0] != '\0' && SSL_set1_host(ssl, host) == 1 && SSL_set_tlsext_host_name(ssl, host);
}

static bool set_up(struct session *s, const char *host) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_socket_method);
    BIO *bio = s->ssl != NULL && socket_method != NULL ? BIO_new(socket_method) : NULL;
    if (bio == NULL) return false;
    BIO_set_data(bio, s);
    SSL_set_bio(s->ssl, bio, bio);
    if (host == NULL)
        SSL_set_accept_state(s->ssl);
    else
        SSL_set_connect_state(s->ssl);
    return host == NULL || expect_host(s->ssl, host);
}

struct transport tls_transport(struct transport socket, struct tls_context *tls, const char *host) {
    struct session *s = mem_alloc(sizeof *s);
    *s = (struct session){.ssl = tls_context_session(tls),
                          .socket = socket,
                          .handshake_awaits = host != NULL ? TRANSPORT_WRITE : TRANSPORT_READ,
                          .read_awaits = TRANSPORT_READ,
                          .write_awaits = TRANSPORT_WRITE};
    if (!set_up(s, host))
        end_session(s, -EPROTO, mem_printf("TLS: cannot begin: %s", tls_take_cause()));
    return (struct transport){.ops = &ops, .fd = socket.fd, .state = s};
}

bool tls_is_on(const struct transport *t) {
    return t->ops == &ops && !tls_is_handshaking(t);
}

bool tls_peer_is_verified(const struct transport *t) {
    const struct session *s = t->state;
    return tls_is_on(t) && SSL_get0_peer_certificate(s->ssl) != NULL &&
           SSL_get_verify_result(s->ssl) == X509_V_OK;
}

bool tls_export_key(const struct transport *t, const char *label, uint8_t key[TLS_KEY_SIZE]) {
    const struct session *s = t->state;
    return tls_is_on(t) && SSL_export_keying_material(s->ssl, key, TLS_KEY_SIZE, label,
                                                      strlen(label), NULL, 0, 0) == 1;
}
