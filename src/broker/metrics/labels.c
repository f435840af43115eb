/* labels.c: how Apache labels topics and groups. */
#include "broker/config.h"
#include "broker/metrics/scrape.h"
#include "broker/topics/topics.h"

#define SYSTEM_GROUP_PREFIX "CID_RMQ_SYS_"

bool is_system_topic(const struct monitored *broker, struct slice topic) {
    struct topic_config config;
    return slice_starts_with(topic, SLICE("rmq_sys_")) || slice_is(topic, "RMQ_SYS_TRACE_TOPIC") ||
           (topics_find(broker->topics, topic, &config) &&
            config.generation == TOPIC_GENERATION_BUILT_IN);
}

bool is_system_group(struct slice group) {
    group.size = MIN(group.size, strlen(SYSTEM_GROUP_PREFIX));
    return slice_is_nocase(group, SYSTEM_GROUP_PREFIX);
}

/* Turns %RETRY%group_topic or %RETRY%group+topic, which hold POP's retries, into the topic. */
static bool strip_pop_retry(struct slice *topic, struct slice group) {
    if (!slice_starts_with(*topic, SLICE(RETRY_TOPIC_PREFIX))) return false;
    struct slice rest = slice_skip(*topic, strlen(RETRY_TOPIC_PREFIX));
    if (rest.size <= group.size + 1 || !slice_starts_with(rest, group) ||
        (rest.data[group.size] != '_' && rest.data[group.size] != '+'))
        return false;
    *topic = slice_skip(rest, group.size + 1);
    return true;
}

void label_consumption(const struct monitored *broker, struct buf *labels, struct slice topic,
                       struct slice group) {
    label_add(labels, "consumer_group", group);
    label_add_flag(labels, "is_retry", strip_pop_retry(&topic, group));
    label_add_flag(labels, "is_system", is_system_group(group) || is_system_topic(broker, topic));
    label_add(labels, "topic", topic);
}
