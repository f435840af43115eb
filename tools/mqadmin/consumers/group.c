/* Commands that show a consumer group's config, and delete it. */
#include <stdlib.h>

#include "../masters.h"
#include "../output.h"
#include "admin/clusters.h"
#include "admin/each_broker.h"
#include "admin/groups.h"
#include "admin/plain_json.h"
#include "admin/topics.h"
#include "common/protocol/names.h"
#include "java_text.h"

static const struct flag config_flags[] = {
    {'g', "groupName", FLAG_TEXT, "The consumer group.", .required = true},
};

struct lookup {
    const char *group;
    size_t found;
};

static void show_config(const struct route_broker *broker, const struct json *config) {
    struct buf lines = {0};
    java_add_group_lines(&lines, config);
    print("=============================%s:%s=============================\n%s",
          broker->cluster != NULL ? broker->cluster : "", broker->name, buf_text(&lines));
    buf_free(&lines);
    struct json_writer *w = json_out();
    json_begin_object(w, NULL);
    json_add_text(w, "clusterName", broker->cluster);
    json_add_text(w, "brokerName", broker->name);
    json_add_value(w, "config", config);
    json_end_object(w);
}

static int look_on(struct remoting *r, const struct route_broker *broker, const char *address,
                   void *context, crk_error *err) {
    struct lookup *lookup = context;
    struct document configs;
    int status = admin_group_configs(r, address, &configs, err);
    const struct json *config = json_get(group_configs_table(&configs), lookup->group);
    if (config != NULL) show_config(broker, config);
    lookup->found += config != NULL;
    document_free(&configs);
    return status;
}

static int get_consumer_config(const struct invocation *in, crk_error *err) {
    struct route brokers;
    if (clusters_fetch_brokers(in->remoting, NULL, &brokers, err) != CRK_OK) return err->code;
    struct lookup lookup = {flag_text(in, 'g'), 0};
    json_begin_array(json_out(), "brokers");
    int status = each_broker(in->remoting, &brokers, look_on, &lookup, err);
    json_end_array(json_out());
    route_free(&brokers);
    if (status != CRK_OK || lookup.found > 0) return status;
    return crk_fail(err, CRK_ENOTFOUND, "no broker has group %s", lookup.group);
}

const struct command get_consumer_config_command = {
    "getConsumerConfig", "Show a consumer group's config on each broker.", get_consumer_config,
    COMMAND_FLAGS(config_flags), .example = "-g billing"};

static const struct flag delete_flags[] = {
    MASTERS_FLAGS,
    {'g', "groupName", FLAG_TEXT, "The consumer group.", .required = true},
    {'r', "removeOffset", FLAG_BOOL, "Also forget its offsets.", .initial = "false"},
};

struct deletion {
    const char *group, *cluster;
    bool remove_offsets, may_have_existed;
};

/* A broker reports a deletion's success either way. Asking for the one group would create it. */
static bool may_exist(struct remoting *r, const char *address, const char *group) {
    struct document configs;
    crk_error err;
    bool possible = admin_group_configs(r, address, &configs, &err) != CRK_OK ||
                    json_get(group_configs_table(&configs), group) != NULL;
    document_free(&configs);
    return possible;
}

static int delete_on(struct remoting *r, const char *address, void *context, crk_error *err) {
    struct deletion *d = context;
    d->may_have_existed = d->may_have_existed || may_exist(r, address, d->group);
    if (admin_group_delete(r, address, slice_text(d->group), d->remove_offsets, err) != CRK_OK)
        return err->code;
    print("delete subscription group [%s] from broker [%s] ", d->group, address);
    if (d->cluster != NULL) print("in cluster [%s] ", d->cluster);
    print("success.\n");
    json_add_text(json_out(), NULL, address);
    return CRK_OK;
}

static int delete_topic_on(struct remoting *r, const char *address, void *topic, crk_error *err) {
    return admin_topic_delete(r, address, slice_text(topic), err);
}

static int delete_topic(struct remoting *r, const struct deletion *d, const char *prefix,
                        crk_error *err) {
    char *topic = mem_printf("%s%s", prefix, d->group);
    int status = masters_visit_cluster(r, d->cluster, delete_topic_on, topic, err);
    if (status == CRK_OK)
        status = admin_topic_delete_route(r, slice_text(d->cluster), slice_text(topic), err);
    if (status != CRK_OK) error_wrap(err, "the group is deleted, but not topic %s", topic);
    free(topic);
    return status;
}

static int delete_sub_group(const struct invocation *in, crk_error *err) {
    struct deletion d = {flag_text(in, 'g'), flag_text(in, 'c'), flag_number(in, 'r'), false};
    if (name_check_group(slice_text(d.group), err) != CRK_OK) return err->code;
    json_begin_array(json_out(), "brokers");
    int status = masters_visit(in, delete_on, &d, err);
    json_end_array(json_out());
    if (status == CRK_OK && !d.may_have_existed)
        print_problem("group %s did not exist %s %s", d.group,
                      d.cluster != NULL ? "in cluster" : "on broker",
                      d.cluster != NULL ? d.cluster : flag_text(in, 'b'));
    if (status != CRK_OK || d.cluster == NULL) return status;
    status = delete_topic(in->remoting, &d, RETRY_TOPIC_PREFIX, err);
    return status == CRK_OK ? delete_topic(in->remoting, &d, DLQ_TOPIC_PREFIX, err) : status;
}

const struct command delete_sub_group_command = {
    "deleteSubGroup",
    "Delete a consumer group.",
    delete_sub_group,
    COMMAND_FLAGS(delete_flags),
    .example = "-c DefaultCluster -g billing -r true",
    .details = "With -c, its pending retries and its dead letters are deleted too. exportDlq can "
               "save the dead letters first."};
