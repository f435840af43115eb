/* guard.h: keeps other web sites from using the console through an operator's browser.
 * Thread: any. */
#ifndef CROCKET_CONSOLE_GUARD_H
#define CROCKET_CONSOLE_GUARD_H

#include "http/http.h"

struct guard {
    const char *bind_host;
    const char *allowed_hosts; /* Separated by commas. */
    bool any_literal;          /* Admits every IP address, and not only those of loopback. */
};

int guard_check_allowed_hosts(const char *allowed_hosts, crk_error *err);

/* Refuses a name that we don't know: its owner may have pointed it at us to pass for same-origin.
 * The port is free, so that tunnels work. */
int guard_check_host(const struct guard *guard, const struct http_request *request, crk_error *err);
/* Refuses a request that another site's page made, or a POST that a plain form could have. */
int guard_check_site(const struct http_request *request, crk_error *err);

#endif
