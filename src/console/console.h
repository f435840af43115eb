/* console.h: the web console. It is a client of its NameServer and of the brokers, like mqadmin.
 * Thread: start and stop on the main one. */
#ifndef CROCKET_CONSOLE_CONSOLE_H
#define CROCKET_CONSOLE_CONSOLE_H

#include "common/net/tls.h"
#include "http/health.h"

/* All that it points to outlives the console. */
struct console_options {
    const char *host; /* Loopback, unless there is a password. */
    uint16_t port;
    const char *password;         /* Empty for none. */
    const char *allowed_hosts;    /* Separated by commas. */
    const char *name_server_host; /* Its bindAddress. */
    uint16_t name_server_port;
    struct tls_options client_identity; /* Shown to its NameServer, if that enforces TLS. */
    const struct health *health;
};

struct console;

int console_start(const struct console_options *options, struct console **console, crk_error *err);
void console_stop(struct console *console); /* Takes NULL too. */

#endif
