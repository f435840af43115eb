/* What a store of Apache's can hold that we would pass over, and so lose. */
#include <fnmatch.h>
#include <stdlib.h>

#include "store/apache/apache.h"
#include "store/apache/files.h"

#define DRAIN_TOPICS "consume and delete those topics under Apache RocketMQ first"
#define DRAIN_BROKER "drain this broker under Apache RocketMQ, and give Crocket a new store"
#define ROCKSDB_QUEUES                                                                             \
    "queues in RocksDB", "run Apache RocketMQ with storeType=default until its queue files are "   \
                         "complete, then move that database away"
#define ROCKSDB_METADATA                                                                           \
    "metadata in RocksDB", "export it with Apache's mqadmin rocksDBConfigToJson, then move that "  \
                           "database away"
#define ROCKSDB_ACCESS                                                                             \
    "users or access rules in RocksDB", "Crocket cannot read them; to go without, move that "      \
                                        "database away"
#define ROCKSDB_STORE                                                                              \
    "timers, transactions or a key index in RocksDB",                                              \
        "let the timers and transactions finish under Apache RocketMQ, then move rocksdbstore "    \
        "away"

/* A directory, or a file that is not empty, which gives a feature away. */
static const struct trace {
    const char *directory, *pattern, *feature, *advice;
} traces[] = {
    {".", "dledger-*", "a DLedger log", DRAIN_BROKER},
    {"consumequeue", "CURRENT", ROCKSDB_QUEUES},
    {"consumequeue_rocksdb", "CURRENT", ROCKSDB_QUEUES},
    {"config/topics", "CURRENT", ROCKSDB_METADATA},
    {"config/subscriptionGroups", "CURRENT", ROCKSDB_METADATA},
    {"config/consumerOffsets", "CURRENT", ROCKSDB_METADATA},
    {"config/metadata", "CURRENT", ROCKSDB_METADATA},
    {"config/rdb", "CURRENT", ROCKSDB_METADATA},
    {"config/users", "CURRENT", ROCKSDB_ACCESS},
    {"config/acls", "CURRENT", ROCKSDB_ACCESS},
    {"kvStore", "CURRENT", "POP state in RocksDB",
     "export it with Apache's mqadmin exportPopRecord, then move kvStore away"},
    {"rocksdbstore", "*.sst", ROCKSDB_STORE},
    {"rocksdbstore", "*.log", ROCKSDB_STORE},
    {"batchconsumequeue", "*", "batch queues", DRAIN_TOPICS},
    {"compaction/compactionLog", "*", "compacted queues", DRAIN_TOPICS},
    {"compaction/compactionCq", "*", "compacted queues", DRAIN_TOPICS},
    {"consumequeue", "%LMQ%*", "light message queues (LMQ)", DRAIN_TOPICS},
};

/* A topic has these from its creation, before it has any file. */
static const struct {
    const char *name, *value, *feature;
} attributes[] = {
    {"queue.type", "BatchCQ", "batch queues"},
    {"cleanup.policy", "COMPACTION", "compacted queues"},
};

static int refuse(const char *feature, const char *place, const char *advice, crk_error *err) {
    return crk_fail(err, CRK_ENOTSUP, "it has %s (%s), which Crocket cannot serve: %s", feature,
                    place, advice);
}

struct search {
    const struct store *store;
    const struct trace *trace;
};

static int check_name(void *context, const char *name, crk_error *err) {
    const struct search *search = context;
    const struct trace *trace = search->trace;
    if (fnmatch(trace->pattern, name, 0) != 0) return CRK_OK;
    char *place = mem_printf("%s/%s", trace->directory, name);
    char *path = store_path(search->store, place), *as_directory = mem_printf("%s/", path);
    int64_t size = 0;
    int status = file_size_at(path, &size, err);
    bool is_directory = file_exists(as_directory);
    /* A topic may be called CURRENT. */
    bool counts = strcmp(name, "CURRENT") == 0 ? !is_directory : is_directory || size > 0;
    if (status == CRK_OK && counts) status = refuse(trace->feature, place, trace->advice, err);
    free(as_directory);
    free(path);
    free(place);
    return status;
}

