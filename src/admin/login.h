/* login.h: where the command-line tools find their credentials and TLS choices. A flag comes before
 * the environment, and that before Apache's $ROCKETMQ_HOME/conf/tools.yml. No flag takes a secret.
 * Thread: the main one. */
#ifndef CROCKET_ADMIN_LOGIN_H
#define CROCKET_ADMIN_LOGIN_H

#include "client/protection.h"

/* X(field, flag, takes a value, variable, help) */
#define LOGIN_FLAGS(X)                                                                             \
    X(credentials, "credentials", true, "CROCKET_CREDENTIALS",                                     \
      "A file with accessKey and secretKey, like Apache's tools.yml.")                             \
    X(tls, "tls", false, "CROCKET_TLS", "Uses TLS, as each of the following does too.")            \
    X(tls_trust, "tlsTrust", true, "CROCKET_TLS_TRUST",                                            \
      "PEM file of the authorities to trust, in place of the system's.")                           \
    X(tls_cert, "tlsCert", true, "CROCKET_TLS_CERT", "PEM file of a client certificate.")          \
    X(tls_key, "tlsKey", true, "CROCKET_TLS_KEY", "PEM file of that certificate's key.")           \
    X(tls_server_name, "tlsServerName", true, "CROCKET_TLS_SERVER_NAME",                           \
      "What servers' certificates must name, in place of their address.")                          \
    X(tls_unverified, "tlsUnverified", false, "CROCKET_TLS_UNVERIFIED",                            \
      "Accepts any server's certificate.")

#define LOGIN_FIELD(field, ...) const char *field;

/* NULL for a flag that was left out, and "true" for one that takes no value. */
struct login_flags {
    LOGIN_FLAGS(LOGIN_FIELD)
};

int login_open(const struct login_flags *flags, struct protection *protection, crk_error *err);

#endif
