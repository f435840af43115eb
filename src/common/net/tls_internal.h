/* tls_internal.h: between contexts, what they are made of, and the transports that use them. */
#ifndef CROCKET_COMMON_NET_TLS_INTERNAL_H
#define CROCKET_COMMON_NET_TLS_INTERNAL_H

#include <openssl/ssl.h>

#include "common/net/tls.h"

struct tls_versions {
    bool v12, v13;
};

/* In these, no text of `options` is NULL. */
int tls_versions_parse(const char *protocols, struct tls_versions *versions, crk_error *err);
int tls_policy_apply(SSL_CTX *ctx, const struct tls_options *options, crk_error *err);
int tls_files_apply(SSL_CTX *ctx, const struct tls_options *options, bool server, crk_error *err);
int tls_self_sign(SSL_CTX *ctx, crk_error *err);

/* The first cause in this thread's queue of OpenSSL errors, which it empties. */
const char *tls_take_cause(void);

const char *tls_context_server_name(const struct tls_context *tls, const char *dialled);
/* A session with the context's present certificate, or NULL. */
SSL *tls_context_session(struct tls_context *tls);
/* Puts TLS over a plain transport, as a server if `host` is NULL. Calls report any failure. */
struct transport tls_transport(struct transport socket, struct tls_context *tls, const char *host);
/* Why a call on `ssl` has just failed with SSL_ERROR_SSL, for the caller to free. */
char *tls_explain(const SSL *ssl);

#endif
