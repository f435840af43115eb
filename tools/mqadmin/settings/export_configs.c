/* export_configs.c: writes a cluster's size and its masters' main settings to configs.json. */
#include <stdlib.h>

#include "../command.h"
#include "../output.h"
#include "admin/clusters.h"
#include "admin/settings.h"
#include "common/base/file.h"

static const char *const exported_keys[] = {
    "autoCreateSubscriptionGroup",
    "autoCreateTopicEnable",
    "brokerClusterName",
    "brokerId",
    "brokerName",
    "brokerRole",
    "fileReservedTime",
    "filterServerNums",
    "flushDiskType",
    "maxMessageSize",
    "messageDelayLevel",
    "msgTraceTopicName",
    "slaveReadEnable",
    "traceOn",
    "traceTopicEnable",
    "useTLS",
};

static int write_master(struct remoting *r, const struct route_broker *broker,
                        struct json_writer *w, crk_error *err) {
    const char *master = route_broker_master(broker);
    if (master == NULL)
        return crk_fail(err, CRK_ENOTFOUND, "broker %s has no master", broker->name);
    struct server_settings settings;
    if (admin_settings_fetch(r, SERVER_BROKER, master, &settings, err) != CRK_OK)
        return error_wrap(err, "broker %s", broker->name);
    json_begin_object(w, broker->name);
    for (size_t i = 0; i < ARRAY_SIZE(exported_keys); i++) {
        struct slice value = server_setting_text(&settings, exported_keys[i]);
        if (value.data != NULL) json_add(w, exported_keys[i], value);
    }
    json_end_object(w);
    server_settings_free(&settings);
    return CRK_OK;
}

static int write_document(struct remoting *r, const struct route *cluster, struct buf *out,
                          crk_error *err) {
    struct json_writer w = {.out = out};
    size_t slaves = 0;
    json_begin_object(&w, NULL);
    json_begin_object(&w, "brokerConfigs");
    for (size_t i = 0; i < cluster->broker_count; i++) {
        if (write_master(r, &cluster->brokers[i], &w, err) != CRK_OK) return err->code;
        slaves += cluster->brokers[i].member_count - 1;
    }
    json_end_object(&w);
    json_begin_object(&w, "clusterScale");
    json_add_int(&w, "namesrvSize", (int64_t)remoting_name_server_count(r));
    json_add_int(&w, "masterBrokerSize", (int64_t)cluster->broker_count);
    json_add_int(&w, "slaveBrokerSize", (int64_t)slaves);
    json_end_object(&w);
    json_end_object(&w);
    buf_add_text(out, "\n");
    return CRK_OK;
}

static int export_configs(const struct invocation *in, crk_error *err) {
    struct route cluster;
    if (clusters_fetch_brokers(in->remoting, flag_text(in, 'c'), &cluster, err) != CRK_OK)
        return err->code;
    struct buf text = {0};
    char *path = mem_printf("%s/configs.json", flag_text(in, 'f'));
    int status = write_document(in->remoting, &cluster, &text, err);
    if (status == CRK_OK) status = file_make_directories(flag_text(in, 'f'), err);
    if (status == CRK_OK) status = file_replace(path, buf_slice(&text), NULL, err);
    if (status == CRK_OK) {
        print("export %s success\n", path);
        json_add_text(json_out(), "path", path);
    }
    free(path);
    buf_free(&text);
    route_free(&cluster);
    return status;
}

static const struct flag flags[] = {
    {'c', "clusterName", FLAG_TEXT, "The cluster.", .required = true},
    {'f', "filePath", FLAG_TEXT, "The directory for configs.json.",
     .initial = "/tmp/rocketmq/export"},
};

const struct command export_configs_command = {
    "exportConfigs", "Writes a cluster's size and its masters' main settings to a file.",
    export_configs, COMMAND_FLAGS(flags), .example = "-c DefaultCluster -f backup"};
