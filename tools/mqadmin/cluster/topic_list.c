/* topic_list.c: the command that lists topics. */
#include "../command.h"
#include "../output.h"
#include "admin/topics.h"
#include "common/protocol/names.h"

static int print_consumers(struct remoting *r, const char *topic, crk_error *err) {
    struct route route;
    struct names groups = {0};
    int status = route_fetch(r, slice_text(topic), &route, err);
    if (status == CRK_OK) status = admin_topic_groups(r, slice_text(topic), &route, &groups, err);
    const char *cluster = route.broker_count > 0 ? route.brokers[0].cluster : "";
    for (size_t i = 0; i < MAX(groups.count, 1); i++)
        print("%-20s  %-64s  %-64s\n", cluster, topic, i < groups.count ? groups.items[i] : "");
    struct json_writer *w = json_out();
    json_begin_object(w, NULL);
    json_add_text(w, "topic", topic);
    json_add_text(w, "cluster", cluster);
    names_write_json(&groups, "groups", w);
    json_end_object(w);
    names_free(&groups);
    route_free(&route);
    return status;
}

static int print_topics_with_consumers(struct remoting *r, const struct names *topics,
                                       crk_error *err) {
    print("%-20s  %-48s  %-48s\n", "#Cluster Name", "#Topic", "#Consumer Group");
    json_begin_array(json_out(), "consumers");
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
    if (status == CRK_OK) names_write_json(&topics, "topics", json_out());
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
                                           list_topics, COMMAND_FLAGS(topic_list_flags),
                                           .example = "\n-c"};
