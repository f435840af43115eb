/* Reads consumerOffset.json. */
#include <stdlib.h>

#include "broker/offsets/internal.h"
#include "broker/topics/topics.h"
#include "common/base/log.h"
#include "common/base/table.h"
#include "common/protocol/json.h"

struct offset_import {
    struct topics *topics;
    struct meta_batch *changes;
    struct table listed; /* A set of keys. */
    size_t queues;
};

static int read_row(const struct json *json, struct offset_row *row, crk_error *err) {
    if (json->type != JSON_OBJECT) return crk_fail(err, CRK_EINVAL, "they are not an object");
    JSON_FOR_EACH (member, json) {
        int64_t id, offset;
        if (!slice_to_i64(json_text(member->key), &id) ||
            !slice_to_i64(json_text(member), &offset) || id >= STORE_QUEUES_PER_TOPIC_MAX)
            return crk_fail(err, CRK_EINVAL, "%.*s:%.*s is not a queue id and an offset",
                            SLICE_ARG(member->key->text), SLICE_ARG(member->text));
        /* Apache stores whatever a client commits, and reads a negative offset as none. */
        if (id >= 0 && offset >= 0) offset_row_set(row, (int32_t)id, offset);
    }
    return CRK_OK;
}

static int put_row(struct offset_import *import, struct slice key, const struct offset_row *row,
                   crk_error *err) {
    table_put(&import->listed, key, import);
    import->queues += row->count;
    if (import->listed.count > OFFSET_ROWS_MAX || import->queues > OFFSET_QUEUES_MAX)
        return crk_fail(err, CRK_ELIMIT,
                        "a broker keeps offsets for at most %d pairs of a group and a topic, and "
                        "%d queues in all",
                        OFFSET_ROWS_MAX, OFFSET_QUEUES_MAX);
    struct buf value = {0};
    offset_row_encode(row, &value);
    meta_batch_add(import->changes, META_PUT, META_CONSUMER_OFFSETS, key, buf_slice(&value));
    buf_free(&value);
    return CRK_OK;
}

static int import_row(struct offset_import *import, const struct json *json, crk_error *err) {
    struct slice key = json_text(json->key), topic, group;
    if (!offset_row_split_key(key, &topic, &group) || topic.size == 0)
        return crk_fail(err, CRK_EINVAL, "the key is not topic@group");
    /* A topic that we lack may be one of Apache's own. Its offsets are kept as a built-in's are. */
    struct topic_config config = {.generation = TOPIC_GENERATION_BUILT_IN};
    topics_find(import->topics, topic, &config);
    struct offset_row row = {.generation = config.generation};
    int status = read_row(json, &row, err);
    if (status == CRK_OK && row.count > 0) status = put_row(import, key, &row, err);
    offset_row_clear(&row);
    return status;
}

static void delete_unlisted(void *context, const struct meta_entry *entry) {
    struct offset_import *import = context;
    if (table_get(&import->listed, entry->key) != NULL) return;
    log_limited(LOG_LEVEL_WARN, "removing the offsets of %.*s, which consumerOffset.json lacks",
                SLICE_ARG(entry->key));
    meta_batch_add(import->changes, META_DELETE, META_CONSUMER_OFFSETS, entry->key, SLICE_NONE);
}

/* While following, the store's one listener is taken, and the table has every stored row. */
static bool delete_unlisted_row(void *context, struct slice topic, struct slice group,
                                struct offset_row *row) {
    if (row->epoch == ROW_EPOCH_UNSAVED) return false;
    char *key = mem_printf("%.*s@%.*s", SLICE_ARG(topic), SLICE_ARG(group));
    delete_unlisted(context, &(struct meta_entry){.key = slice_text(key)});
    free(key);
    return false;
}

int offsets_import(struct offsets *offsets, const struct json *root, struct meta_batch *changes,
                   crk_error *err) {
    CRK_ASSERT(offsets->office == 0);
    struct offset_import import = {.topics = offsets->topics, .changes = changes};
    int status = CRK_OK;
    JSON_FOR_EACH (json, json_get(root, "offsetTable")) {
        if (import_row(&import, json, err) == CRK_OK) continue;
        status = error_wrap(err, "the offsets of %.*s", SLICE_ARG(json_text(json->key)));
        break;
    }
    if (status == CRK_OK && offsets->following) {
        offset_table_visit(offsets->table, SLICE_NONE, SLICE_NONE, delete_unlisted_row, &import);
    } else if (status == CRK_OK) {
        store_follow_meta(offsets->store, META_CONSUMER_OFFSETS, delete_unlisted, &import);
        store_follow_meta(offsets->store, META_CONSUMER_OFFSETS, NULL, NULL);
    }
    table_free(&import.listed, NULL);
    return status;
}
