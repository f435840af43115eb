#include "client/protection.h"

static bool is_given(const char *text) {
    return text != NULL && text[0] != '\0';
}

static bool wants_tls(const struct protection_options *o) {
    return o->use_tls || o->tls.unverified || is_given(o->tls.trust_path) ||
           is_given(o->tls.cert_path) || is_given(o->tls.key_path) || is_given(o->tls.server_name);
}

int protection_open(struct protection *p, const struct protection_options *options,
                    crk_error *err) {
    *p = (struct protection){0};
    int status = CRK_OK;
    if (is_given(options->access_key) || is_given(options->secret_key)) {
        status = credentials_init(&p->credentials, slice_text(options->access_key),
                                  slice_text(options->secret_key), err);
        p->security.credentials = &p->credentials;
    }
    if (status == CRK_OK && wants_tls(options))
        status = tls_client_create(&options->tls, &p->security.tls, err);
    if (status != CRK_OK) protection_close(p);
    return status;
}

void protection_close(struct protection *p) {
    tls_context_free(p->security.tls);
    credentials_wipe(&p->credentials);
    p->security = (struct peer_security){0};
}
