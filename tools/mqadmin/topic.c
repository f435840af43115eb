/* topic.c: the commands about topics. */
#include "admin/clusters.h"
#include "admin/topics.h"
#include "command.h"
#include "common/protocol/names.h"
#include "output.h"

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
    if (status == CRK_OK) print("create topic to %s success.\n", address);
    return status;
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
    int status = flag_given(in, 'b')
                     ? update_on_broker(in->remoting, flag_text(in, 'b'), &spec, err)
                     : update_on_cluster(in->remoting, flag_text(in, 'c'), &spec, err);
    if (status == CRK_OK) print_spec(&spec);
    return status;
}

static const struct flag update_topic_flags[] = {
    {'t', "topic", FLAG_TEXT, "The topic.", .required = true},
    {'b', "brokerAddr", FLAG_TEXT, "One broker, as host:port.", .instead_of = 'c'},
    {'c', "clusterName", FLAG_TEXT, .help = "Every master of this cluster."},
    {'r', "readQueueNums", FLAG_INT, "Queues to consume, on each broker.", "8", .max = QUEUES_MAX},
    {'w', "writeQueueNums", FLAG_INT, "Queues to send to, on each broker.", "8", .max = QUEUES_MAX},
    {'p', "perm", FLAG_INT, "2 allows sending, 4 consuming and 6 both.", "6", .max = PERM_MAX},
    {'o', "order", FLAG_BOOL, "Keeps keys on their queues while a broker is down.",
     .initial = "false"},
    {'u', "unit", FLAG_BOOL, "Marks a unit topic.", .initial = "false"},
    {'s', "hasUnitSub", FLAG_BOOL, "Marks a topic with unit subscribers.", .initial = "false"},
    {'a', "attributes", FLAG_TEXT, .help = "Attributes to set and remove: +a=b,+c=d,-e."},
};

const struct command update_topic_command = {"updateTopic",
                                             "Creates a topic, or replaces its settings.",
                                             update_topic, COMMAND_FLAGS(update_topic_flags)};

static int print_consumers(struct remoting *r, const char *topic, crk_error *err) {
    struct route route;
    struct names groups = {0};
    int status = route_fetch(r, slice_text(topic), &route, err);
    if (status == CRK_OK) status = admin_topic_groups(r, slice_text(topic), &route, &groups, err);
    const char *cluster = route.broker_count > 0 ? route.brokers[0].cluster : "";
    for (size_t i = 0; i < MAX(groups.count, 1); i++)
        print("%-20s  %-64s  %-64s\n", cluster, topic, i < groups.count ? groups.items[i] : "");
    names_free(&groups);
    route_free(&route);
    return status;
}

static int print_topics_with_consumers(struct remoting *r, const struct names *topics,
                                       crk_error *err) {
    print("%-20s  %-64s  %-64s\n", "#Cluster Name", "#Topic", "#Consumer Group");
    struct failures failures = {0};
    for (size_t i = 0; i < topics->count; i++) {
        const char *topic = topics->items[i];
        if (slice_starts_with(slice_text(topic), SLICE(RETRY_TOPIC_PREFIX)) ||
            slice_starts_with(slice_text(topic), SLICE(DLQ_TOPIC_PREFIX)))
            continue;
        failures_note(&failures, print_consumers(r, topic, err), topic, err);
    }
    return failures_verdict(&failures, "topics", err);
}

static int list_topics(const struct invocation *in, crk_error *err) {
    struct names topics = {0};
    int status = admin_topic_list(in->remoting, &topics, err);
    if (status == CRK_OK && flag_given(in, 'c'))
        status = print_topics_with_consumers(in->remoting, &topics, err);
    else
        for (size_t i = 0; i < topics.count; i++) print("%s\n", topics.items[i]);
    names_free(&topics);
    return status;
}

static const struct flag topic_list_flags[] = {
    {'c', "clusterModel", FLAG_SWITCH, .help = "Adds each topic's cluster and consumer groups."},
};

const struct command topic_list_command = {"topicList", "Lists the topics that have a route.",
                                           list_topics, COMMAND_FLAGS(topic_list_flags)};
