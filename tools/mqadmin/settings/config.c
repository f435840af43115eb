/* config.c: the commands that show and change the settings of running daemons. */
#include "../masters.h"
#include "../output.h"
#include "admin/clusters.h"
#include "admin/settings.h"

#define CHANGE_FLAGS                                                                               \
    {'k', "key", FLAG_TEXT, "The setting's name.", .required = true}, {                            \
        'v', "value", FLAG_EXACT, "Its new value.", .required = true                               \
    }

typedef int server_action(const struct invocation *in, enum server_kind kind, const char *address,
                          const char *master, crk_error *err);

static int act_on_cluster(const struct invocation *in, server_action *act, bool slaves_too,
                          crk_error *err) {
    struct route cluster;
    if (clusters_fetch_brokers(in->remoting, flag_text(in, 'c'), &cluster, err) != CRK_OK)
        return err->code;
    struct failures failures = {0};
    for (size_t i = 0; i < cluster.broker_count; i++) {
        const struct route_broker *broker = &cluster.brokers[i];
        const char *master = route_broker_master(broker);
        if (master == NULL && !slaves_too)
            failures_note(&failures, crk_fail(err, CRK_ENOTFOUND, "it has no master"), broker->name,
                          err);
        for (size_t m = 0; m < broker->member_count; m++) {
            const struct route_member *member = &broker->members[m];
            if (member->id != BROKER_ID_MASTER && !slaves_too) continue;
            int status =
                act(in, SERVER_BROKER, member->address, master != NULL ? master : "NO_MASTER", err);
            failures_note(&failures, status, member->address, err);
        }
    }
    route_free(&cluster);
    return failures_verdict(&failures, "brokers", err);
}

static int act_on_brokers(const struct invocation *in, server_action *act, bool slaves_too,
                          crk_error *err) {
    if (flag_given(in, 'b')) return act(in, SERVER_BROKER, flag_text(in, 'b'), NULL, err);
    return act_on_cluster(in, act, slaves_too, err);
}

static int act_on_name_servers(const struct invocation *in, server_action *act, crk_error *err) {
    size_t count = remoting_name_server_count(in->remoting);
    if (count == 0) return act(in, SERVER_NAMESRV, NULL, NULL, err); /* It says how to name one. */
    struct failures failures = {0};
    for (size_t i = 0; i < count; i++) {
        const char *address = remoting_name_server(in->remoting, i);
        failures_note(&failures, act(in, SERVER_NAMESRV, address, NULL, err), address, err);
    }
    return failures_verdict(&failures, "NameServers", err);
}

static void print_heading(const char *address, const char *master) {
    if (master == NULL)
        print("============%s============\n", address);
    else if (strcmp(master, address) == 0)
        print("============Master: %s============\n", address);
    else
        print("============My Master: %s=====Slave: %s============\n", master, address);
}

static int show(const struct invocation *in, enum server_kind kind, const char *address,
                const char *master, crk_error *err) {
    struct server_settings settings;
    if (admin_settings_fetch(in->remoting, kind, address, &settings, err) != CRK_OK)
        return err->code;
    print_heading(address, master);
    for (size_t i = 0; i < settings.count; i++)
        print("%-50s=  %s\n", settings.items[i].key, settings.items[i].value);
    if (kind == SERVER_BROKER) print("\n");
    json_begin_object(json_out(), NULL);
    json_add_text(json_out(), "address", address);
    server_settings_write_json(&settings, json_out());
    json_end_object(json_out());
    server_settings_free(&settings);
    return CRK_OK;
}

static int change(const struct invocation *in, enum server_kind kind, const char *address,
                  const char *master, crk_error *err) {
    (void)master;
    int status = admin_setting_update(in->remoting, kind, address, flag_slice(in, 'k'),
                                      slice_trim(flag_slice(in, 'v')), err);
    if (status != CRK_OK) return status;
    if (kind == SERVER_BROKER) print("update broker config success, %s\n", address);
    json_add_text(json_out(), NULL, address);
    return CRK_OK;
}

static int get_broker_config(const struct invocation *in, crk_error *err) {
    json_begin_array(json_out(), "brokers");
    return act_on_brokers(in, show, true, err);
}

static int get_namesrv_config(const struct invocation *in, crk_error *err) {
    json_begin_array(json_out(), "nameServers");
    return act_on_name_servers(in, show, err);
}

static int update_broker_config(const struct invocation *in, crk_error *err) {
    json_begin_array(json_out(), "updated");
    return act_on_brokers(in, change, flag_number(in, 'a') != 0, err);
}

static int update_namesrv_config(const struct invocation *in, crk_error *err) {
    json_begin_array(json_out(), "updated");
    if (act_on_name_servers(in, change, err) != CRK_OK) return err->code;
    print("update name server config success![");
    for (size_t i = 0; i < remoting_name_server_count(in->remoting); i++)
        print("%s%s", i > 0 ? ", " : "", remoting_name_server(in->remoting, i));
    print("]\n%s : %s\n", flag_text(in, 'k'), flag_text(in, 'v'));
    return CRK_OK;
}

static const struct flag get_broker_flags[] = {
    {'b', "brokerAddr", FLAG_TEXT, "One broker, as host:port.", .instead_of = 'c'},
    {'c', "clusterName", FLAG_TEXT, .help = "Every master and slave of this cluster."},
};

static const struct flag update_broker_flags[] = {
    MASTERS_FLAGS,
    {'a', "updateAllBroker", FLAG_TOGGLE, .help = "With -c, the slaves too."},
    CHANGE_FLAGS,
};

static const struct flag update_namesrv_flags[] = {CHANGE_FLAGS};

const struct command get_broker_config_command = {
    "getBrokerConfig", "Shows the settings in force on brokers, without secrets.",
    get_broker_config, COMMAND_FLAGS(get_broker_flags), .example = "-c DefaultCluster"};

const struct command update_broker_config_command = {
    "updateBrokerConfig",
    "Changes a setting of running brokers.",
    update_broker_config,
    COMMAND_FLAGS(update_broker_flags),
    .example = "-b 127.0.0.1:10911 -k brokerPermission -v 4\n-c DefaultCluster -a -k "
               "fileReservedTime -v 168",
    .details =
        "The change takes effect at once and lasts across restarts, until that setting is edited "
        "in the broker's config file. mqbroker --help marks the settings that can be changed."};

const struct command get_namesrv_config_command = {
    "getNamesrvConfig", "Shows the settings in force on each NameServer, without secrets.",
    get_namesrv_config, .example = "-n 127.0.0.1:9876"};

const struct command update_namesrv_config_command = {
    "updateNamesrvConfig",
    "Changes a setting of each running NameServer.",
    update_namesrv_config,
    COMMAND_FLAGS(update_namesrv_flags),
    .example = "-k orderMessageEnable -v true",
    .details = "mqnamesrv --help marks the settings that can be changed."};
