#include "console/console.h"

#include <stdlib.h>

#include "common/base/log.h"
#include "common/net/address.h"
#include "common/net/security.h"
#include "console/api/api.h"
#include "console/assets.h"
#include "console/guard.h"

enum { REQUEST_SIZE_MAX = MIB };

struct console {
    const struct health *health;
    struct guard guard;
    struct api api;
    struct http_server *server;
    struct tls_context *own_tls;
};

/* Trusted types make the browser refuse any string as markup, should a page ever try. */
static void add_policies(struct http_reply *reply) {
    http_reply_header(reply, "Content-Security-Policy",
                      "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
                      "connect-src 'self'; base-uri 'none'; form-action 'none'; "
                      "frame-ancestors 'none'; require-trusted-types-for 'script'");
    http_reply_header(reply, "Cross-Origin-Resource-Policy", "same-origin");
    http_reply_header(reply, "Referrer-Policy", "same-origin");
    http_reply_header(reply, "Cache-Control", "no-store");
}

static void handle(void *context, const struct http_request *request, struct http_reply *reply) {
    struct console *console = context;
    /* Probes use whatever address they were given, and learn nothing of the cluster. */
    if (health_answer(console->health, request, reply)) return;
    add_policies(reply);
    crk_error err;
    if (guard_check_host(&console->guard, request, &err) != CRK_OK)
        http_reply_text(reply, HTTP_FORBIDDEN, err.message);
    else if (!slice_starts_with(slice_text(request->path), SLICE(API_PREFIX)))
        assets_answer(request, reply);
    else if (guard_check_site(request, &err) != CRK_OK)
        api_refuse(reply, HTTP_FORBIDDEN, err.message);
    else
        api_answer(&console->api, request, reply);
}

/* How this machine reaches a port that is bound to `host`. */
static int local_address(const char *host, uint16_t port, char text[ADDRESS_TEXT_SIZE],
                         crk_error *err) {
    struct address address;
    int status = address_parse_host(slice_text(host), &address, err);
    if (status != CRK_OK) return status;
    if (strcmp(address.host, "0.0.0.0") == 0 || strcmp(address.host, "::") == 0)
        address = (struct address){.host = "127.0.0.1"};
    address.port = port;
    address_format(&address, text);
    return CRK_OK;
}

/* Brokers are called as the daemon would call them. Its NameServer is this very process, at an
 * address that the certificate need not name, so there is nobody to verify. */
static int open_client(struct console *console, const struct console_options *options,
                       crk_error *err) {
    char name_server[ADDRESS_TEXT_SIZE];
    int status =
        local_address(options->name_server_host, options->name_server_port, name_server, err);
    const struct security *security = security_get();
    struct tls_options tls = options->client_identity;
    tls.unverified = tls.reload = true;
    if (status == CRK_OK && security->mode == TLS_ENFORCING)
        status = tls_client_create(&tls, &console->own_tls, err);
    if (status != CRK_OK) return status;
    struct peer_security own = {console->own_tls, security->outgoing.credentials};
    struct remoting_options client = {
        .name_servers = name_server, .security = security->outgoing, .name_server_security = &own};
    return remoting_create(&client, &console->api.remoting, err);
}

static int start(struct console *console, const struct console_options *options, crk_error *err) {
    int status = guard_check_allowed_hosts(options->allowed_hosts, err);
    if (status == CRK_OK) status = open_client(console, options, err);
    if (status != CRK_OK) return status;
    console->api.logins = logins_create(options->password);
    console->api.history = history_create();
    console->api.sampler = sampler_start(console->api.remoting, console->api.history);
    struct http_options http = {options->host, options->port, REQUEST_SIZE_MAX,
                                handle,        console,       .follows_tls = true};
    return http_start(&http, &console->server, err);
}

int console_start(const struct console_options *options, struct console **console, crk_error *err) {
    struct console *c = mem_alloc(sizeof *c);
    c->health = options->health;
    c->guard = (struct guard){options->host, options->allowed_hosts, options->password[0] != '\0'};
    c->api.port = options->port;
    if (start(c, options, err) != CRK_OK) {
        console_stop(c);
        return error_wrap(err, "cannot start the console");
    }
    log_info("the console listens on %s, port %u", options->host, options->port);
    *console = c;
    return CRK_OK;
}

static void shut_remoting(void *remoting) {
    remoting_shut(remoting);
}

void console_stop(struct console *console) {
    if (console == NULL) return;
    struct api *api = &console->api;
    /* First, so that nothing below waits for a broker that hangs. */
    if (api->remoting != NULL)
        loop_call(remoting_loop(api->remoting), shut_remoting, api->remoting);
    http_stop(console->server);
    sampler_stop(api->sampler);
    history_free(api->history);
    logins_free(api->logins);
    remoting_free(api->remoting);
    tls_context_free(console->own_tls);
    free(console);
}
