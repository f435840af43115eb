#include "broker/assign/modes.h"

#include <stdlib.h>

#include "broker/catalog/replacement.h"
#include "broker/commit_wait.h"
#include "broker/groups/groups.h"
#include "broker/topics/topics.h"
#include "common/base/log.h"

#define TABLE_KEY "messageRequestModeMap"

static const char *const mode_names[] = {"PULL", "POP"};

struct modes {
    struct modes_needs needs;
    struct catalog *catalog;
};

/* One entry, as it is stored. */
struct choice {
    struct buf key, json;
};

const char *mode_name(struct mode mode) {
    return mode_names[mode.pop];
}

static bool is_retry_topic(struct slice topic) {
    return slice_starts_with(topic, SLICE(RETRY_TOPIC_PREFIX));
}

static struct slice write_key(struct buf *key, struct slice topic, struct slice group) {
    buf_add(key, topic);
    buf_add_u8(key, '@');
    buf_add(key, group);
    return buf_slice(key);
}

static int read_mode(const struct json *object, struct mode *mode, crk_error *err) {
    const struct json *name = json_get(object, "mode");
    const struct json *share_value = json_get(object, "popShareQueueNum");
    int index = name == NULL ? 0 : json_enum(name, mode_names, ARRAY_SIZE(mode_names), -1);
    int64_t share = share_value == NULL ? 0 : json_int(share_value, INT64_MAX);
    if (index < 0) return crk_fail(err, CRK_EINVAL, "mode is neither PULL nor POP");
    if (share < INT32_MIN || share > INT32_MAX)
        return crk_fail(err, CRK_EINVAL, "popShareQueueNum is not a 32-bit integer");
    *mode = (struct mode){index > 0, (int32_t)share};
    return CRK_OK;
}

/* The caller frees the choice either way. */
static int choice_read(struct choice *choice, struct slice topic, struct slice group,
                       const struct json *object, crk_error *err) {
    struct mode mode;
    int status = name_check_topic(topic, err);
    if (status == CRK_OK) status = name_check_group(group, err);
    if (status == CRK_OK) status = read_mode(object, &mode, err);
    if (status != CRK_OK) return status;
    write_key(&choice->key, topic, group);
    struct json_writer w = {.out = &choice->json};
    json_begin_object(&w, NULL);
    json_add(&w, "consumerGroup", group);
    json_add_text(&w, "mode", mode_name(mode));
    json_add_int(&w, "popShareQueueNum", mode.share);
    json_add(&w, "topic", topic);
    json_end_object(&w);
    return CRK_OK;
}

static void choice_free(struct choice *choice) {
    buf_free(&choice->key);
    buf_free(&choice->json);
}

static void apply_change(void *catalog, const struct meta_entry *entry) {
    if (entry->value.data == NULL) {
        catalog_remove(catalog, entry->key);
        return;
    }
    struct json *root = NULL;
    struct mode mode;
    crk_error err;
    if (json_parse(entry->value, &root, &err) == CRK_OK && read_mode(root, &mode, &err) == CRK_OK)
        catalog_put(catalog, entry->key, entry->value, &mode);
    else
        log_error("ignoring the consume mode of %.*s: %s", SLICE_ARG(entry->key), err.message);
    json_free(root);
}

struct modes *modes_create(const struct modes_needs *needs) {
    struct modes *modes = mem_alloc(sizeof *modes);
    *modes = (struct modes){*needs, catalog_create(sizeof(struct mode))};
    store_follow_meta(needs->store, META_REQUEST_MODE, apply_change, modes->catalog);
    return modes;
}

void modes_free(struct modes *modes) {
    store_follow_meta(modes->needs.store, META_REQUEST_MODE, NULL, NULL);
    catalog_free(modes->catalog);
    free(modes);
}

struct mode modes_find(struct modes *modes, struct slice topic, struct slice group) {
    const struct broker_config *config = modes->needs.config;
    struct buf key = {0};
    struct mode mode;
    if (!catalog_find(modes->catalog, write_key(&key, topic, group), &mode))
        mode = (struct mode){config->default_request_mode == REQUEST_MODE_POP &&
                                 !is_retry_topic(topic),
                             (int32_t)config->default_pop_share};
    buf_free(&key);
    return mode;
}

static int check_pair(struct modes *modes, struct slice topic, struct slice group, crk_error *err) {
    struct topic_config topic_config;
    struct group_config group_config;
    if (is_retry_topic(topic))
        return crk_fail(err, RESULT_NO_PERMISSION, "a retry topic is always pulled");
    if (!topics_find(modes->needs.topics, topic, &topic_config))
        return crk_fail(err, RESULT_TOPIC_NOT_EXIST, "topic %.*s does not exist", SLICE_ARG(topic));
    return groups_ensure(modes->needs.groups, group, &group_config, err);
}

static int set_one(void *modes, struct update *update, const struct json *body, crk_error *err) {
    struct slice topic = json_text(json_get(body, "topic"));
    struct slice group = json_text(json_get(body, "consumerGroup"));
    struct choice choice = {0};
    int status = choice_read(&choice, topic, group, body, err);
    if (status == CRK_OK) status = check_pair(modes, topic, group, err);
    if (status == CRK_OK)
        status = update_put(update, META_PUT, buf_slice(&choice.key), buf_slice(&choice.json), err);
    choice_free(&choice);
    return status;
}

int modes_handle_set(void *service, struct request *request, crk_error *err) {
    struct modes *modes = service;
    struct update update = {.catalog = modes->catalog,
                            .kind = META_REQUEST_MODE,
                            .noun = "consume mode",
                            .count_max = MODES_MAX};
    int64_t end = 0;
    int status = update_from_body(&update, request->frame->body, NULL, set_one, modes, err);
    status = update_finish(&update, status, modes->needs.store, &end, err);
    if (status == CRK_OK)
        commit_wait_reply(modes->needs.commit_wait, request->loop, &request->reply_to, end);
    return status;
}

uint64_t modes_version(struct modes *modes) {
    return catalog_changes(modes->catalog);
}

void modes_write_json(struct modes *modes, struct buf *out) {
    struct catalog_view view = catalog_view_since(modes->catalog, 0);
    struct json_writer w = {.out = out};
    json_begin_object(&w, NULL);
    catalog_view_write_pairs(&view, &w, TABLE_KEY);
    json_end_object(&w);
    catalog_view_free(&view);
}

static int import_one(struct replacement *r, struct slice topic, const struct json *group,
                      crk_error *err) {
    struct choice choice = {0};
    int status = choice_read(&choice, topic, json_text(group->key), group, err);
    if (status == CRK_OK)
        status = replacement_put(r, buf_slice(&choice.key), buf_slice(&choice.json), err);
    choice_free(&choice);
    return status == CRK_OK ? CRK_OK : error_wrap(err, "topic %.*s", SLICE_ARG(topic));
}

int modes_import(struct modes *modes, const struct json *root, struct meta_batch *changes,
                 crk_error *err) {
    struct replacement r = {modes->catalog, META_REQUEST_MODE, MODES_MAX, changes, {0}};
    int status = CRK_OK;
    JSON_FOR_EACH (topic, json_get(root, TABLE_KEY)) {
        JSON_FOR_EACH (group, topic) {
            if (status == CRK_OK) status = import_one(&r, json_text(topic->key), group, err);
        }
    }
    replacement_end(&r, replacement_delete, &r);
    return status;
}
