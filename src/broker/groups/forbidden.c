#include "broker/groups/forbidden.h"

#include "broker/catalog/replacement.h"
#include "common/protocol/names.h"

#define FORBID_READ "4"
enum { SEPARATOR = '@', KEY_SIZE_MAX = GROUP_NAME_MAX + 1 + RETRY_TOPIC_NAME_MAX };

/* SLICE_NONE if the names are too long to be valid. */
static struct slice make_key(uint8_t key[KEY_SIZE_MAX], struct slice group, struct slice topic) {
    size_t size = group.size + 1 + topic.size;
    if (group.size == 0 || topic.size == 0 || size > KEY_SIZE_MAX) return SLICE_NONE;
    memcpy(key, group.data, group.size);
    key[group.size] = SEPARATOR;
    memcpy(key + group.size + 1, topic.data, topic.size);
    return slice_of(key, size);
}

static struct slice split_key(struct slice key, struct slice *topic) {
    struct slice group = SLICE_NONE;
    *topic = key;
    slice_split(topic, SEPARATOR, &group);
    return group;
}

static void apply_change(void *context, const struct meta_entry *entry) {
    if (entry->value.data == NULL)
        catalog_remove(context, entry->key);
    else
        catalog_put(context, entry->key, entry->value, "");
}

struct catalog *forbidden_create(struct store *store) {
    struct catalog *pairs = catalog_create(0);
    store_follow_meta(store, META_GROUP_FORBIDDEN, apply_change, pairs);
    return pairs;
}

void forbidden_free(struct catalog *pairs, struct store *store) {
    store_follow_meta(store, META_GROUP_FORBIDDEN, NULL, NULL);
    catalog_free(pairs);
}

bool forbidden_find(struct catalog *pairs, struct slice group, struct slice topic) {
    uint8_t key[KEY_SIZE_MAX];
    return catalog_find(pairs, make_key(key, group, topic), NULL);
}

int forbidden_set(struct catalog *pairs, struct store *store, struct slice group,
                  struct slice topic, bool forbidden, int64_t *end, crk_error *err) {
    int status = name_check_group(group, err);
    if (status == CRK_OK) status = name_check_topic(topic, err);
    if (status != CRK_OK) return status;
    uint8_t room[KEY_SIZE_MAX];
    struct slice key = make_key(room, group, topic);
    struct update update = {.catalog = pairs,
                            .kind = META_GROUP_FORBIDDEN,
                            .noun = "prohibition",
                            .count_max = FORBIDDEN_PAIRS_MAX};
    if (forbidden)
        status = update_put(&update, META_PUT, key, SLICE(FORBID_READ), err);
    else
        meta_batch_add(&update.batch, META_DELETE, META_GROUP_FORBIDDEN, key, SLICE_NONE);
    return update_finish(&update, status, store, end, err);
}

void forbidden_drop_group(struct catalog *pairs, struct slice group, struct meta_batch *batch) {
    struct catalog_view view = catalog_view_since(pairs, 0);
    for (size_t i = 0; i < view.count; i++) {
        struct slice key = view.items[i]->name, topic;
        if (slice_equal(split_key(key, &topic), group))
            meta_batch_add(batch, META_DELETE, META_GROUP_FORBIDDEN, key, SLICE_NONE);
    }
    catalog_view_free(&view);
}

static int import_pair(struct replacement *pairs, struct slice group, const struct json *topic,
                       crk_error *err) {
    uint8_t room[KEY_SIZE_MAX];
    struct slice key = make_key(room, group, json_text(topic->key));
    int64_t bits = json_int(topic, -1);
    if (key.data == NULL || bits < 0)
        return crk_fail(err, CRK_EINVAL, "forbiddenTable: group %.*s has a bad entry for %.*s",
                        SLICE_ARG(group), SLICE_ARG(json_text(topic->key)));
    return (bits & PERM_READ) != 0 ? replacement_put(pairs, key, SLICE(FORBID_READ), err) : CRK_OK;
}

int forbidden_import(struct catalog *pairs, const struct json *table, struct meta_batch *changes,
                     crk_error *err) {
    struct replacement r = {pairs, META_GROUP_FORBIDDEN, FORBIDDEN_PAIRS_MAX, changes, {0}};
    int status = CRK_OK;
    JSON_FOR_EACH (group, table) {
        JSON_FOR_EACH (topic, group) {
            if (status == CRK_OK) status = import_pair(&r, json_text(group->key), topic, err);
        }
    }
    replacement_end(&r, replacement_delete, &r);
    return status;
}

void forbidden_write(struct catalog_view *view, struct json_writer *w) {
    catalog_view_write_pairs(view, w, "forbiddenTable");
}
