#include "console/guard.h"

#include <arpa/inet.h>

#include "common/net/address.h"

int guard_check_allowed_hosts(const char *allowed_hosts, crk_error *err) {
    struct slice rest = slice_text(allowed_hosts), name;
    while (slice_split(&rest, ',', &name)) {
        name = slice_trim(name);
        if (name.size > 0 && address_check_host(name, err) != CRK_OK)
            return error_wrap(err, "consoleAllowedHosts takes host names without ports");
    }
    return CRK_OK;
}

static int parse_host_header(struct slice text, struct address *address, crk_error *err) {
    bool has_port = text.size > 0 && text.data[text.size - 1] != ']' &&
                    memchr(text.data, ':', text.size) != NULL;
    return has_port ? address_parse(text, address, err) : address_parse_host(text, address, err);
}

static bool admits_literal(const struct guard *guard, const char *host) {
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, host, &v4) == 1)
        return guard->any_literal || ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return inet_pton(AF_INET6, host, &v6) == 1 && (guard->any_literal || IN6_IS_ADDR_LOOPBACK(&v6));
}

static bool is_listed(const char *list, const char *host) {
    struct slice rest = slice_text(list), name;
    while (slice_split(&rest, ',', &name)) {
        struct address listed;
        crk_error ignored;
        if (address_parse_host(slice_trim(name), &listed, &ignored) == CRK_OK &&
            slice_is_nocase(slice_text(listed.host), host))
            return true;
    }
    return false;
}

int guard_check_host(const struct guard *guard, const struct http_request *request,
                     crk_error *err) {
    struct address asked;
    if (parse_host_header(http_header(request, "Host"), &asked, err) != CRK_OK)
        return crk_fail(err, CRK_EINVAL, "the Host header is missing or malformed");
    if (admits_literal(guard, asked.host) || is_listed("localhost", asked.host) ||
        is_listed(guard->bind_host, asked.host) || is_listed(guard->allowed_hosts, asked.host))
        return CRK_OK;
    return crk_fail(err, CRK_EINVAL,
                    "the console does not answer to %s: add that name to consoleAllowedHosts",
                    asked.host);
}

/* Either scheme passes, since a proxy in front may speak TLS. */
static bool is_own_origin(struct slice origin, struct slice host) {
    struct slice scheme =
        slice_starts_with(origin, SLICE("https://")) ? SLICE("https://") : SLICE("http://");
    return slice_starts_with(origin, scheme) && slice_equal(slice_skip(origin, scheme.size), host);
}

static bool is_json(struct slice content_type) {
    struct slice type;
    return slice_split(&content_type, ';', &type) &&
           slice_is_nocase(slice_trim(type), "application/json");
}

int guard_check_site(const struct http_request *request, crk_error *err) {
    struct slice site = http_header(request, "Sec-Fetch-Site");
    struct slice origin = http_header(request, "Origin");
    if (site.data != NULL && !slice_is(site, "same-origin") && !slice_is(site, "none"))
        return crk_fail(err, CRK_EINVAL, "requests from other sites are refused");
    if (origin.data != NULL && !is_own_origin(origin, http_header(request, "Host")))
        return crk_fail(err, CRK_EINVAL,
                        "requests from other sites are refused: Origin differs from Host");
    if (strcmp(request->method, "POST") == 0 && !is_json(http_header(request, "Content-Type")))
        return crk_fail(err, CRK_EINVAL, "a POST needs Content-Type: application/json");
    return CRK_OK;
}
