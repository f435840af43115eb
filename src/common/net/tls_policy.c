/* Which versions, cipher suites and features of TLS are allowed. */
#include <stdlib.h>

#include "common/base/buf.h"
#include "common/net/tls_internal.h"

/* For TLS 1.2. All of 1.3's suites are of this kind. */
static const char default_ciphers[] = "ECDHE+AESGCM:ECDHE+CHACHA20";

int tls_versions_parse(const char *protocols, struct tls_versions *versions, crk_error *err) {
    struct slice rest = slice_text(protocols), name;
    *versions = (struct tls_versions){0};
    while (slice_split(&rest, ',', &name)) {
        name = slice_trim(name);
        if (slice_is_nocase(name, "TLSv1.2"))
            versions->v12 = true;
        else if (slice_is_nocase(name, "TLSv1.3"))
            versions->v13 = true;
        else if (name.size > 0)
            return crk_fail(err, CRK_EINVAL, "the protocol \"%.*s\" is neither TLSv1.2 nor TLSv1.3",
                            SLICE_ARG(name));
    }
    if (!versions->v12 && !versions->v13) *versions = (struct tls_versions){true, true};
    return CRK_OK;
}

/* OpenSSL keeps a list for each version, and skips names that it does not know. So each is tried
 * alone: a mistyped name must not go unnoticed. */
static int sort_cipher(SSL_CTX *ctx, const char *name, struct buf *v12, struct buf *v13,
                       crk_error *err) {
    const char *own = OPENSSL_cipher_name(name);
    if (strcmp(own, "(NONE)") == 0) own = name;
    bool modern = slice_starts_with(slice_text(own), SLICE("TLS_"));
    if ((modern ? SSL_CTX_set_ciphersuites(ctx, own) : SSL_CTX_set_cipher_list(ctx, own)) != 1) {
        tls_take_cause();
        return crk_fail(err, CRK_EINVAL, "the cipher suite \"%s\" is unknown", name);
    }
    struct buf *list = modern ? v13 : v12;
    buf_printf(list, "%s%s", list->size > 0 ? ":" : "", own);
    return CRK_OK;
}

/* A version that is left without a suite is turned off. */
static int choose_ciphers(SSL_CTX *ctx, const char *names, struct tls_versions *versions,
                          crk_error *err) {
    struct slice rest = slice_text(names), part;
    struct buf v12 = {0}, v13 = {0};
    int status = CRK_OK;
    while (status == CRK_OK && slice_split(&rest, ',', &part)) {
        char *name = slice_dup(slice_trim(part));
        if (name[0] != '\0') status = sort_cipher(ctx, name, &v12, &v13, err);
        free(name);
    }
    buf_add_text(&v12, ":!aNULL:!eNULL");
    versions->v12 = versions->v12 && SSL_CTX_set_cipher_list(ctx, buf_text(&v12)) == 1;
    versions->v13 =
        versions->v13 && v13.size > 0 && SSL_CTX_set_ciphersuites(ctx, buf_text(&v13)) == 1;
    tls_take_cause();
    buf_free(&v12);
    buf_free(&v13);
    if (status == CRK_OK && !versions->v12 && !versions->v13)
        return crk_fail(err, CRK_EINVAL,
                        "none of the cipher suites is safe and fits the protocols");
    return status;
}

int tls_policy_apply(SSL_CTX *ctx, const struct tls_options *options, crk_error *err) {
    struct tls_versions versions;
    if (tls_versions_parse(options->protocols, &versions, err) != CRK_OK) return err->code;
    if (options->ciphers[0] == '\0') {
        if (SSL_CTX_set_cipher_list(ctx, default_ciphers) != 1)
            return crk_fail(err, CRK_ENOTSUP, "no cipher suite is usable: %s", tls_take_cause());
    } else if (choose_ciphers(ctx, options->ciphers, &versions, err) != CRK_OK) {
        return err->code;
    }
    SSL_CTX_set_min_proto_version(ctx, versions.v12 ? TLS1_2_VERSION : TLS1_3_VERSION);
    SSL_CTX_set_max_proto_version(ctx, versions.v13 ? TLS1_3_VERSION : TLS1_2_VERSION);
    /* Connections last long, so resumption would save little, and it would let in a client whose
     * authority is no longer trusted. Frames carry their lengths, so a bare end cuts none short. */
    SSL_CTX_set_options(ctx, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION | SSL_OP_NO_TICKET |
                                 SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_session_cache_mode(ctx, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(ctx, 0);
    SSL_CTX_set_mode(ctx, SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_ENABLE_PARTIAL_WRITE |
                              SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_read_ahead(ctx, 1); /* One system call for a record's header and body. */
    return CRK_OK;
}
