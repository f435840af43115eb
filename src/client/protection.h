/* protection.h: a client's credentials and TLS context, made from what its user gave.
 * Thread: any; once made it is read-only. */
#ifndef CROCKET_CLIENT_PROTECTION_H
#define CROCKET_CLIENT_PROTECTION_H

#include "common/net/peer.h"
#include "common/net/tls.h"
#include "common/protocol/signature.h"

/* NULL and "" both mean "not given". */
struct protection_options {
    const char *access_key, *secret_key;
    bool use_tls; /* Any choice in `tls` implies it, so that none is silently ignored. */
    struct tls_options tls;
};

/* Zeroed, it protects nothing. It points into itself, so it must not move. */
struct protection {
    struct peer_security security;
    struct credentials credentials;
};

/* Reads the TLS files, and so may block. After a failure there is nothing to close. */
int protection_open(struct protection *p, const struct protection_options *options, crk_error *err);
void protection_close(struct protection *p); /* Once no peer uses it. */

#endif
