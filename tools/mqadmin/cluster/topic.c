/* topic.c: the commands that create, change and delete topics. */
#include "../masters.h"
#include "../output.h"
#include "admin/clusters.h"
#include "admin/topics.h"
#include "common/protocol/names.h"

enum { QUEUES_MAX = 65536, PERM_MAX = 15 };

static const char *bool_name(bool value) {
    return value ? "true" : "false";
}

static void print_spec(const struct topic_spec *spec) {
    print("TopicConfig [topicName=%.*s, readQueueNums=%d, writeQueueNums=%d, perm=%c%c%c, "
          "topicFilterType=SINGLE_TAG, topicSysFlag=%d, order=%s, attributes={%.*s}]\n",
          SLICE_ARG(spec->name), spec->read_queues, spec->write_queues,
          spec->perm & PERM_READ ? 'R' : '-', spec->perm & PERM_WRITE ? 'W' : '-',
          spec->perm & PERM_INHERIT ? 'X' : '-', topic_spec_sys_flag(spec), bool_name(spec->order),
          SLICE_ARG(spec->attributes));
}

static int update_at(struct remoting *r, const char *address, const struct topic_spec *spec,
                     crk_error *err) {
    if (address == NULL) return crk_fail(err, CRK_ENOTFOUND, "it has no master");
    int status = admin_topic_update(r, address, spec, err);
    if (status != CRK_OK) return status;
    print("create topic to %s success.\n", address);
    json_add_text(json_out(), NULL, address);
    return CRK_OK;
}

static int set_order(struct remoting *r, const struct topic_spec *spec,
                     const struct route_broker *brokers, size_t count, bool whole_cluster,
                     crk_error *err) {
    struct buf conf = {0};
    int status = admin_topic_set_order(r, spec, brokers, count, !whole_cluster, &conf, err);
    if (status == CRK_OK)
        print("set %s orderConf. isOrder=true, orderConf=[%s]\n",
              whole_cluster ? "cluster" : "broker", buf_text(&conf));
    buf_free(&conf);
    return status;
}

static int update_on_broker(struct remoting *r, const char *address, const struct topic_spec *spec,
                            crk_error *err) {
    if (!spec->order) return update_at(r, address, spec, err);
    struct route brokers;
    int status = clusters_fetch_brokers(r, NULL, &brokers, err);
    if (status != CRK_OK) return status;
    const struct route_broker *broker = clusters_broker_at(&brokers, address);
    if (broker == NULL)
        status = crk_fail(err, CRK_ENOTFOUND,
                          "an ordered topic needs the broker's name, but none is registered at %s",
                          address);
    if (status == CRK_OK) status = update_at(r, address, spec, err);
    if (status == CRK_OK) status = set_order(r, spec, broker, 1, false, err);
    route_free(&brokers);
    return status;
}

static int update_on_cluster(struct remoting *r, const char *cluster, const struct topic_spec *spec,
                             crk_error *err) {
    struct route brokers;
    int status = clusters_fetch_brokers(r, cluster, &brokers, err);
    if (status != CRK_OK) return status;
    struct failures failures = {0};
    for (size_t i = 0; i < brokers.broker_count; i++) {
        const struct route_broker *broker = &brokers.brokers[i];
        status = update_at(r, route_broker_master(broker), spec, err);
        failures_note(&failures, status, broker->name, err);
    }
    status = failures_verdict(&failures, "brokers", err);
    if (status == CRK_OK && spec->order)
        status = set_order(r, spec, brokers.brokers, brokers.broker_count, true, err);
    route_free(&brokers);
    return status;
}

static int update_topic(const struct invocation *in, crk_error *err) {
    struct topic_spec spec = {.name = flag_slice(in, 't'),
                              .read_queues = (int32_t)flag_number(in, 'r'),
                              .write_queues = (int32_t)flag_number(in, 'w'),
                              .perm = (int32_t)flag_number(in, 'p'),
                              .order = flag_number(in, 'o'),
                              .unit = flag_number(in, 'u'),
                              .has_unit_sub = flag_number(in, 's'),
                              .attributes = flag_slice(in, 'a')};
    topic_spec_write_json(&spec, json_out());
    json_begin_array(json_out(), "updated");
    int status = flag_given(in, 'b')
                     ? update_on_broker(in->remoting, flag_text(in, 'b'), &spec, err)
                     : update_on_cluster(in->remoting, flag_text(in, 'c'), &spec, err);
    if (status == CRK_OK) print_spec(&spec);
    return status;
}

static const struct flag update_topic_flags[] = {
    {'t', "topic", FLAG_TEXT, "The topic.", .required = true},
    MASTERS_FLAGS,
    {'r', "readQueueNums", FLAG_INT, "Queues to consume, on each broker.", "8", .max = QUEUES_MAX},
    {'w', "writeQueueNums", FLAG_INT, "Queues to send to, on each broker.", "8", .max = QUEUES_MAX},
    {'p', "perm", FLAG_INT, "2 allows sending, 4 consuming and 6 both.", "6", .max = PERM_MAX},
    {'o', "order", FLAG_BOOL, "Keeps keys on their queues while a broker is down.",
     .initial = "false"},
    {'u', "unit", FLAG_BOOL, "Marks a unit topic.", .initial = "false"},
    {'s', "hasUnitSub", FLAG_BOOL, "Marks a topic with unit subscribers.", .initial = "false"},
    {'a', "attributes", FLAG_TEXT, .help = "Attributes to set and remove: +a=b,+c=d,-e."},
};

