#include "broker/topics/system_topics.h"

#include <stdlib.h>

#include "broker/config.h"
#include "broker/delay/levels.h"
#include "broker/relay/relay.h"
#include "broker/topics/topic_json.h"

#define RESERVED_PREFIX "rmq_sys_"

enum { READ_WRITE = PERM_READ | PERM_WRITE };
enum { BENCHMARK_QUEUES = 1024, REVIVE_QUEUES = 8 };
enum { NOT_BUILT_IN = 0 }; /* In place of a number of queues. */
enum writers { CLIENTS, BROKER_ONLY };

struct row {
    const char *prefix, *suffix; /* The name, in two parts. */
    int64_t queues;
    int32_t perm;
    enum writers writers;
};

static void add(struct table *table, const struct row *row) {
    char *name = mem_printf("%s%s", row->prefix, row->suffix);
    struct system_topic *topic = mem_alloc(sizeof *topic);
    topic->built_in = row->queues != NOT_BUILT_IN;
    topic->config.read_queues = topic->config.write_queues = (int32_t)row->queues;
    topic->config.perm = row->perm;
    topic->config.internal = row->writers == BROKER_ONLY;
    topic->config.generation = TOPIC_GENERATION_BUILT_IN;
    /* A broker can be named after its host. Tools look that name up, but it can hold no queue. */
    crk_error err;
    if (name_check_topic(slice_text(name), &err) != CRK_OK) {
        topic->config.perm &= ~READ_WRITE;
        topic->config.internal = true;
    }
    free(table_put(table, slice_text(name), topic));
    free(name);
}

static int32_t template_perm(bool usable) {
    return PERM_INHERIT | (usable ? READ_WRITE : 0);
}

void system_topics_build(struct table *table, const struct broker_config *config) {
    const char *cluster = config->cluster_name, *broker = config->broker_name;
    int64_t template_queues = config->auto_create_topic ? config->default_topic_queues : 0;
    /* Where names coincide, the later row wins. */
    const struct row rows[] = {
        {"RMQ_SYS_TRACE_TOPIC", "", NOT_BUILT_IN, 0, CLIENTS},
        {config->trace_topic_enable ? config->trace_topic_name : "RMQ_SYS_TRACE_TOPIC", "",
         config->trace_topic_enable ? 1 : NOT_BUILT_IN, READ_WRITE, CLIENTS},
        {cluster, "", TOPIC_QUEUES_DEFAULT, template_perm(config->cluster_topic_enable), CLIENTS},
        {broker, "", 1, template_perm(config->broker_topic_enable), CLIENTS},
        {cluster, "_REPLY_TOPIC", 1, READ_WRITE, CLIENTS},
        {AUTO_CREATE_TOPIC, "", template_queues, template_perm(true), CLIENTS},
        {"BenchmarkTest", "", BENCHMARK_QUEUES, READ_WRITE, CLIENTS},
        {"SELF_TEST_TOPIC", "", 1, READ_WRITE, BROKER_ONLY},
        {"OFFSET_MOVED_EVENT", "", 1, READ_WRITE, BROKER_ONLY},
        {SCHEDULE_TOPIC, "", delay_levels_of(config->delay_levels).count, READ_WRITE, BROKER_ONLY},
        {"RMQ_SYS_TRANS_HALF_TOPIC", "", 1, READ_WRITE, BROKER_ONLY},
        {"RMQ_SYS_TRANS_OP_HALF_TOPIC", "", 1, READ_WRITE, BROKER_ONLY},
        {"TRANS_CHECK_MAX_TIME_TOPIC", "", 1, READ_WRITE, BROKER_ONLY},
        {SET_ASIDE_TOPIC, "", 1, PERM_READ, BROKER_ONLY},
        {"CHECKPOINT_TOPIC", "", NOT_BUILT_IN, 0, CLIENTS},
        {RESERVED_PREFIX "wheel_timer", "", 1, READ_WRITE, BROKER_ONLY},
        {RESERVED_PREFIX "REVIVE_LOG_", cluster, REVIVE_QUEUES, READ_WRITE, BROKER_ONLY},
        {RESERVED_PREFIX "SYNC_BROKER_MEMBER_", broker, 1, PERM_INHERIT, BROKER_ONLY},
    };
    for (size_t i = 0; i < ARRAY_SIZE(rows); i++) add(table, &rows[i]);
}

bool system_topics_reserve(const struct table *table, struct slice name) {
    return slice_starts_with(name, SLICE(RESERVED_PREFIX)) || table_get(table, name) != NULL;
}
