/* tls.h: TLS 1.2 and 1.3 over OpenSSL, as a transport. There is no renegotiation or resumption.
 * Thread: a context is for any thread; a transport for one at a time.
 * Ownership: a context has one owner, and a transport holds what it needs of its own. */
#ifndef CROCKET_COMMON_NET_TLS_H
#define CROCKET_COMMON_NET_TLS_H

#include "common/base/error.h"
#include "common/net/transport.h"

enum { TLS_RELOAD_CHECK_MS = 1000, TLS_FILE_SIZE_MAX = 4 * MIB, TLS_KEY_SIZE = 32 };

enum tls_mode { TLS_DISABLED, TLS_PERMISSIVE, TLS_ENFORCING };
enum tls_client_auth { TLS_CLIENT_AUTH_NONE, TLS_CLIENT_AUTH_OPTIONAL, TLS_CLIENT_AUTH_REQUIRE };

/* Copied. NULL and "" both mean "not given". Files are PEM. */
struct tls_options {
    const char *cert_path; /* Our certificate, then its chain. */
    const char *key_path, *key_password;
    const char *trust_path;  /* Authorities. Without it a client trusts the system's. */
    const char *ciphers;     /* IANA's or OpenSSL's names, separated by commas. */
    const char *protocols;   /* "TLSv1.2", "TLSv1.3" or both, likewise. */
    const char *server_name; /* For a client: what certificates must name, whatever is dialled. */
    enum tls_client_auth client_auth; /* For a server. */
    bool unverified;                  /* Accepts any certificate from the other end. */
    bool reload; /* A thread follows the files, if there are any. It logs what it does. */
};

struct tls_context;

/* Both read the files, and so may block. A server without a certificate signs one for itself at
 * its first handshake, and until then leaves OpenSSL alone. */
int tls_server_create(const struct tls_options *options, struct tls_context **tls, crk_error *err);
int tls_client_create(const struct tls_options *options, struct tls_context **tls, crk_error *err);
void tls_context_free(struct tls_context *tls); /* Takes NULL too. */

/* Both take over a connected, non-blocking TCP socket. Reads and writes drive the handshake, and
 * report its failure; the caller gives it a deadline (see transport_is_handshaking). */

/* The peer's first byte tells whether it speaks TLS; until then, writes wait. If it does not and
 * may go on, the transport turns into a plain one, so do not keep a copy of it or of its `ops`.
 * `tls` may be NULL if the mode is TLS_DISABLED, and must outlive the transport. */
struct transport transport_accept(int fd, struct tls_context *tls, enum tls_mode mode);
/* The server's certificate must name `host`, a name or an address. Plain if `tls` is NULL. */
struct transport transport_connect(int fd, struct tls_context *tls, const char *host);

/* All three take any transport, and are false unless it has finished a TLS handshake. */
bool tls_is_on(const struct transport *t);
bool tls_peer_is_verified(const struct transport *t); /* It showed a certificate that we trust. */
/* A secret that only the two ends of this session share, to tie a proof to it (RFC 5705). */
bool tls_export_key(const struct transport *t, const char *label, uint8_t key[TLS_KEY_SIZE]);

#endif