static int check_traces(const struct store *store, crk_error *err) {
    int status = CRK_OK;
    for (size_t i = 0; i < ARRAY_SIZE(traces) && status == CRK_OK; i++) {
        char *path = store_path(store, traces[i].directory);
        status = file_list(path, check_name, &(struct search){store, &traces[i]}, err);
        free(path);
    }
    return status;
}

static int refuse_topic(const char *feature, const struct json *topic, crk_error *err) {
    char *place = mem_printf("the topic %.*s", SLICE_ARG(json_text(topic->key)));
    int status = refuse(feature, place, DRAIN_TOPICS, err);
    free(place);
    return status;
}

static int check_attributes(const struct json *topics, crk_error *err) {
    JSON_FOR_EACH (topic, topics) {
        for (size_t i = 0; i < ARRAY_SIZE(attributes) && topic->key != NULL; i++) {
            const struct json *value = json_get(json_get(topic, "attributes"), attributes[i].name);
            if (slice_is_nocase(json_text(value), attributes[i].value))
                return refuse_topic(attributes[i].feature, topic, err);
        }
    }
    return CRK_OK;
}

static int check_topics(const struct store *store, crk_error *err) {
    struct apache_config config;
    int status = apache_config_load(store, "topics.json", &config, err);
    if (status == CRK_OK) status = check_attributes(json_get(config.root, "topicConfigTable"), err);
    apache_config_free(&config);
    if (status != CRK_OK) return status;

    status = apache_config_load(store, "topicQueueMapping.json", &config, err);
    const struct json *mapped = json_first(json_get(config.root, "topicQueueMappingInfoMap"));
    if (mapped != NULL && mapped->key != NULL) status = refuse_topic("static topics", mapped, err);
    apache_config_free(&config);
    return status;
}

/* A file is empty if Apache was killed while making it. */
static int check_size(const char *path, int64_t base, int64_t size, const char *key, int64_t wanted,
                      crk_error *err) {
    if ((size == 0 || size == wanted) && base % wanted == 0) return CRK_OK;
    return crk_fail(err, CRK_EINVAL,
                    "%s (%jd bytes) does not fit %s=%jd: set the size that the store was written "
                    "with",
                    path, (intmax_t)size, key, (intmax_t)wanted);
}

static int check_queue_file(void *context, const struct queue_file *file, crk_error *err) {
    struct store *store = context;
    if (segments_end(&store->segments) == 0)
        return crk_fail(err, CRK_EINVAL,
                        "it has queues (%s) but no log in %s: set storePathCommitLog as the store "
                        "was written with, or move consumequeue away",
                        file->path, store->options.log_paths);
    if (file->queue_id < 0 || file->queue_id >= STORE_QUEUES_PER_TOPIC_MAX)
        return refuse("a queue id outside 0..65535", file->path, DRAIN_TOPICS, err);
    struct record first = {.topic = slice_text(file->topic),
                           .queue_offset = file->base / QUEUE_ENTRY_SIZE};
    if (!derive_may_begin_queue(&first))
        return refuse("a queue file with an impossible topic or offset", file->path,
                      "move that file away", err);
    return check_size(file->path, file->base, file->size, "mappedFileSizeConsumeQueue",
                      store->queue_files.entries_per_file * QUEUE_ENTRY_SIZE, err);
}

static int check_segments(const struct segments *segments, crk_error *err) {
    int status = CRK_OK;
    for (size_t i = 0; i < segments->count && status == CRK_OK; i++) {
        const struct segment *segment = segments->items[i];
        int64_t size = 0;
        status = file_size_at(segment->path, &size, err);
        if (status == CRK_OK)
            status = check_size(segment->path, segment->base, size, "mappedFileSizeCommitLog",
                                segments->size, err);
    }
    return status;
}

int apache_check_servable(struct store *store, crk_error *err) {
    int status = check_traces(store, err);
    if (status == CRK_OK) status = check_topics(store, err);
    if (status == CRK_OK) status = check_segments(&store->segments, err);
    return status != CRK_OK
               ? status
               : queue_tree_walk(store->queue_files.directory, check_queue_file, store, err);
}
