/* Keeps the batches, the store's metadata and consumerOrderInfo.json in step. A stored value is
 * the batch as that file has it, with the generation of its topic. */
#include <stdlib.h>

#include "broker/pop/ordered_internal.h"
#include "broker/topics/topics.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "store/meta.h"

enum { SWEEP_PERIOD_MS = 60 * 60 * 1000, ABANDONED_AFTER_MS = 24 * SWEEP_PERIOD_MS };

/* Reads "topic@group". Fails unless there is such a topic. */
static bool find_key(struct ordered *o, struct slice *rest, struct offset_key *key) {
    struct topic_config topic;
    if (!slice_split(rest, '@', &key->topic) || !slice_split(rest, '@', &key->group) ||
        !topics_find(o->needs.topics, key->topic, &topic))
        return false;
    key->topic_generation = topic.generation;
    return true;
}

/* Fails unless the entry's topic is still the one that it was popped from. */
static bool find_current_key(struct ordered *o, struct slice name,
                             const struct ordered_entry *entry, struct offset_key *key) {
    int64_t queue_id;
    if (!find_key(o, &name, key) || !slice_to_i64(name, &queue_id)) return false;
    key->queue_id = (int32_t)queue_id;
    return key->topic_generation == entry->topic_generation;
}

static void add_put(struct meta_batch *changes, struct slice name,
                    const struct ordered_entry *entry) {
    struct buf value = {0};
    struct json_writer w = {.out = &value};
    json_begin_object(&w, NULL);
    json_add_int(&w, "generation", entry->topic_generation);
    batch_write_members(&entry->batch, &w);
    json_end_object(&w);
    meta_batch_add(changes, META_PUT, META_POP_ORDER, name, buf_slice(&value));
    buf_free(&value);
}

/* Under the lock. */
static void sweep(struct ordered *o) {
    int64_t long_ago_ms = clock_wall_ms() - ABANDONED_AFTER_MS;
    TABLE_FOR_EACH (item, &o->entries) {
        const struct ordered_entry *entry = item->value;
        struct offset_key key;
        if (!find_current_key(o, item->key, entry, &key) ||
            batch_blocked_until(&entry->batch, SLICE_NONE, long_ago_ms) == 0)
            ordered_remove(o, item->key);
    }
    o->swept_ms = clock_monotonic_ms();
}

/* A batch that came and went between two saves costs no record. */
static struct table take_changes(struct ordered *o, struct meta_batch *changes) {
    uv_mutex_lock(&o->lock);
    if (clock_monotonic_ms() - o->swept_ms >= SWEEP_PERIOD_MS) sweep(o);
    struct table names = o->unsaved;
    o->unsaved = (struct table){0};
    TABLE_FOR_EACH (name, &names) {
        const struct ordered_entry *entry = table_get(&o->entries, name->key);
        if (entry != NULL) {
            add_put(changes, name->key, entry);
            table_put(&o->stored, name->key, o);
        } else if (table_remove(&o->stored, name->key) != NULL) {
            meta_batch_add(changes, META_DELETE, META_POP_ORDER, name->key, SLICE_NONE);
        }
    }
    uv_mutex_unlock(&o->lock);
    return names;
}

static uint64_t save(void *context) {
    struct ordered *o = context;
    struct meta_batch changes = {0};
    struct table names = take_changes(o, &changes);
    crk_error err;
    bool failed = changes.changes.size > 0 &&
                  store_append_meta(o->needs.store, &changes, NULL, &err) != CRK_OK;
    if (failed) {
        if (err.code != CRK_EREADONLY)
            log_limited(LOG_LEVEL_ERROR, "cannot save the state of ordered POP: %s", err.message);
        uv_mutex_lock(&o->lock);
        TABLE_FOR_EACH (name, &names) {
            table_put(&o->unsaved, name->key, o);
            table_put(&o->stored, name->key, o);
        }
        uv_mutex_unlock(&o->lock);
    }
    table_free(&names, NULL);
    return failed ? ORDERED_SAVE_DELAY_MS : CHORE_IDLE;
}

static void load_entry(void *context, const struct meta_entry *stored) {
    struct ordered *o = context;
    if (stored->value.data == NULL) return;
    struct ordered_entry *entry = mem_alloc(sizeof *entry);
    struct json *root = NULL;
    crk_error err;
    if (json_parse(stored->value, &root, &err) != CRK_OK || !batch_read(root, &entry->batch)) {
        log_warn("the ordered POP batch %.*s is unreadable: its messages will be popped again",
                 SLICE_ARG(stored->key));
        entry->batch.count = 0;
    }
    entry->topic_generation = json_int(json_get(root, "generation"), 0);
    entry->committed = -1; /* After a crash, a lower offset is no sign of a reset. */
    json_free(root);
    free(table_put(&o->entries, stored->key, entry));
    table_put(&o->stored, stored->key, o);
}

static void list_stored(struct ordered *o, meta_listener *listener, void *context) {
    store_follow_meta(o->needs.store, META_POP_ORDER, listener, context);
    store_follow_meta(o->needs.store, META_POP_ORDER, NULL, NULL);
}

