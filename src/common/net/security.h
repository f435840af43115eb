/* security.h: how this daemon protects its connections: the tls.* settings and what they come to.
 * Like the log, there is one for the process, which daemon_main opens before the service starts.
 * Thread: the main one, unless a function says "any thread". */
#ifndef CROCKET_COMMON_NET_SECURITY_H
#define CROCKET_COMMON_NET_SECURITY_H

#include "common/base/settings.h"
#include "common/net/peer.h"
#include "common/net/tls.h"

#define TLS_CONFIG_FILE_DEFAULT "/etc/rocketmq/tls.properties"

/* The choices follow `enum tls_mode` and `enum tls_client_auth`. */
#define TLS_SETTINGS(X)                                                                            \
    X(CHOICE, tls_mode, "tls.server.mode", "permissive",                                           \
      "Whether those who connect may not, may or must use TLS.",                                   \
      .choices = "disabled|permissive|enforcing")                                                  \
    X(PATH, tls_config_file, "tls.config.file", TLS_CONFIG_FILE_DEFAULT,                           \
      "A further file of tls.* settings. The default one need not exist.")                         \
    X(BOOL, tls_test_mode, "tls.test.mode.enable", "true",                                         \
      "Without tls.server.certPath, serves a self-signed certificate that nobody can verify.")     \
    X(PATH, tls_server_cert, "tls.server.certPath", "",                                            \
      "PEM file of the certificate to serve, followed by its chain.")                              \
    X(PATH, tls_server_key, "tls.server.keyPath", "", "PEM file of that certificate's key.")       \
    X(TEXT, tls_server_key_password, "tls.server.keyPassword", "",                                 \
      "Password of tls.server.keyPath.", .secret = true)                                           \
    X(CHOICE, tls_client_auth, "tls.server.need.client.auth", "none",                              \
      "Whether TLS clients are asked for a certificate, and whether they must have one.",          \
      .choices = "none|optional|require")                                                          \
    X(BOOL, tls_verify_clients, "tls.server.authClient", "true",                                   \
      "Verifies clients' certificates; false accepts any.")                                        \
    X(PATH, tls_server_trust, "tls.server.trustCertPath", "",                                      \
      "PEM file of the authorities that sign clients' certificates.")                              \
    X(CHOICE, tls_enable, "tls.enable", "auto",                                                    \
      "Whether this daemon's own calls use TLS; auto does if tls.server.mode is enforcing.",       \
      .choices = "auto|false|true")                                                                \
    X(BOOL, tls_use, "useTLS", "false", "True is the same as tls.enable=true.")                    \
    X(BOOL, tls_verify_servers, "tls.client.authServer", "true",                                   \
      "Verifies the certificate and name of each server that is called; false accepts any.")       \
    X(PATH, tls_client_trust, "tls.client.trustCertPath", "",                                      \
      "PEM file of the authorities that sign servers' certificates; without it, the system's.")    \
    X(PATH, tls_client_cert, "tls.client.certPath", "",                                            \
      "PEM file of the certificate to show to servers, followed by its chain.")                    \
    X(PATH, tls_client_key, "tls.client.keyPath", "", "PEM file of that certificate's key.")       \
    X(TEXT, tls_client_key_password, "tls.client.keyPassword", "",                                 \
      "Password of tls.client.keyPath.", .secret = true)                                           \
    X(TEXT, tls_protocols, "tls.protocols", "TLSv1.2,TLSv1.3", "The versions of TLS to allow.")    \
    X(TEXT, tls_ciphers, "tls.ciphers", "",                                                        \
      "Cipher suites to allow, separated by commas; without it, those with forward secrecy and "   \
      "authenticated encryption.")

struct security {
    enum tls_mode mode;         /* For transport_accept, with `server`. */
    struct tls_context *server; /* NULL if the mode is TLS_DISABLED. */
    /* For calls to other daemons. The credentials are innerClientAuthenticationCredentials. */
    struct peer_security outgoing;
};

/* Any thread. Never NULL: all zeros in a program that is no daemon. */
const struct security *security_get(void);

/* Neither does anything for a schema without TLS_SETTINGS. */
/* Adds the tls.* settings of JAVA_OPT, JAVA_OPT_EXT and tls.config.file, in that order. */
int security_gather(const struct settings_schema *schema, void *config, crk_error *err);
int security_open(const struct settings_schema *schema, const void *config, crk_error *err);
void security_close(void); /* Once nothing uses it, and after a failure to open. */

#endif
