#include "access/config.h"

#include <stdlib.h>

#include "common/protocol/json.h"

int access_check_codes(struct slice value, crk_error *err) {
    for (struct slice part; slice_split(&value, ',', &part);) {
        int64_t code;
        part = slice_trim(part);
        /* The proxy shares these files, and lists its gRPC methods by name. */
        if (part.size == 0 || slice_starts_with(part, SLICE("apache.rocketmq."))) continue;
        if (!slice_to_i64(part, &code))
            return crk_fail(err, CRK_EINVAL, "\"%.*s\" is not a request code", SLICE_ARG(part));
    }
    return CRK_OK;
}

int access_check_provider(struct slice value, crk_error *err) {
    static const char *const known[] = {
        "authentication.provider.DefaultAuthenticationProvider",
        "authentication.provider.LocalAuthenticationMetadataProvider",
        "authentication.strategy.StatelessAuthenticationStrategy",
        "authentication.strategy.StatefulAuthenticationStrategy",
        "authorization.provider.DefaultAuthorizationProvider",
        "authorization.provider.LocalAuthorizationMetadataProvider",
        "authorization.strategy.StatelessAuthorizationStrategy",
        "authorization.strategy.StatefulAuthorizationStrategy",
    };
    struct slice package = SLICE("org.apache.rocketmq.auth.");
    for (size_t i = 0; i < ARRAY_SIZE(known) && slice_starts_with(value, package); i++)
        if (slice_is(slice_skip(value, package.size), known[i])) return CRK_OK;
    return crk_fail(err, CRK_EINVAL,
                    "Crocket cannot run the Java class \"%.*s\"; it has only the equivalents of "
                    "Apache's Default and Local providers and of its two strategies",
                    SLICE_ARG(value));
}

static int read_login(const char *text, const char *key, const char *name_key,
                      const char *secret_key, struct access_login *login, crk_error *err) {
    *login = (struct access_login){0};
    if (text == NULL || *text == '\0') return CRK_OK;
    struct json *root = NULL;
    if (json_parse(slice_text(text), &root, err) != CRK_OK) root = NULL;
    struct slice name = json_text(json_get(root, name_key));
    struct slice secret = json_text(json_get(root, secret_key));
    if (name.size > 0 && secret.size > 0)
        *login = (struct access_login){slice_dup(name), slice_dup(secret)};
    json_free(root);
    if (login->name != NULL) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "%s must look like {\"%s\":\"...\",\"%s\":\"...\"}", key,
                    name_key, secret_key);
}

int access_inner_login(const char *setting, struct access_login *login, crk_error *err) {
    return read_login(setting, "innerClientAuthenticationCredentials", "accessKey", "secretKey",
                      login, err);
}

int access_first_login(const char *setting, struct access_login *login, crk_error *err) {
    return read_login(setting, "initAuthenticationUser", "username", "password", login, err);
}

void access_login_free(struct access_login *login) {
    if (login->secret != NULL) explicit_bzero(login->secret, strlen(login->secret));
    free(login->secret);
    free(login->name);
    *login = (struct access_login){0};
}
