/* mqnamesrv is the NameServer and, if it has a port, the console. Only this file knows both. */
#include <inttypes.h>
#include <stdlib.h>

#include "access/access.h"
#include "console/console.h"
#include "namesrv/namesrv.h"

struct program {
    void *namesrv;
    struct console *console;
};

static int stop(void *service, crk_error *err) {
    struct program *program = service;
    console_stop(program->console);
    int status = namesrv_stop(program->namesrv, err);
    free(program);
    return status;
}

static int start_console(struct program *program, const struct namesrv_config *config,
                         crk_error *err) {
    struct console_options options = {
        .host = config->console_bind_address,
        .port = (uint16_t)config->console_port,
        .password = config->console_password,
        .allowed_hosts = config->console_allowed_hosts,
        .name_server_host = config->bind_address,
        .name_server_port = (uint16_t)config->listen_port,
        .client_identity = {.cert_path = config->tls_client_cert,
                            .key_path = config->tls_client_key,
                            .key_password = config->tls_client_key_password},
        .health = namesrv_health(program->namesrv),
    };
    return options.port == 0 ? CRK_OK : console_start(&options, &program->console, err);
}

static int start(const void *settings, void **service, crk_error *err) {
    const struct namesrv_config *config = settings;
    void *namesrv;
    int status = namesrv_start(settings, &namesrv, err);
    if (status != CRK_OK) return status;
    struct program *program = mem_alloc(sizeof *program);
    program->namesrv = namesrv;
    status = start_console(program, config, err);
    if (status != CRK_OK) {
        crk_error ignored;
        stop(program, &ignored);
        return status;
    }
    *service = program;
    daemon_ready("The Name Server boot success. serializeType=JSON, address %s:%" PRId64,
                 config->bind_address, config->listen_port);
    return CRK_OK;
}

static int check(const void *settings, crk_error *err) {
    const struct namesrv_config *config = settings;
    struct access_config access = {ACCESS_SETTINGS(ACCESS_SETTING_OF_CONFIG)};
    return access_validate(&access, err);
}

int main(int argc, char **argv) {
    static const struct daemon daemon = {
        .name = "mqnamesrv",
        .summary = "Tells RocketMQ clients which brokers serve each topic.",
        .schema = &namesrv_schema,
        .check = check,
        .start = start,
        .stop = stop,
    };
    return daemon_main(&daemon, argc, argv);
}
