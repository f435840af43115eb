/* The table of topics, and creation on demand. */
#include "broker/topics/topics.h"

#include <stdlib.h>

#include "broker/config.h"
#include "broker/metrics/series.h"
#include "broker/topics/internal.h"
#include "broker/topics/topic_json.h"
#include "common/base/log.h"

static int32_t queues_of(const struct topic_config *config) {
    return MAX(config->read_queues, config->write_queues);
}

static int32_t queues_held(struct topics *topics, struct slice name) {
    struct topic_config held;
    return topics_find(topics, name, &held) ? queues_of(&held) : 0;
}

static void put(struct topics *topics, struct slice name, struct slice json,
                const struct topic_config *config) {
    topics->queue_count += queues_of(config) - queues_held(topics, name);
    catalog_put(topics->catalog, name, json, config);
}

static void drop(struct topics *topics, struct slice name) {
    topics->queue_count -= queues_held(topics, name);
    catalog_remove(topics->catalog, name);
}

static void put_built_in(struct topics *topics, struct slice name,
                         const struct system_topic *topic) {
    struct buf json = {0};
    topic_json_write(&json, name, &topic->config);
    put(topics, name, buf_slice(&json), &topic->config);
    buf_free(&json);
}

static bool is_internal(const struct topics *topics, struct slice name) {
    const struct system_topic *system = table_get(&topics->system, name);
    return system != NULL && system->config.internal;
}

/* A built-in topic exists before its first update, and keeps its messages and offsets through it.
 */
static int64_t generation_of(const struct topics *topics, const struct meta_entry *entry) {
    const struct system_topic *system = table_get(&topics->system, entry->key);
    return system != NULL && system->built_in ? TOPIC_GENERATION_BUILT_IN : entry->generation;
}

static void apply_change(void *context, const struct meta_entry *entry) {
    struct topics *topics = context;
    if (entry->value.data == NULL) {
        drop(topics, entry->key);
        series_forget_topic(entry->key);
        uv_mutex_lock(&topics->deleted_lock);
        if (topics->deleted != NULL) topics->deleted(topics->deleted_context, entry->key);
        uv_mutex_unlock(&topics->deleted_lock);
        return;
    }
    struct topic_config config;
    memset(&config, 0, sizeof config); /* The catalog compares the padding too. */
    config.generation = generation_of(topics, entry);
    config.internal = is_internal(topics, entry->key);
    struct json *json = NULL;
    crk_error err;
    if (json_parse(entry->value, &json, &err) == CRK_OK &&
        topic_json_read(json, &config, &err) == CRK_OK)
        put(topics, entry->key, entry->value, &config);
    else
        log_error("ignoring the stored config of topic %.*s: %s", SLICE_ARG(entry->key),
                  err.message);
    json_free(json);
}

struct topics *topics_create(const struct broker_config *config, struct store *store,
                             struct commit_wait *commit_wait) {
    struct topics *topics = mem_alloc(sizeof *topics);
    topics->config = config;
    topics->store = store;
    topics->commit_wait = commit_wait;
    topics->catalog = catalog_create(sizeof(struct topic_config));
    CRK_ASSERT(uv_mutex_init(&topics->deleted_lock) == 0);
    system_topics_build(&topics->system, config);
    TABLE_FOR_EACH (entry, &topics->system) {
        const struct system_topic *topic = entry->value;
        if (topic->built_in) put_built_in(topics, entry->key, topic);
    }
    store_follow_meta(store, META_TOPIC, apply_change, topics);
    return topics;
}

void topics_free(struct topics *topics) {
    if (topics == NULL) return;
    store_follow_meta(topics->store, META_TOPIC, NULL, NULL);
    catalog_free(topics->catalog);
    table_free(&topics->system, free);
    uv_mutex_destroy(&topics->deleted_lock);
    free(topics);
}

void topics_offer_template(struct topics *topics) {
    struct slice name = SLICE(AUTO_CREATE_TOPIC);
    if (catalog_find(topics->catalog, name, NULL)) return;
    struct system_topic *template = table_get(&topics->system, name);
    template->config.read_queues = template->config.write_queues =
        (int32_t)topics->config->default_topic_queues;
    template->built_in = true;
    put_built_in(topics, name, template);
}

void topics_forget_built_in(struct topics *topics) {
    TABLE_FOR_EACH (entry, &topics->system) drop(topics, entry->key);
    store_follow_meta(topics->store, META_TOPIC, apply_change, topics);
}

void topics_on_delete(struct topics *topics, topic_deleted *deleted, void *context) {
    uv_mutex_lock(&topics->deleted_lock);
    topics->deleted = deleted;
    topics->deleted_context = context;
    uv_mutex_unlock(&topics->deleted_lock);
}

void topics_on_update(struct topics *topics, topic_announcer *announce, void *context) {
    topics->announce = announce;
    topics->announce_context = context;
}

bool topics_find(struct topics *topics, struct slice name, struct topic_config *found) {
    return catalog_find(topics->catalog, name, found);
}

struct update topics_begin_update(struct topics *topics) {
    return (struct update){.catalog = topics->catalog,
                           .kind = META_TOPIC,
                           .noun = "topic",
                           .limit_key = "maxTopicCount",
                           .count_max = (size_t)topics->config->topics_max};
}