struct ordered *ordered_create(const struct ordered_needs *needs) {
    struct ordered *o = mem_alloc(sizeof *o);
    o->needs = *needs;
    CRK_ASSERT(uv_mutex_init(&o->lock) == 0);
    return o;
}

void ordered_load(struct ordered *o) {
    uv_mutex_lock(&o->lock);
    CRK_ASSERT(o->saver == NULL);
    table_free(&o->entries, free);
    table_free(&o->unsaved, NULL);
    table_free(&o->stored, NULL);
    list_stored(o, load_entry, o);
    o->version++;
    uv_mutex_unlock(&o->lock);
}

void ordered_start(struct ordered *o) {
    ordered_load(o);
    uv_mutex_lock(&o->lock);
    o->saver = chore_start("pop-order", save, o);
    sweep(o);
    uv_mutex_unlock(&o->lock);
}

void ordered_stop(struct ordered *o) {
    struct chore *saver = o->saver;
    if (saver == NULL) return;
    chore_stop(saver);
    save(o);
    uv_mutex_lock(&o->lock);
    o->saver = NULL;
    uv_mutex_unlock(&o->lock);
    chore_free(saver);
}

void ordered_free(struct ordered *o) {
    if (o == NULL) return;
    ordered_stop(o);
    table_free(&o->entries, free);
    table_free(&o->unsaved, NULL);
    table_free(&o->stored, NULL);
    uv_mutex_destroy(&o->lock);
    free(o);
}

uint64_t ordered_version(struct ordered *o) {
    uv_mutex_lock(&o->lock);
    uint64_t version = o->version;
    uv_mutex_unlock(&o->lock);
    return version;
}

/* `pairs` holds, by "topic@group", the members of that pair's object so far. */
static void add_to_pair(struct table *pairs, const struct offset_key *key,
                        const struct ordered_batch *batch) {
    struct slice pair = slice_of(key->topic.data, key->topic.size + 1 + key->group.size);
    struct buf *members = table_get(pairs, pair);
    if (members == NULL) {
        members = mem_alloc(sizeof *members);
        table_put(pairs, pair, members);
    }
    buf_add_u8(members, members->size == 0 ? '{' : ',');
    struct json_writer w = {.out = members};
    json_key_int(&w, key->queue_id, true);
    json_begin_object(&w, NULL);
    batch_write_members(batch, &w);
    json_end_object(&w);
}

void ordered_write_json(struct ordered *o, struct buf *out) {
    struct table pairs = {0};
    uv_mutex_lock(&o->lock);
    TABLE_FOR_EACH (item, &o->entries) {
        const struct ordered_entry *entry = item->value;
        struct offset_key key;
        if (find_current_key(o, item->key, entry, &key)) add_to_pair(&pairs, &key, &entry->batch);
    }
    uv_mutex_unlock(&o->lock);
    struct json_writer w = {.out = out};
    json_begin_object(&w, NULL);
    json_begin_object(&w, "table");
    TABLE_FOR_EACH (pair, &pairs) {
        buf_add_u8(pair->value, '}');
        json_key(&w, pair->key);
        json_add_raw(&w, NULL, buf_slice(pair->value));
        buf_free(pair->value);
    }
    json_end_object(&w);
    json_end_object(&w);
    table_free(&pairs, free);
}

static void add_delete(void *changes, const struct meta_entry *stored) {
    meta_batch_add(changes, META_DELETE, META_POP_ORDER, stored->key, SLICE_NONE);
}

/* An entry that cannot be used only lets its messages be popped early, so it stops nothing. */
static size_t import_pair(struct ordered *o, const struct json *pair, struct meta_batch *changes) {
    struct slice rest = json_text(pair->key);
    struct offset_key key;
    crk_error err;
    if (!find_key(o, &rest, &key) || name_check_group(key.group, &err) != CRK_OK) return 0;
    size_t count = 0;
    JSON_FOR_EACH (queue, pair) {
        struct ordered_entry entry = {.topic_generation = key.topic_generation};
        int64_t id = json_int(queue->key, -1);
        if (id < 0 || id >= TOPIC_QUEUES_MAX || !batch_read(queue, &entry.batch)) {
            log_limited(LOG_LEVEL_WARN, "consumerOrderInfo.json: ignoring a bad entry of %.*s",
                        SLICE_ARG(json_text(pair->key)));
        } else if (!batch_is_done(&entry.batch)) {
            struct ordered_name name;
            key.queue_id = (int32_t)id;
            ordered_name_of(&key, &name);
            add_put(changes, name.slice, &entry);
            count++;
        }
    }
    return count;
}

int ordered_import(struct ordered *o, const struct json *root, struct meta_batch *changes,
                   crk_error *err) {
    list_stored(o, add_delete, changes);
    size_t count = 0;
    JSON_FOR_EACH (pair, json_get(root, "table")) count += import_pair(o, pair, changes);
    if (count <= ORDERED_QUEUES_MAX) return CRK_OK;
    return crk_fail(err, CRK_ELIMIT, "it lists more than %d queues", ORDERED_QUEUES_MAX);
}
