#include "admin/groups.h"

#include "admin/each_broker.h"
#include "common/protocol/names.h"

enum { CONFIGS_TIMEOUT_MS = 10000 };

bool group_is_system(struct slice group) {
    static const char *const names[] = {
        "DEFAULT_CONSUMER",      "DEFAULT_PRODUCER",   "TOOLS_CONSUMER",        "SCHEDULE_CONSUMER",
        "FILTERSRV_CONSUMER",    "__MONITOR_CONSUMER", "SELF_TEST_P_GROUP",     "SELF_TEST_C_GROUP",
        "CLIENT_INNER_PRODUCER", "CID_ONS-HTTP-PROXY", "CID_ONSAPI_PERMISSION", "CID_ONSAPI_OWNER",
        "CID_ONSAPI_PULL",       DLQ_REPLAY_GROUP};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        if (slice_is(group, names[i])) return true;
    return slice_starts_with(group, SLICE("CID_RMQ_SYS_"));
}

int admin_group_configs(struct remoting *r, const char *address, struct document *configs,
                        crk_error *err) {
    struct call call = {.code = REQ_GET_ALL_SUBSCRIPTIONGROUP_CONFIG,
                        .timeout_ms = CONFIGS_TIMEOUT_MS};
    return document_fetch(r, address, &call, configs, err);
}

const struct json *group_configs_table(const struct document *configs) {
    return json_get(configs->root, "subscriptionGroupTable");
}

static int list_on(struct remoting *r, const struct route_broker *broker, const char *address,
                   void *groups, crk_error *err) {
    (void)broker;
    struct document configs;
    int status = admin_group_configs(r, address, &configs, err);
    JSON_FOR_EACH (config, group_configs_table(&configs))
        if (!group_is_system(json_text(config->key))) names_add(groups, json_text(config->key));
    document_free(&configs);
    return status;
}

int admin_group_list(struct remoting *r, const struct route *brokers, struct names *groups,
                     crk_error *err) {
    int status = each_broker(r, brokers, list_on, groups, err);
    names_sort(groups);
    return status;
}

int admin_group_update(struct remoting *r, const char *address, struct slice config,
                       crk_error *err) {
    struct call call = {.code = REQ_UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, .body = config};
    return remoting_ask(r, address, &call, NULL, err);
}

int admin_group_delete(struct remoting *r, const char *address, struct slice group,
                       bool remove_offsets, crk_error *err) {
    struct slice remove = slice_text(remove_offsets ? "true" : "false");
    /* Apache renamed the field in 5.0. */
    struct call_field fields[] = {CALL_TEXT("groupName", group), CALL_TEXT("cleanOffset", remove),
                                  CALL_TEXT("removeOffset", remove)};
    struct call call = {.code = REQ_DELETE_SUBSCRIPTIONGROUP, CALL_FIELDS(fields)};
    return remoting_ask(r, address, &call, NULL, err);
}
