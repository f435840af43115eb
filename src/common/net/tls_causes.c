/* OpenSSL's failures, in words that say what to mend. */
#include <openssl/err.h>

#include "common/net/tls_internal.h"

const char *tls_take_cause(void) {
    const char *cause = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    return cause != NULL ? cause : "an unknown error";
}

static char *explain_certificate(const SSL *ssl) {
    const char *whose = SSL_is_server(ssl) ? "client" : "server";
    long result = SSL_get_verify_result(ssl);
    switch (result) {
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
        return mem_strdup("TLS: the server's certificate is not for the name or address dialled");
    case X509_V_ERR_CERT_HAS_EXPIRED:
        return mem_printf("TLS: the %s's certificate has expired", whose);
    default:
        return mem_printf("TLS: the %s's certificate is not trusted: %s", whose,
                          X509_verify_cert_error_string(result));
    }
}

static const char *explain_reason(int reason) {
    switch (reason) {
    case SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE: return "the client has no certificate";
    case SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED: return "the server demands a client certificate";
    case SSL_R_TLSV1_ALERT_UNKNOWN_CA: return "the peer does not trust our certificate";
    case SSL_R_SSLV3_ALERT_CERTIFICATE_EXPIRED: return "the peer says our certificate has expired";
    case SSL_R_SSLV3_ALERT_BAD_CERTIFICATE:
    case SSL_R_SSLV3_ALERT_CERTIFICATE_UNKNOWN: return "the peer refuses our certificate";
    case SSL_R_SSLV3_ALERT_HANDSHAKE_FAILURE:
        return "the peer refuses the handshake: no common cipher suite, or no client certificate";
    case SSL_R_UNSUPPORTED_PROTOCOL:
    case SSL_R_TLSV1_ALERT_PROTOCOL_VERSION: return "there is no common protocol version";
    case SSL_R_NO_SHARED_CIPHER: return "there is no common cipher suite";
    case SSL_R_WRONG_VERSION_NUMBER: return "the peer sent something that is not TLS";
    default: return NULL;
    }
}

char *tls_explain(const SSL *ssl) {
    unsigned long error = ERR_peek_last_error();
    int reason = ERR_GET_LIB(error) == ERR_LIB_SSL ? ERR_GET_REASON(error) : 0;
    const char *plain = explain_reason(reason), *cause = tls_take_cause();
    if (reason == SSL_R_CERTIFICATE_VERIFY_FAILED) return explain_certificate(ssl);
    return mem_printf("TLS: %s", plain != NULL ? plain : cause);
}
