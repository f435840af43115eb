/* Reads topics.json. */
#include "broker/catalog/config_json.h"
#include "broker/catalog/replacement.h"
#include "broker/topics/internal.h"
#include "broker/topics/topic_json.h"
#include "common/base/log.h"

/* Storing a built-in topic would stop it from following the settings. */
static bool is_as_built_in(struct topics *topics, struct slice name,
                           const struct topic_config *config, const struct json *attributes) {
    struct topic_config held;
    return topics_find(topics, name, &held) && held.generation == TOPIC_GENERATION_BUILT_IN &&
           json_count(attributes) == 0 && held.read_queues == config->read_queues &&
           held.write_queues == config->write_queues && held.perm == config->perm &&
           held.sys_flag == config->sys_flag && held.order == config->order &&
           held.multi_tag == config->multi_tag;
}

/* Apache lists a topic for each name that the broker has had, such as a host's with its dots.
 * `err` holds what is wrong with the name. */
static int skip_unless_used(struct topics *topics, struct slice name,
                            const struct topic_config *config, crk_error *err) {
    for (int32_t id = 0; id < MAX(config->read_queues, config->write_queues); id++)
        if (queue_max_offset(store_find_queue(topics->store, name, id)) > 0) return err->code;
    if (!topics_find(topics, name, NULL))
        log_warn("not importing a topic that has no messages: %s", err->message);
    return CRK_OK;
}

static int import_topic(struct topics *topics, struct replacement *r, const struct json *json,
                        crk_error *err) {
    struct slice name = json_text(json->key);
    struct topic_config config = {0};
    struct attributes attributes = {.rules = topic_attribute_rules,
                                    .stored = json_get(json, "attributes")};
    if (json->type != JSON_OBJECT) return crk_fail(err, CRK_EINVAL, "its config is not an object");
    if (topic_json_read(json, &config, err) != CRK_OK ||
        attributes_check_stored(&attributes, err) != CRK_OK)
        return err->code;
    if (name_check_topic(name, err) != CRK_OK) return skip_unless_used(topics, name, &config, err);
    if (is_as_built_in(topics, name, &config, attributes.stored)) return CRK_OK;

    struct buf text = {0};
    struct json_writer w = {.out = &text};
    topic_json_begin(&w, name, &config);
    attributes_write(&attributes, &w);
    int status = config_json_end(&w, json, err);
    if (status == CRK_OK) status = replacement_put(r, name, buf_slice(&text), err);
    buf_free(&text);
    return status;
}

/* Deleting it would destroy its messages, which an older copy of a file must never do. */
static void keep_unlisted(void *context, struct slice name) {
    struct topic_config held;
    if (topics_find(context, name, &held) && held.generation != TOPIC_GENERATION_BUILT_IN)
        log_limited(LOG_LEVEL_WARN,
                    "keeping topic %.*s, which topics.json lacks: only deleteTopic removes a topic",
                    SLICE_ARG(name));
}

int topics_mirror(struct topics *topics, const struct json *root, struct meta_batch *changes,
                  replacement_visitor *unlisted, void *context, crk_error *err) {
    struct replacement r = {topics->catalog, META_TOPIC, SIZE_MAX, changes, {0}};
    int status = CRK_OK;
    JSON_FOR_EACH (json, json_get(root, "topicConfigTable")) {
        if (import_topic(topics, &r, json, err) == CRK_OK) continue;
        status = error_wrap(err, "topic %.*s", SLICE_ARG(json_text(json->key)));
        break;
    }
    replacement_end(&r, status == CRK_OK ? unlisted : NULL, context);
    return status;
}

int topics_import(struct topics *topics, const struct json *root, struct meta_batch *changes,
                  crk_error *err) {
    return topics_mirror(topics, root, changes, keep_unlisted, topics, err);
}
