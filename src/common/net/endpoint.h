/* endpoint.h: addresses as sockets take them.
 * Thread: any. */
#ifndef CROCKET_COMMON_NET_ENDPOINT_H
#define CROCKET_COMMON_NET_ENDPOINT_H

#include <netinet/in.h>

#include "common/net/address.h"

enum { ENDPOINTS_MAX = 16 };

union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* A name's addresses, IPv4 first, as Java prefers. Any beyond the limit are left out. */
struct endpoints {
    union endpoint at[ENDPOINTS_MAX];
    size_t count;
};

/* False for a name. Never blocks. */
bool endpoints_from_literal(const struct address *address, struct endpoints *found);
/* Finds at least one, or fails. May block, so never on a loop. */
int endpoints_resolve(const struct address *address, struct endpoints *found, crk_error *err);

struct host endpoint_host(const union endpoint *endpoint); /* A v4-mapped one is IPv4. */
socklen_t endpoint_size(const union endpoint *endpoint);
/* A non-blocking TCP socket of the endpoint's family, or -1 with errno set. */
int endpoint_socket(const union endpoint *endpoint);
/* Once a connecting socket is writable: 0, or the errno of its failure. */
int endpoint_connect_result(int fd, const union endpoint *remote);

#endif
