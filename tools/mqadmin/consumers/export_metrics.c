/* The command that saves a summary of a cluster's load, in the shape of Apache's metrics.json. */
#include <stdlib.h>

#include "admin/clusters.h"
#include "admin/connections.h"
#include "admin/each_broker.h"
#include "admin/groups.h"
#include "admin/rates.h"
#include "admin/settings.h"
#include "admin/versions.h"
#include "common/base/table.h"
#include "common/protocol/names.h"
#include "export.h"

static const struct flag flags[] = {
    {'c', "clusterName", FLAG_TEXT, "The cluster.", .required = true},
    EXPORT_FOLDER_FLAG,
};

enum flow { NORMAL_IN, NORMAL_OUT, TRANS_IN, SCHEDULE_IN, FLOW_COUNT };

static const struct {
    const char *tps, *total_tps, *day;
} flow_keys[FLOW_COUNT] = {{"normalInTps", "totalNormalInTps", "normalOneDayInNum"},
                           {"normalOutTps", "totalNormalOutTps", "normalOneDayOutNum"},
                           {"transInTps", "totalTransInTps", "transOneDayInNum"},
                           {"scheduleInTps", "totalScheduleInTps", "scheduleOneDayInNum"}};

struct report {
    struct json_writer w;
    struct message_rate totals[FLOW_COUNT];
};

struct facts {
    struct document status;
    struct metadata metadata;
    struct message_rate flows[FLOW_COUNT];
    struct server_settings settings;
    struct table clients; /* A set, of such as "JAVA%V5_5_0". */
    int64_t topic_count, group_count;
};

static int64_t count_at(const struct document *status, const char *key) {
    int64_t count;
    return slice_to_i64(status_text(status, key), &count) ? MAX(count, 0) : 0;
}

static int fetch_flows(struct remoting *r, const struct route_broker *broker, struct facts *f,
                       crk_error *err) {
    const struct document *s = &f->status;
    bool renamed = status_text(s, "getTransferredTps").data != NULL; /* 4.9 misspells it. */
    f->flows[NORMAL_IN] = (struct message_rate){status_number(s, "putTps"),
                                                count_at(s, "msgPutTotalTodayMorning") -
                                                    count_at(s, "msgPutTotalYesterdayMorning")};
    f->flows[NORMAL_OUT] = (struct message_rate){
        status_number(s, renamed ? "getTransferredTps" : "getTransferedTps"),
        count_at(s, "msgGetTotalTodayMorning") - count_at(s, "msgGetTotalYesterdayMorning")};
    struct route_broker copy = *broker;
    struct route only = {.brokers = &copy, .broker_count = 1};
    if (admin_rate_fetch(r, &only, SLICE("RMQ_SYS_TRANS_HALF_TOPIC"), SLICE_NONE,
                         &f->flows[TRANS_IN], err) != CRK_OK)
        return err->code;
    return admin_rate_fetch(r, &only, SLICE(SCHEDULE_TOPIC), SLICE_NONE, &f->flows[SCHEDULE_IN],
                            err);
}

static int add_clients(struct remoting *r, const char *address, struct slice group,
                       struct table *clients, crk_error *err) {
    struct group_connections connections;
    int status = admin_consumers_at(r, address, group, &connections, err);
    for (size_t i = 0; i < connections.count; i++) {
        struct version_name version = version_name(connections.clients[i].version);
        char *kind = mem_printf("%s%%%s", connections.clients[i].language, version.text);
        table_put(clients, slice_text(kind), clients);
        free(kind);
    }
    group_connections_free(&connections);
    return status == RESULT_CONSUMER_NOT_ONLINE ? CRK_OK : status;
}

static int fetch_facts(struct remoting *r, const struct route_broker *broker, const char *address,
                       struct facts *f, crk_error *err) {
    int status = clusters_fetch_status(r, address, &f->status, err);
    if (status == CRK_OK) status = fetch_flows(r, broker, f, err);
    if (status == CRK_OK)
        status = admin_settings_fetch(r, SERVER_BROKER, address, &f->settings, err);
    if (status == CRK_OK) status = metadata_fetch(r, address, &f->metadata, err);
    JSON_FOR_EACH (topic, metadata_topics(&f->metadata))
        f->topic_count += metadata_is_user_topic(&f->metadata, json_text(topic->key), false);
    JSON_FOR_EACH (group, group_configs_table(&f->metadata.groups)) {
        if (status != CRK_OK || group_is_system(json_text(group->key))) continue;
        f->group_count++;
        status = add_clients(r, address, json_text(group->key), &f->clients, err);
    }
    return status;
}

