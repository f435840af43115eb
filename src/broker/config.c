#include "broker/config.h"

#include <stdlib.h>
#include <unistd.h>

#include "broker/apache_keys.h"
#include "broker/delay/levels.h"
#include "broker/failover/election.h"
#include "broker/failover/peers.h"
#include "broker/metrics/exposition.h"
#include "common/net/address.h"
#include "common/net/local.h"
#include "common/protocol/names.h"
#include "store/retention/policy.h"

static void default_broker_name(struct buf *initial) {
    char name[HOST_NAME_SIZE] = "";
    bool named = gethostname(name, sizeof name - 1) == 0 && name[0] != '\0';
    buf_add_text(initial, named ? name : "DEFAULT_BROKER");
}

static void default_host(struct buf *initial) {
    char host[HOST_NAME_SIZE];
    host_guess_local(host);
    buf_add_text(initial, host);
}

static void default_namesrv_addr(struct buf *initial) {
    buf_add(initial, slice_text(getenv("NAMESRV_ADDR")));
}

/* Brokers and clusters lend their names to topics and to Java's queue names, but the host names
 * that they default to hold dots, so the rule for topics would be too strict. */
static int check_name(struct slice name, crk_error *err) {
    if (name.size > TOPIC_NAME_MAX)
        return crk_fail(err, CRK_EINVAL, "a name has at most %d bytes", TOPIC_NAME_MAX);
    if (name.data[0] == '.' || memchr(name.data, '/', name.size) != NULL)
        return crk_fail(err, CRK_EINVAL, "\"%.*s\" begins with a dot or holds a slash",
                        SLICE_ARG(name));
    return CRK_OK;
}

static int check_address(struct slice text, crk_error *err) {
    struct address address;
    return address_parse(text, &address, err);
}

static int check_address_list(struct slice text, crk_error *err) {
    struct address *addresses;
    size_t count;
    if (address_parse_list(text, &addresses, &count, err) != CRK_OK) return err->code;
    free(addresses);
    return CRK_OK;
}

static int check_advertised_host(struct slice text, crk_error *err) {
    static const struct host wildcard;
    struct address address;
    struct host host = {0};
    if (address_parse_host(text, &address, err) != CRK_OK) return err->code;
    if (host_from_literal(&address, &host) && memcmp(host.ip, wildcard.ip, sizeof host.ip) == 0)
        return crk_fail(err, CRK_EINVAL,
                        "others cannot dial %.*s; give an address that reaches this broker, and "
                        "use bindAddress to listen on every interface",
                        SLICE_ARG(text));
    return CRK_OK;
}

static int check_hours(struct slice text, crk_error *err) {
    uint32_t hours;
    return policy_parse_hours(text, &hours, err);
}

static int check_delay_levels(struct slice text, crk_error *err) {
    struct delay_levels levels;
    return delay_levels_parse(text, &levels, err);
}

int64_t config_broker_id(const struct broker_config *config) {
    struct peers peers;
    crk_error ignored;
    if (config->failover && peers_from_config(config, &peers, &ignored) == CRK_OK)
        return peers.at[peers.self].broker_id;
    return config->broker_role == BROKER_SLAVE ? config->broker_id : 0;
}

uint16_t config_ha_port(const struct broker_config *config) {
    return (uint16_t)(config->ha_listen_port != 0 ? config->ha_listen_port
                                                  : config->listen_port + 1);
}

int64_t config_in_sync_gap(const struct broker_config *config) {
    enum { DEFAULT_GAP = 256 * MIB };
    return config->ha_gap_max != DEFAULT_GAP ? config->ha_gap_max : config->ha_fall_behind_max;
}

static int check_failover(const struct broker_config *config, crk_error *err) {
    struct peers peers;
    if (election_check_available(err) != CRK_OK) return error_wrap(err, "enableDLegerCommitLog");
    if (peers_from_config(config, &peers, err) != CRK_OK) return err->code;
    int port = peers.at[peers.self].address.port;
    if (port == config->listen_port || port == config->listen_port - VIP_PORT_DISTANCE ||
        port == config_ha_port(config))
        return crk_fail(err, CRK_EINVAL,
                        "dLegerPeers: the port of %s, %d, must differ from listenPort, the VIP "
                        "port and the replication port",
                        config->group_self_id, port);
    return CRK_OK;
}

static int check_together(const void *settings, crk_error *err) {
    const struct broker_config *config = settings;
    int64_t ha_port = config_ha_port(config);
    if (!config->failover && config->broker_role == BROKER_SLAVE && config->broker_id <= 0)
        return crk_fail(err, CRK_EINVAL, "brokerId must be above 0 when brokerRole is SLAVE");
    if (ha_port == config->listen_port || ha_port == config->listen_port - VIP_PORT_DISTANCE)
        return crk_fail(
            err, CRK_EINVAL,
            "haListenPort must differ from listenPort and from the VIP port, %d below it",
            VIP_PORT_DISTANCE);
    if (config->in_sync_replicas_min > config->in_sync_replicas)
        return crk_fail(err, CRK_EINVAL, "minInSyncReplicas must not be above inSyncReplicas");
    return config->failover ? check_failover(config, err) : CRK_OK;
}

static char *overrides_path(const void *settings) {
    const struct broker_config *config = settings;
    return mem_printf("%s/config/broker.overrides", config->store_root);
}

#define ROW(...) SETTING_ROW(struct broker_config, __VA_ARGS__)
static const struct setting rows[] = {BROKER_SETTINGS(ROW)};

const struct settings_schema broker_schema = {
    .rows = rows,
    .row_count = ARRAY_SIZE(rows),
    .config_size = sizeof(struct broker_config),
    .foreign = broker_apache_keys,
    .check = check_together,
    .overrides_path = overrides_path,
};