const struct command update_topic_command = {
    "updateTopic",
    "Creates a topic, or replaces its settings.",
    update_topic,
    COMMAND_FLAGS(update_topic_flags),
    .details = "A flag that is left out goes back to its default. If one broker fails, the others "
               "are still updated, and the command can be repeated.",
    .example = "-c DefaultCluster -t orders\n-b 127.0.0.1:10911 -t payments -r 16 -w 16 -a "
               "+message.type=FIFO"};

struct perm_change {
    const char *topic;
    int32_t perm;
    bool found, shows_spec;
};

/* Brokers may differ in their numbers of queues, so each keeps the rest of its own config. */
static int change_perm_at(struct remoting *r, const char *address, void *context, crk_error *err) {
    struct perm_change *change = context;
    struct topic_spec spec;
    int status = admin_topic_config(r, address, change->topic, &spec, err);
    if (status != CRK_OK) return status == RESULT_TOPIC_NOT_EXIST ? CRK_OK : status;
    change->found = true;
    int32_t before = spec.perm;
    spec.perm = change->perm;
    if (admin_topic_update(r, address, &spec, err) != CRK_OK) return err->code;
    print("update topic perm from %d to %d in %s success.\n", before, spec.perm, address);
    if (change->shows_spec) print_spec(&spec);
    json_add_text(json_out(), NULL, address);
    return CRK_OK;
}

static int update_topic_perm(const struct invocation *in, crk_error *err) {
    struct perm_change change = {.topic = flag_text(in, 't'),
                                 .perm = (int32_t)flag_number(in, 'p'),
                                 .shows_spec = flag_given(in, 'b')};
    json_add_text(json_out(), "topic", change.topic);
    json_add_int(json_out(), "perm", change.perm);
    json_begin_array(json_out(), "updated");
    int status = masters_visit(in, change_perm_at, &change, err);
    if (status != CRK_OK || change.found) return status;
    return crk_fail(err, CRK_ENOTFOUND, "there is no topic %s", change.topic);
}

static const struct flag perm_flags[] = {
    {'t', "topic", FLAG_TEXT, "The topic.", .required = true},
    {'p', "perm", FLAG_INT, "2 allows sending, 4 consuming and 6 both.", .required = true,
     .max = PERM_MAX},
    MASTERS_FLAGS,
};

const struct command update_topic_perm_command = {
    "updateTopicPerm", "Allows or forbids sending to a topic, and consuming it.", update_topic_perm,
    COMMAND_FLAGS(perm_flags), .example = "-c DefaultCluster -t orders -p 4"};

struct deletion {
    const char *topic;
    bool may_have_existed;
};

/* A broker reports success either way, so it is asked first. Only a clear "no" counts. */
static int delete_at(struct remoting *r, const char *address, void *context, crk_error *err) {
    struct deletion *d = context;
    struct topic_spec spec;
    if (!d->may_have_existed)
        d->may_have_existed =
            admin_topic_config(r, address, d->topic, &spec, err) != RESULT_TOPIC_NOT_EXIST;
    int status = admin_topic_delete(r, address, slice_text(d->topic), err);
    if (status == CRK_OK) json_add_text(json_out(), NULL, address);
    return status;
}

static int delete_topic(const struct invocation *in, crk_error *err) {
    struct slice topic = flag_slice(in, 't');
    const char *cluster = flag_text(in, 'c');
    json_add(json_out(), "topic", topic);
    json_begin_array(json_out(), "deleted");
    struct deletion d = {.topic = flag_text(in, 't')};
    int status = masters_visit_cluster(in->remoting, cluster, delete_at, &d, err);
    if (status != CRK_OK) return status;
    if (!d.may_have_existed)
        print_problem("topic %s did not exist in cluster %s", d.topic, cluster);
    print("delete topic [%.*s] from cluster [%s] success.\n", SLICE_ARG(topic), cluster);
    status = admin_topic_delete_route(in->remoting, slice_text(cluster), topic, err);
    if (status == CRK_OK) print("delete topic [%.*s] from NameServer success.\n", SLICE_ARG(topic));
    return status;
}

static const struct flag delete_flags[] = {
    {'t', "topic", FLAG_TEXT, "The topic.", .required = true},
    {'c', "clusterName", FLAG_TEXT, "The cluster to delete it from.", .required = true},
};

const struct command delete_topic_command = {
    "deleteTopic",
    "Deletes a topic, its queues and its route.",
    delete_topic,
    COMMAND_FLAGS(delete_flags),
    .details = "Its messages can no longer be consumed. After a failure, repeat the command.",
    .example = "-c DefaultCluster -t orders"};