static void write_figure(struct json_writer *w, const char *key, const struct facts *f,
                         const char *figure) {
    struct slice text = status_text(&f->status, figure);
    if (text.data != NULL) json_add(w, key, text);
}

static void write_flows(struct json_writer *w, const struct message_rate *flows, bool totals) {
    json_begin_object(w, totals ? "totalTps" : "tps");
    for (size_t i = 0; i < FLOW_COUNT; i++)
        json_add_real(w, totals ? flow_keys[i].total_tps : flow_keys[i].tps, flows[i].tps);
    json_end_object(w);
    json_begin_object(w, totals ? "totalOneDayNum" : "oneDayNum");
    for (size_t i = 0; i < FLOW_COUNT; i++) json_add_int(w, flow_keys[i].day, flows[i].in_day);
    json_end_object(w);
}

static void write_quota(struct json_writer *w, const struct facts *f) {
    json_begin_object(w, "runtimeQuota");
    json_begin_object(w, "diskRatio");
    write_figure(w, "commitLogDiskRatio", f, "commitLogDiskRatio");
    write_figure(w, "consumeQueueDiskRatio", f, "consumeQueueDiskRatio");
    json_end_object(w);
    write_flows(w, f->flows, false);
    write_figure(w, "messageAverageSize", f, "putMessageAverageSize");
    json_add_int(w, "topicSize", f->topic_count);
    json_add_int(w, "groupSize", f->group_count);
    json_end_object(w);
}

static void write_facts(struct json_writer *w, const char *broker_name, const struct facts *f) {
    json_key(w, slice_text(broker_name));
    json_begin_object(w, NULL);
    json_begin_object(w, "runtimeEnv");
    /* Apache reports no count of cores, but this setting defaults to it. */
    struct slice cores = server_setting_text(&f->settings, "clientCallbackExecutorThreads");
    if (cores.data != NULL) json_add(w, "cpuNum", cores);
    write_figure(w, "totalMemKBytes", f, "totalMemKBytes");
    json_end_object(w);
    write_quota(w, f);
    json_begin_object(w, "runtimeVersion");
    write_figure(w, "rocketmqVersion", f, "brokerVersionDesc");
    json_begin_array(w, "clientInfo");
    TABLE_FOR_EACH (client, &f->clients) json_add(w, NULL, client->key);
    json_end_array(w);
    json_end_object(w);
    json_end_object(w);
}

static int report_on(struct remoting *r, const struct route_broker *broker, const char *address,
                     void *context, crk_error *err) {
    struct report *report = context;
    struct facts f = {0};
    int status = fetch_facts(r, broker, address, &f, err);
    write_facts(&report->w, broker->name, &f);
    for (size_t i = 0; i < FLOW_COUNT; i++) {
        struct message_rate *total = &report->totals[i];
        total->tps += f.flows[i].tps;
        total->in_day += MIN(MAX(f.flows[i].in_day, 0), INT64_MAX - total->in_day);
    }
    document_free(&f.status);
    metadata_free(&f.metadata);
    table_free(&f.clients, NULL);
    server_settings_free(&f.settings);
    return status;
}

static int export_metrics(const struct invocation *in, crk_error *err) {
    struct route brokers;
    if (clusters_fetch_brokers(in->remoting, flag_text(in, 'c'), &brokers, err) != CRK_OK)
        return err->code;
    struct buf json = {0};
    struct report report = {.w.out = &json};
    json_begin_object(&report.w, NULL);
    json_begin_object(&report.w, "evaluateReport");
    int status = each_broker(in->remoting, &brokers, report_on, &report, err);
    json_end_object(&report.w);
    json_begin_object(&report.w, "totalData");
    write_flows(&report.w, report.totals, true);
    json_end_object(&report.w);
    json_end_object(&report.w);
    if (status == CRK_OK) status = export_save(in, "metrics.json", &json, err);
    buf_free(&json);
    route_free(&brokers);
    return status;
}

const struct command export_metrics_command = {
    "exportMetrics", "Save a summary of each broker's load and clients in metrics.json.",
    export_metrics, COMMAND_FLAGS(flags), .example = "-c DefaultCluster -f report"};
