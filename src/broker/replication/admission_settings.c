#include "broker/replication/admission_settings.h"

#include "common/net/address.h"

static int parse_ip(struct slice text, struct host *host, crk_error *err) {
    struct address address;
    if (address_parse_host(text, &address, err) == CRK_OK && host_from_literal(&address, host))
        return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "\"%.*s\" is not an IP address", SLICE_ARG(text));
}

int admission_check_addresses(struct slice value, crk_error *err) {
    struct host host;
    for (struct slice item; value.size > 0 && slice_split(&value, ',', &item);)
        if (parse_ip(slice_trim(item), &host, err) != CRK_OK) return err->code;
    return CRK_OK;
}

bool admission_is_listed(struct slice list, const struct host *peer) {
    struct host host;
    crk_error ignored;
    for (struct slice item; list.size > 0 && slice_split(&list, ',', &item);)
        if (parse_ip(slice_trim(item), &host, &ignored) == CRK_OK && host.v6 == peer->v6 &&
            memcmp(host.ip, peer->ip, host.v6 ? sizeof host.ip : sizeof(uint32_t)) == 0)
            return true;
    return false;
}
