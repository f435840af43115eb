#include "common/net/endpoint.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>

enum { PORT_TEXT_SIZE = 6, V4_SIZE = 4, V4_MAPPED_AT = 12 };

static void collect(const struct addrinfo *list, int family, struct endpoints *found) {
    for (; list != NULL && found->count < ENDPOINTS_MAX; list = list->ai_next) {
        if (list->ai_family != family) continue;
        union endpoint endpoint = {.v6 = {0}};
        memcpy(&endpoint, list->ai_addr, MIN(list->ai_addrlen, sizeof endpoint));
        found->at[found->count++] = endpoint;
    }
}

/* Returns getaddrinfo's status. */
static int look_up(const struct address *address, int flags, struct endpoints *found) {
    char port[PORT_TEXT_SIZE];
    snprintf(port, sizeof port, "%u", address->port);
    struct addrinfo hints = {.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM}, *list;
    found->count = 0;
    int status = getaddrinfo(address->host, port, &hints, &list);
    if (status != 0) return status;
    collect(list, AF_INET, found);
    collect(list, AF_INET6, found);
    freeaddrinfo(list);
    return found->count > 0 ? 0 : EAI_NONAME;
}

bool endpoints_from_literal(const struct address *address, struct endpoints *found) {
    return look_up(address, AI_NUMERICHOST, found) == 0;
}

int endpoints_resolve(const struct address *address, struct endpoints *found, crk_error *err) {
    int status = look_up(address, 0, found);
    if (status == 0) return CRK_OK;
    return crk_fail(err, CRK_ENET, "cannot resolve %s: %s", address->host,
                    status == EAI_SYSTEM ? strerror(errno) : gai_strerror(status));
}

struct host endpoint_host(const union endpoint *endpoint) {
    struct host host = {0};
    if (endpoint->any.sa_family == AF_INET) {
        memcpy(host.ip, &endpoint->v4.sin_addr, V4_SIZE);
        host.port = ntohs(endpoint->v4.sin_port);
        return host;
    }
    const struct in6_addr *ip = &endpoint->v6.sin6_addr;
    host.v6 = !IN6_IS_ADDR_V4MAPPED(ip);
    memcpy(host.ip, ip->s6_addr + (host.v6 ? 0 : V4_MAPPED_AT), host.v6 ? sizeof *ip : V4_SIZE);
    host.port = ntohs(endpoint->v6.sin6_port);
    return host;
}

socklen_t endpoint_size(const union endpoint *endpoint) {
    return endpoint->any.sa_family == AF_INET ? sizeof endpoint->v4 : sizeof endpoint->v6;
}

int endpoint_socket(const union endpoint *endpoint) {
    return socket(endpoint->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* Dialling a free local port can be given that very port as its own, and TCP then joins the socket
 * to itself, which keeps the real server from binding. */
static bool is_connected_to_itself(int fd, const union endpoint *remote) {
    union endpoint local = {.v6 = {0}};
    socklen_t size = sizeof local;
    return getsockname(fd, &local.any, &size) == 0 &&
           memcmp(&local.any, &remote->any, endpoint_size(remote)) == 0;
}

int endpoint_connect_result(int fd, const union endpoint *remote) {
    int cause = 0;
    socklen_t size = sizeof cause;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &size);
    return cause == 0 && is_connected_to_itself(fd, remote) ? ECONNREFUSED : cause;
}
