/* routes.c: why a topic has no route, and whether consumers can see all that producers write. */
#include <stdlib.h>

#include "admin/doctor/exam.h"
#include "admin/topics.h"
#include "common/base/nearest.h"
#include "common/protocol/names.h"

static char *advise_creation(struct exam *e, const char *topic) {
    struct names topics = {0};
    struct nearest nearest = {.typed = slice_text(topic)};
    crk_error err; /* Without the list there is just no suggestion. */
    if (admin_topic_list(e->remoting, &topics, &err) == CRK_OK)
        for (size_t i = 0; i < topics.count; i++)
            nearest_offer(&nearest, slice_text(topics.items[i]));
    const char *cluster = e->brokers.broker_count > 0 ? e->brokers.brokers[0].cluster : "CLUSTER";
    bool found = nearest.best.data != NULL;
    char *advice = mem_printf("%s%.*s%sCreate it with: mqadmin updateTopic -c %s -t %s",
                              found ? "Did you mean " : "", SLICE_ARG(nearest.best),
                              found ? "? " : "", cluster, topic);
    names_free(&topics);
    return advice;
}

/* `group` subscribes to it, or is NULL. */
static void report_missing(struct exam *e, const char *topic, const char *group) {
    struct buf text = {0};
    buf_add_text(&text, "No running broker has this topic. ");
    if (group != NULL) buf_printf(&text, "Group %s subscribes to it and gets nothing. ", group);
    buf_add_text(
        &text,
        e->creates_topics
            ? "The first send would create it; until then other clients report \"No route info\"."
            : "No broker has autoCreateTopicEnable, so producers report \"No route info\".");
    exam_problem(e, "no-route", mem_printf("topic %s", topic), mem_strdup(buf_text(&text)),
                 advise_creation(e, topic));
    buf_free(&text);
}

static const char *write_obstacle(const struct route_broker *broker) {
    if (route_broker_master(broker) == NULL) return "has no master";
    return (broker->perm & PERM_WRITE) == 0 ? "does not allow writing to it"
                                            : "has no write queues";
}

static void check_writable(struct exam *e, const char *topic, const struct route *route) {
    size_t count;
    free(route_write_queues(route, &count));
    if (count > 0 || route->broker_count == 0) return;
    const struct route_broker *first = &route->brokers[0];
    exam_problem(
        e, "no-route", mem_printf("topic %s", topic),
        mem_printf("It exists, but none of its queues takes sends, so producers report \"No route "
                   "info\". Broker %s %s.",
                   first->name, write_obstacle(first)),
        mem_printf(
            "Unless a master is down or its brokerPermission forbids sends: mqadmin "
            "updateTopicPerm -c %s -t %s -p 6, or after wipeWritePerm: mqadmin addWritePerm -b %s",
            first->cluster, topic, first->name));
}

static void check_readable(struct exam *e, const char *topic, const struct route_broker *broker) {
    int32_t readable = (broker->perm & PERM_READ) != 0 ? broker->read_queues : 0;
    if ((broker->perm & PERM_WRITE) == 0 || broker->write_queues <= readable) return;
    exam_problem(e, "unread-queues", mem_printf("topic %s on %s", topic, broker->name),
                 mem_printf("Producers write to %d queues, but consumers may read only %d. "
                            "Messages in the others are never delivered.",
                            broker->write_queues, readable),
                 mem_printf("mqadmin updateTopic -c %s -t %s -r %d -w %d -p 6", broker->cluster,
                            topic, broker->write_queues, broker->write_queues));
}

/* Many topics are read-only by design, so that is a problem only in the one that was asked about.
 */
static void check_topic(struct exam *e, const char *topic, bool asked) {
    struct route route = {0};
    crk_error err;
    int status = route_fetch(e->remoting, slice_text(topic), &route, &err);
    e->diagnosis->topics++;
    if (status == RESULT_TOPIC_NOT_EXIST && asked) report_missing(e, topic, NULL);
    if (status != RESULT_TOPIC_NOT_EXIST && status != CRK_OK)
        exam_unchecked(e, mem_strdup("topics"), "a route", &err);
    if (asked) check_writable(e, topic, &route);
    for (size_t i = 0; i < route.broker_count; i++) check_readable(e, topic, &route.brokers[i]);
    route_free(&route);
}

void exam_subscribed_topic(struct exam *e, const char *group, const char *topic) {
    if (e->options->topic != NULL ||
        slice_starts_with(slice_text(topic), SLICE(RETRY_TOPIC_PREFIX)))
        return;
    struct route route = {0};
    crk_error err;
    if (route_fetch(e->remoting, slice_text(topic), &route, &err) == RESULT_TOPIC_NOT_EXIST)
        report_missing(e, topic, group);
    for (size_t i = 0; i < route.broker_count; i++) check_readable(e, topic, &route.brokers[i]);
    route_free(&route);
}

void exam_topics(struct exam *e) {
    if (e->options->topic != NULL) check_topic(e, e->options->topic, true);
    if (e->options->topic != NULL || e->options->group != NULL) return;
    struct names topics = {0};
    crk_error err;
    if (admin_topic_list(e->remoting, &topics, &err) != CRK_OK)
        exam_unchecked(e, mem_strdup("topics"), "their routes", &err);
    /* Apache 4 makes dead-letter topics unreadable. */
    for (size_t i = 0; i < topics.count; i++)
        if (!slice_starts_with(slice_text(topics.items[i]), SLICE(DLQ_TOPIC_PREFIX)))
            check_topic(e, topics.items[i], false);
    names_free(&topics);
}
