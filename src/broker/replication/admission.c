#include "broker/replication/admission.h"

#include "common/base/log.h"
#include "common/net/security.h"

#define VOUCHING_NEEDED "access control needs haSecret, or haTrustCertificates and TLS"

static bool is_guarded(const struct broker_config *config) {
    return config->acl_enable || config->authentication_enabled;
}

static bool has_secret(const struct broker_config *config) {
    return config->ha_secret[0] != '\0';
}

/* The system's authorities would vouch for half the internet. */
static const char *missing_for_certificates(const struct broker_config *config) {
    if (security_get()->outgoing.tls == NULL) return "tls.enable=true";
    if (security_get()->mode == TLS_DISABLED) return "a tls.server.mode other than disabled";
    if (config->tls_client_auth == TLS_CLIENT_AUTH_NONE) return "tls.server.need.client.auth";
    if (!config->tls_verify_clients) return "tls.server.authClient=true";
    if (!config->tls_verify_servers) return "tls.client.authServer=true";
    if (config->tls_server_trust[0] == '\0') return "tls.server.trustCertPath";
    if (config->tls_client_trust[0] == '\0') return "tls.client.trustCertPath";
    return config->tls_client_cert[0] == '\0' ? "tls.client.certPath" : NULL;
}

int admission_check_config(const struct broker_config *config, crk_error *err) {
    const char *missing = config->ha_trust_certificates ? missing_for_certificates(config) : NULL;
    if (missing != NULL) return crk_fail(err, CRK_EINVAL, "haTrustCertificates needs %s", missing);
    if (!is_guarded(config) || has_secret(config) || config->ha_trust_certificates) return CRK_OK;
    if (config->failover) return crk_fail(err, CRK_EINVAL, "in a failover group, " VOUCHING_NEEDED);
    log_info("no Crocket broker may copy this log: " VOUCHING_NEEDED);
    return CRK_OK;
}

bool admission_vouches(const struct broker_config *config, const struct link *link) {
    return has_secret(config) ||
           (config->ha_trust_certificates && tls_peer_is_verified(&link->transport));
}

int admission_judge(const struct broker_config *config, const struct link *link, crk_error *err) {
    if (admission_vouches(config, link)) return CRK_OK;
    if (config->ha_trust_certificates)
        return crk_fail(err, CRK_EINVAL, "haTrustCertificates needs TLS with a client certificate");
    if (!is_guarded(config)) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "between brokers, " VOUCHING_NEEDED);
}

static const char *bar_to_classic(const struct broker_config *config) {
    if (has_secret(config)) return "haSecret";
    if (config->ha_trust_certificates) return "haTrustCertificates";
    return is_guarded(config) ? "access control" : NULL;
}

int admission_judge_classic(const struct broker_config *config, const struct host *peer,
                            crk_error *err) {
    const char *bar = bar_to_classic(config);
    if (bar == NULL || admission_is_listed(slice_text(config->ha_apache_slaves), peer))
        return CRK_OK;
    return crk_fail(err, CRK_EINVAL,
                    "it has no handshake, and %s rules out Apache's stream from an address that "
                    "is not in haApacheSlaves",
                    bar);
}
