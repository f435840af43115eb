#include "common/net/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/net/endpoint.h"

enum { SHOWN_MAX = 300 }; /* Of bad text, in an error. */

static int refuse(struct slice text, const char *cause, crk_error *err) {
    text.size = MIN(text.size, SHOWN_MAX);
    return crk_fail(err, CRK_EINVAL, "\"%.*s\" is not host:port: %s", SLICE_ARG(text), cause);
}

static bool has_host_characters(struct slice host) {
    for (size_t i = 0; i < host.size; i++) {
        uint8_t c = host.data[i];
        if (!isalnum(c) && (c == '\0' || strchr(".-_:%", c) == NULL)) return false;
    }
    return true;
}

static bool is_ipv6(const char *host) {
    char bare[HOST_NAME_SIZE]; /* Without any %zone. */
    snprintf(bare, sizeof bare, "%.*s", (int)strcspn(host, "%"), host);
    struct in6_addr ip;
    return inet_pton(AF_INET6, bare, &ip) == 1;
}

int address_parse(struct slice text, struct address *address, crk_error *err) {
    text = slice_trim(text);
    const uint8_t *colon = text.size > 0 ? memrchr(text.data, ':', text.size) : NULL;
    if (colon == NULL || text.data[text.size - 1] == ']')
        return refuse(text, "the port is missing", err);
    struct slice host = slice_of(text.data, (size_t)(colon - text.data));
    int64_t port;
    if (!slice_to_i64(slice_skip(text, host.size + 1), &port) || port < 1 || port > UINT16_MAX)
        return refuse(text, "the port is not a number in 1..65535", err);
    if (host.size >= 2 && host.data[0] == '[' && host.data[host.size - 1] == ']')
        host = slice_of(host.data + 1, host.size - 2);
    if (host.size == 0) return refuse(text, "the host is missing", err);
    if (host.size >= HOST_NAME_SIZE) return refuse(text, "the host is too long", err);

    *address = (struct address){.port = (uint16_t)port};
    memcpy(address->host, host.data, host.size);
    if (!has_host_characters(host) || (strchr(address->host, ':') && !is_ipv6(address->host)))
        return refuse(text, "the host is neither a name nor an IP address", err);
    return CRK_OK;
}

int address_parse_host(struct slice text, struct address *address, crk_error *err) {
    char *with_port = mem_printf("%.*s:1", SLICE_ARG(text));
    int status = address_parse(slice_text(with_port), address, err);
    free(with_port);
    if (status == CRK_OK) return CRK_OK;
    text.size = MIN(text.size, SHOWN_MAX);
    return crk_fail(err, CRK_EINVAL, "\"%.*s\" is not a host name or an address without a port",
                    SLICE_ARG(text));
}

int address_check_host(struct slice text, crk_error *err) {
    return address_parse_host(text, &(struct address){0}, err);
}

int address_parse_list(struct slice text, struct address **addresses, size_t *count,
                       crk_error *err) {
    struct address *list = NULL;
    size_t used = 0, capacity = 0;
    int status = CRK_OK;
    for (struct slice part; status == CRK_OK && slice_split(&text, ';', &part);) {
        if (slice_trim(part).size == 0) continue;
        ARRAY_RESERVE(list, capacity, used + 1);
        status = used < ADDRESS_LIST_MAX
                     ? address_parse(part, &list[used++], err)
                     : crk_fail(err, CRK_EINVAL, "more than %d addresses", ADDRESS_LIST_MAX);
    }
    if (status != CRK_OK) {
        free(list);
        return status;
    }
    *addresses = list;
    *count = used;
    return CRK_OK;
}

/* Go needs the brackets around IPv6, and Java accepts them. */
const char *address_format(const struct address *address, char text[ADDRESS_TEXT_SIZE]) {
    bool v6 = strchr(address->host, ':') != NULL;
    snprintf(text, ADDRESS_TEXT_SIZE, v6 ? "[%s]:%u" : "%s:%u", address->host, address->port);
    return text;
}

bool host_from_literal(const struct address *address, struct host *host) {
    struct endpoints found;
    if (!endpoints_from_literal(address, &found)) return false;
    *host = endpoint_host(&found.at[0]);
    return true;
}

int host_resolve(const struct address *address, struct host *host, crk_error *err) {
    struct endpoints found;
    if (endpoints_resolve(address, &found, err) != CRK_OK) return err->code;
    *host = endpoint_host(&found.at[0]);
    return CRK_OK;
}

const char *host_format(const struct host *host, char text[ADDRESS_TEXT_SIZE]) {
    struct address address = {.port = host->port};
    inet_ntop(host->v6 ? AF_INET6 : AF_INET, host->ip, address.host, sizeof address.host);
    return address_format(&address, text);
}

/* Other machines can seldom reach a bridge that serves this one's containers or guests. */
static bool is_local_bridge(const char *name) {
    static const char *const prefixes[] = {"docker", "br-", "veth", "virbr", "cni", "flannel"};
    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
        if (slice_starts_with(slice_text(name), slice_text(prefixes[i]))) return true;
    return false;
}

enum reach { REACH_NONE, REACH_BRIDGE, REACH_IPV6, REACH_IPV4 };

static enum reach reach_of(const struct ifaddrs *interface, struct host *host) {
    const struct sockaddr *address = interface->ifa_addr;
    if (address == NULL || (address->sa_family != AF_INET && address->sa_family != AF_INET6) ||
        (interface->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
        return REACH_NONE;
    union endpoint endpoint = {.any = *address};
    memcpy(&endpoint, address, endpoint_size(&endpoint));
    *host = endpoint_host(&endpoint);
    bool link_local = host->v6 ? IN6_IS_ADDR_LINKLOCAL(&endpoint.v6.sin6_addr)
                               : host->ip[0] == 169 && host->ip[1] == 254;
    if (link_local) return REACH_NONE;
    if (is_local_bridge(interface->ifa_name)) return REACH_BRIDGE;
    return host->v6 ? REACH_IPV6 : REACH_IPV4;
}

void host_guess_local(char text[HOST_NAME_SIZE]) {
    snprintf(text, HOST_NAME_SIZE, "127.0.0.1");
    struct ifaddrs *interfaces;
    if (getifaddrs(&interfaces) != 0) return;
    enum reach best = REACH_NONE;
    for (const struct ifaddrs *each = interfaces; each != NULL; each = each->ifa_next) {
        struct host host = {0};
        enum reach reach = reach_of(each, &host);
        if (reach <= best) continue;
        best = reach;
        inet_ntop(host.v6 ? AF_INET6 : AF_INET, host.ip, text, HOST_NAME_SIZE);
    }
    freeifaddrs(interfaces);
}
