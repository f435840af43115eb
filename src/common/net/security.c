#include "common/net/security.h"

#include "common/base/log.h"
#include "common/protocol/json.h"
#include "common/protocol/signature.h"

enum { ENABLE_AUTO, ENABLE_FALSE, ENABLE_TRUE };

/* Borrows its text from a daemon's config. */
struct tls_settings {
    TLS_SETTINGS(SETTING_FIELD)
};

static struct security security;
static struct credentials credentials;

const struct security *security_get(void) {
    return &security;
}

static struct tls_settings settings_of(const struct settings_schema *schema, const void *config) {
    struct tls_settings s;
#define COPY(kind, field, key, ...)                                                                \
    memcpy((void *)&s.field, setting_field(settings_find(schema, SLICE(key)), config),             \
           sizeof s.field);
    TLS_SETTINGS(COPY)
#undef COPY
    return s;
}

static int open_server(const struct tls_settings *s, crk_error *err) {
    bool certified = s->tls_server_cert[0] != '\0' || s->tls_server_key[0] != '\0';
    bool asks = s->tls_client_auth != TLS_CLIENT_AUTH_NONE;
    if (s->tls_client_auth == TLS_CLIENT_AUTH_REQUIRE && s->tls_mode != TLS_ENFORCING)
        log_warn("clients without TLS need no certificate: tls.server.mode is not enforcing");
    if (s->tls_mode == TLS_DISABLED) return CRK_OK;
    if (!certified && !s->tls_test_mode) {
        if (s->tls_mode == TLS_ENFORCING)
            return crk_fail(err, CRK_EINVAL, "enforcing needs a certPath and a keyPath");
        log_warn("TLS is disabled: there is no tls.server.certPath, and test mode is off");
        return CRK_OK;
    }
    if (!certified && s->tls_mode == TLS_ENFORCING)
        log_warn("clients cannot verify this server: without tls.server.certPath, its "
                 "certificate is self-signed");
    if (asks && !s->tls_verify_clients)
        log_warn("any client certificate is accepted: tls.server.authClient is false");
    struct tls_options options = {.cert_path = s->tls_server_cert,
                                  .key_path = s->tls_server_key,
                                  .key_password = s->tls_server_key_password,
                                  .trust_path = asks ? s->tls_server_trust : NULL,
                                  .ciphers = s->tls_ciphers,
                                  .protocols = s->tls_protocols,
                                  .client_auth = (enum tls_client_auth)s->tls_client_auth,
                                  .unverified = !s->tls_verify_clients,
                                  .reload = true};
    if (tls_server_create(&options, &security.server, err) != CRK_OK) return err->code;
    security.mode = (enum tls_mode)s->tls_mode;
    return CRK_OK;
}

static int open_client(const struct tls_settings *s, crk_error *err) {
    bool implied = s->tls_enable == ENABLE_AUTO && s->tls_mode == TLS_ENFORCING;
    if (s->tls_enable != ENABLE_TRUE && !s->tls_use && !implied) return CRK_OK;
    if (!s->tls_verify_servers)
        log_warn("any server's certificate is accepted: tls.client.authServer is false");
    struct tls_options options = {.cert_path = s->tls_client_cert,
                                  .key_path = s->tls_client_key,
                                  .key_password = s->tls_client_key_password,
                                  .trust_path = s->tls_client_trust,
                                  .ciphers = s->tls_ciphers,
                                  .protocols = s->tls_protocols,
                                  .unverified = !s->tls_verify_servers,
                                  .reload = true};
    return tls_client_create(&options, &security.outgoing.tls, err);
}

/* The parser's own cause is dropped, as it may quote the secret. */
static int open_credentials(const struct settings_schema *schema, const void *config,
                            crk_error *err) {
    const struct setting *s = settings_find(schema, SLICE("innerClientAuthenticationCredentials"));
    const char *text = s != NULL ? *(char *const *)setting_field(s, config) : "";
    if (text[0] == '\0') return CRK_OK;
    struct json *root = NULL;
    int status = json_parse(slice_text(text), &root, err);
    if (status == CRK_OK)
        status = credentials_init(&credentials, json_text(json_get(root, "accessKey")),
                                  json_text(json_get(root, "secretKey")), err);
    json_free(root);
    if (status != CRK_OK)
        return crk_fail(err, CRK_EINVAL,
                        "innerClientAuthenticationCredentials must be JSON with an accessKey of "
                        "at most %d bytes and a secretKey",
                        ACCESS_KEY_SIZE_MAX);
    security.outgoing.credentials = &credentials;
    return CRK_OK;
}

int security_open(const struct settings_schema *schema, const void *config, crk_error *err) {
    if (settings_find(schema, SLICE("tls.server.mode")) == NULL) return CRK_OK;
    struct tls_settings s = settings_of(schema, config);
    if (open_server(&s, err) != CRK_OK) return error_wrap(err, "tls.server");
    if (open_client(&s, err) != CRK_OK) return error_wrap(err, "tls.client");
    return open_credentials(schema, config, err);
}

void security_close(void) {
    tls_context_free(security.server);
    tls_context_free(security.outgoing.tls);
    credentials_wipe(&credentials);
    security = (struct security){0};
}
