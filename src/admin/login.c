#include "admin/login.h"

#include <stdlib.h>
#include <unistd.h>

#include "admin/tools_file.h"

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value != NULL && value[0] != '\0' ? value : NULL;
}

static int read_switch(const char *value, const char *name, bool *on, crk_error *err) {
    *on = slice_is_nocase(slice_text(value), "true");
    if (*on || value == NULL || slice_is_nocase(slice_text(value), "false")) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "%s: \"%s\" is neither true nor false", name, value);
}

static int read_default_file(struct tools_file *file, crk_error *err) {
    const char *home = variable("ROCKETMQ_HOME");
    if (home == NULL) return CRK_OK;
    char *path = mem_printf("%s/conf/tools.yml", home);
    int status = access(path, F_OK) == 0 ? tools_file_read(path, file, err) : CRK_OK;
    free(path);
    return status;
}

static int find_credentials(const char *flag, const char *path, struct tools_file *file,
                            struct protection_options *o, crk_error *err) {
    o->access_key = variable("CROCKET_ACCESS_KEY");
    o->secret_key = variable("CROCKET_SECRET_KEY");
    if (flag == NULL && o->access_key != NULL && o->secret_key != NULL) return CRK_OK;
    if (flag == NULL && (o->access_key != NULL || o->secret_key != NULL))
        return crk_fail(err, CRK_EINVAL, "set both CROCKET_ACCESS_KEY and CROCKET_SECRET_KEY");
    int status = path != NULL ? tools_file_read(path, file, err) : read_default_file(file, err);
    if (status == CRK_OK && path != NULL && file->access_key == NULL)
        return crk_fail(err, CRK_EINVAL, "%s has no accessKey and secretKey", path);
    o->access_key = file->access_key;
    o->secret_key = file->secret_key;
    return status;
}

#define FLAG_OR_VARIABLE(field, flag, valued, name, help)                                          \
    .field = flags->field != NULL ? flags->field : variable(name),

int login_open(const struct login_flags *flags, struct protection *protection, crk_error *err) {
    struct login_flags chosen = {LOGIN_FLAGS(FLAG_OR_VARIABLE)};
    struct protection_options o = {.tls = {.trust_path = chosen.tls_trust,
                                           .cert_path = chosen.tls_cert,
                                           .key_path = chosen.tls_key,
                                           .key_password = variable("CROCKET_TLS_KEY_PASSWORD"),
                                           .server_name = chosen.tls_server_name}};
    struct tools_file file = {0};
    int status = read_switch(chosen.tls, "CROCKET_TLS", &o.use_tls, err);
    if (status == CRK_OK)
        status =
            read_switch(chosen.tls_unverified, "CROCKET_TLS_UNVERIFIED", &o.tls.unverified, err);
    if (status == CRK_OK)
        status = find_credentials(flags->credentials, chosen.credentials, &file, &o, err);
    if (status == CRK_OK) status = protection_open(protection, &o, err);
    tools_file_free(&file);
    return status;
}
