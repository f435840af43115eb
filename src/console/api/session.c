#include <stdio.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "console/api/handlers.h"

/* Cookies ignore ports, so two consoles on one host need different names. */
struct cookie_name {
    char text[sizeof "crocket_65535"];
};

static struct cookie_name cookie_name(const struct api *api) {
    struct cookie_name name;
    snprintf(name.text, sizeof name.text, "crocket_%u", api->port);
    return name;
}

static struct slice token_of(const struct api *api, const struct http_request *request) {
    struct cookie_name name = cookie_name(api);
    return http_cookie(request, name.text);
}

static void set_cookie(struct api_call *call, const char *token, int lifetime_s) {
    struct cookie_name name = cookie_name(call->api);
    bool behind_tls = slice_starts_with(http_header(call->request, "Origin"), SLICE("https:"));
    char *cookie = mem_printf("%s=%s; Max-Age=%d; HttpOnly; SameSite=Strict%s", name.text, token,
                              lifetime_s, behind_tls ? "; Secure" : "");
    http_reply_header(call->reply, "Set-Cookie", cookie);
    free(cookie);
}

bool api_is_signed_in(const struct api *api, const struct http_request *request) {
    return logins_admit(api->logins, token_of(api, request), clock_monotonic_ms());
}

int api_show_session(struct api_call *call, crk_error *err) {
    (void)err;
    bool signed_in = api_is_signed_in(call->api, call->request);
    json_add_bool(call->out, "needsPassword", logins_need_password(call->api->logins));
    json_add_bool(call->out, "signedIn", signed_in);
    if (signed_in) json_add_text(call->out, "version", CROCKET_VERSION);
    return CRK_OK;
}

int api_login(struct api_call *call, crk_error *err) {
    char token[LOGIN_TOKEN_SIZE + 1];
    struct slice password;
    int status = api_required(call, "password", &password, err);
    if (status != CRK_OK) return status;
    status = logins_open(call->api->logins, password, clock_monotonic_ms(), token, err);
    if (status == CRK_OK) set_cookie(call, token, LOGIN_LIFETIME_S);
    if (status == CRK_EBUSY) call->reply->status = HTTP_TOO_MANY_REQUESTS;
    if (status == CRK_EINVAL) {
        call->reply->status = HTTP_UNAUTHORIZED;
        log_limited(LOG_LEVEL_WARN, "console: refused a sign-in: %s", err->message);
    }
    return status;
}

int api_logout(struct api_call *call, crk_error *err) {
    (void)err;
    logins_close(call->api->logins, token_of(call->api, call->request));
    set_cookie(call, "", 0);
    return CRK_OK;
}