int topics_reserve_queues(struct topics *topics, struct update *update, struct slice name,
                          const struct topic_config *config, crk_error *err) {
    /* Shrinking earns nothing within one update, since a list may name a topic many times. */
    int32_t added = queues_of(config) - queues_held(topics, name);
    if (added <= 0) return CRK_OK;
    update->queues_added += added;
    int64_t count = topics->queue_count + update->queues_added;
    if (count <= topics->config->queues_max) return CRK_OK;
    return crk_fail(err, CRK_ELIMIT,
                    "cannot give topic %.*s %d queues: that would make %jd in all, and "
                    "maxQueueCount is %jd",
                    SLICE_ARG(name), queues_of(config), (intmax_t)count,
                    (intmax_t)topics->config->queues_max);
}

int topics_check_room(struct topics *topics, struct slice name, int32_t queues, crk_error *err) {
    if (topics_find(topics, name, NULL)) return CRK_OK;
    struct update trial = topics_begin_update(topics);
    if (update_reserve(&trial, name, err) != CRK_OK) return err->code;
    return topics_reserve_queues(topics, &trial, name,
                                 &(struct topic_config){.write_queues = queues}, err);
}

/* `config` is what to create, and becomes what there is: another thread may have been first. */
static int create_on_demand(struct topics *topics, struct slice name, struct topic_config *config,
                            crk_error *err) {
    struct buf json = {0};
    topic_json_write(&json, name, config);
    struct update update = topics_begin_update(topics);
    update.count_max = SIZE_MAX; /* The caller has asked for room, if the limits apply. */
    int status = update_put(&update, META_PUT_IF_ABSENT, name, buf_slice(&json), err);
    buf_free(&json);
    status = update_finish(&update, status, topics->store, NULL, err);
    if (status != CRK_OK) return status;
    log_limited(LOG_LEVEL_INFO, "creating topic %.*s on first use, with %d queues", SLICE_ARG(name),
                config->write_queues);
    config->generation = TOPIC_GENERATION_PENDING;
    topics_find(topics, name, config);
    return CRK_OK;
}

/* Why a send cannot create the topic, or NULL with the template's config. */
static const char *template_obstacle(struct topics *topics, struct slice name,
                                     struct slice template_name, struct topic_config *template) {
    /* Apache lets any topic with the inherit bit serve as a template even then. */
    if (!topics->config->auto_create_topic) return "autoCreateTopicEnable is false";
    if (is_internal(topics, name)) return "its name is reserved";
    if (!topics_find(topics, template_name, template)) return "its defaultTopic does not exist";
    if ((template->perm & PERM_INHERIT) == 0)
        return "its defaultTopic lacks the inherit permission";
    /* What it inherited would refuse this send, and stay behind to refuse all later ones. */
    if ((template->perm & PERM_WRITE) == 0 || template->write_queues == 0)
        return "its defaultTopic is not writable";
    return NULL;
}

int topics_ensure_from_template(struct topics *topics, struct slice name,
                                struct slice template_name, int32_t queues, int32_t sys_flag,
                                struct topic_config *found, crk_error *err) {
    if (topics_find(topics, name, found)) return CRK_OK;
    int status = name_check_topic(name, err);
    if (status != CRK_OK) return status;
    struct topic_config template;
    const char *obstacle = template_obstacle(topics, name, template_name, &template);
    if (obstacle != NULL)
        return crk_fail(err, RESULT_TOPIC_NOT_EXIST,
                        "topic[%.*s] not exist, and a send cannot create it: %s", SLICE_ARG(name),
                        obstacle);
    if (queues < 1)
        return crk_fail(err, CRK_EINVAL, "cannot create topic %.*s: defaultTopicQueueNums is %d",
                        SLICE_ARG(name), queues);
    *found = (struct topic_config){
        .read_queues = MIN(queues, template.write_queues),
        .write_queues = MIN(queues, template.write_queues),
        .perm = template.perm & ~PERM_INHERIT,
        .sys_flag = sys_flag,
        .multi_tag = template.multi_tag,
    };
    if (topics_check_room(topics, name, found->write_queues, err) != CRK_OK) return err->code;
    return create_on_demand(topics, name, found, err);
}

int topics_ensure_for_group(struct topics *topics, struct slice name, int32_t queues,
                            int32_t sys_flag, struct topic_config *found, crk_error *err) {
    if (topics_find(topics, name, found)) return CRK_OK;
    int status = name_check_topic(name, err);
    if (status != CRK_OK) return status;
    queues = MIN(MAX(queues, 0), (int32_t)TOPIC_QUEUES_MAX);
    *found = (struct topic_config){
        .read_queues = queues,
        .write_queues = queues,
        .perm = PERM_READ | PERM_WRITE,
        .sys_flag = sys_flag,
    };
    return create_on_demand(topics, name, found, err);
}

struct catalog *topics_catalog(struct topics *topics) {
    return topics->catalog;
}

void topics_write_json(struct topics *topics, struct buf *out) {
    topics_write_page(topics, NULL, out);
}

void topics_write_page(struct topics *topics, struct catalog_page *page, struct buf *out) {
    struct catalog_view view = catalog_view_page(topics->catalog, page);
    struct json_writer w = {.out = out};
    json_begin_object(&w, NULL);
    data_version_write(&view.version, &w);
    catalog_view_write(&view, &w, "topicConfigTable");
    json_end_object(&w);
    catalog_view_free(&view);
}
