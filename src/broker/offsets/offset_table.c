#include "broker/offsets/offset_table.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "common/base/table.h"

enum { SHARD_BITS = 4, SHARD_COUNT = 1 << SHARD_BITS };

/* An entry whose row is empty stays until the store has been told of its deletion. */
struct entry {
    struct offset_row row;
    struct list link; /* In `changed`, in `saving`, or in neither. */
    bool changed;
    char *key; /* "topic@group", as in the store and in Apache's file. */
    struct slice topic, group;
};

struct shard {
    uv_mutex_t mutex;
    struct table groups; /* Group -> table of topic -> entry. */
    struct list changed, saving;
    uint64_t version;
};

struct offset_table {
    struct offset_limits limits;
    _Atomic size_t rows, queues;
    _Atomic int64_t last_epoch; /* Even. It starts at random, so that no other run repeats one. */
    atomic_bool has_had_fences; /* Until then, pulls need not look for one. */
    struct shard shards[SHARD_COUNT];
};

struct offset_table *offset_table_create(struct offset_limits limits) {
    struct offset_table *table = mem_alloc(sizeof *table);
    table->limits = limits;
    uint64_t random;
    CRK_ASSERT(uv_random(NULL, NULL, &random, sizeof random, 0, NULL) == 0);
    table->last_epoch = (int64_t)(random >> 3 << 1);
    for (struct shard *shard = table->shards; shard < table->shards + SHARD_COUNT; shard++) {
        CRK_ASSERT(uv_mutex_init(&shard->mutex) == 0);
        list_init(&shard->changed);
        list_init(&shard->saving);
    }
    return table;
}

static void entry_free(void *value) {
    struct entry *entry = value;
    offset_row_clear(&entry->row);
    free(entry->key);
    free(entry);
}

static void group_free(void *topics) {
    table_free(topics, entry_free);
    free(topics);
}

void offset_table_free(struct offset_table *table) {
    for (struct shard *shard = table->shards; shard < table->shards + SHARD_COUNT; shard++) {
        table_free(&shard->groups, group_free);
        uv_mutex_destroy(&shard->mutex);
    }
    free(table);
}

static struct shard *lock_shard(struct offset_table *table, struct slice group) {
    struct shard *shard = &table->shards[table_hash(group) >> (64 - SHARD_BITS)];
    uv_mutex_lock(&shard->mutex);
    return shard;
}

static struct entry *entry_find(const struct shard *shard, struct slice topic, struct slice group) {
    const struct table *topics = table_get(&shard->groups, group);
    return topics != NULL ? table_get(topics, topic) : NULL;
}

static struct entry *entry_add(struct offset_table *table, struct shard *shard, struct slice topic,
                               struct slice group) {
    struct table *topics = table_get(&shard->groups, group);
    if (topics == NULL) {
        topics = mem_alloc(sizeof *topics);
        table_put(&shard->groups, group, topics);
    }
    struct entry *entry = mem_alloc(sizeof *entry);
    list_init(&entry->link);
    entry->key = mem_printf("%.*s@%.*s", SLICE_ARG(topic), SLICE_ARG(group));
    entry->topic = slice_of(entry->key, topic.size);
    entry->group = slice_of(entry->key + topic.size + 1, group.size);
    table_put(topics, topic, entry);
    table->rows++;
    return entry;
}

static void entry_remove(struct offset_table *table, struct shard *shard, struct entry *entry) {
    struct table *topics = table_get(&shard->groups, entry->group);
    table_remove(topics, entry->topic);
    if (topics->count == 0) group_free(table_remove(&shard->groups, entry->group));
    entry_free(entry);
    table->rows--;
}

static void mark_changed(struct shard *shard, struct entry *entry) {
    if (entry->changed) return;
    entry->changed = true;
    list_remove(&entry->link);
    list_append(&shard->changed, &entry->link);
}

static void note_change(struct offset_table *table, struct shard *shard, struct entry *entry,
                        size_t earlier_count) {
    if (entry->row.count != earlier_count) table->queues += entry->row.count - earlier_count;
    shard->version++;
    mark_changed(shard, entry);
}

static bool has_room(struct offset_table *table, const struct entry *entry, int32_t queue_id) {
    if (entry == NULL && table->rows >= table->limits.rows) return false;
    size_t count = entry != NULL ? entry->row.count : 0, needed = (size_t)queue_id + 1;
    return needed <= count || table->queues + (needed - count) <= table->limits.queues;
}

static int64_t next_epoch(struct offset_table *table) {
    return atomic_fetch_add(&table->last_epoch, 2) + 2;
}

/* False if the row belongs to a later topic of that name. */
static bool take_generation(struct offset_row *row, int64_t generation) {
    if (row->count > 0 && row->generation > generation) return false;
    if (row->generation != generation) offset_row_clear(row);
    row->generation = generation;
    if (row->count == 0) row->epoch = ROW_EPOCH_UNSAVED;
    return true;
}

static enum commit_outcome commit_locked(struct offset_table *table, struct shard *shard,
                                         const struct offset_key *key, int64_t offset,
                                         uint64_t now_ms) {
    struct entry *entry = entry_find(shard, key->topic, key->group);
    if (!has_room(table, entry, key->queue_id)) return COMMIT_TABLE_FULL;
    if (entry == NULL) entry = entry_add(table, shard, key->topic, key->group);
    struct offset_row *row = &entry->row;
    size_t earlier_count = row->count;
    if (!take_generation(row, key->topic_generation)) return COMMIT_UNCHANGED;
    struct fence *fence = offset_row_fence(row, key->queue_id);
    if (fence != NULL && !fence_admits_commit(fence, offset, now_ms)) return COMMIT_UNCHANGED;

    int64_t earlier = offset_row_get(row, key->queue_id);
    if (earlier == offset) return COMMIT_UNCHANGED;
    offset_row_set(row, key->queue_id, offset);
    bool was_changed = entry->changed;
    note_change(table, shard, entry, earlier_count);
    if (earlier == OFFSET_NONE) return COMMIT_FIRST;
    if (offset > earlier) offset_row_count_advance(row, offset - earlier, now_ms);
    return was_changed ? COMMIT_MOVED : COMMIT_UNSAVED;
}

enum commit_outcome offset_table_commit(struct offset_table *table, const struct offset_key *key,
                                        int64_t offset, uint64_t now_ms) {
    struct shard *shard = lock_shard(table, key->group);
    enum commit_outcome outcome = commit_locked(table, shard, key, offset, now_ms);
    uv_mutex_unlock(&shard->mutex);
    return outcome;
}

bool offset_table_find(struct offset_table *table, const struct offset_key *key, int64_t *offset) {
    struct shard *shard = lock_shard(table, key->group);
    const struct entry *entry = entry_find(shard, key->topic, key->group);
    bool current = entry != NULL && entry->row.generation == key->topic_generation;
    int64_t found = current ? offset_row_get(&entry->row, key->queue_id) : OFFSET_NONE;
    uv_mutex_unlock(&shard->mutex);
    if (found != OFFSET_NONE) *offset = found;
    return found != OFFSET_NONE;
}

bool offset_table_reset(struct offset_table *table, const struct offset_key *key,
                        const int64_t *targets, int32_t count) {
    if (count == 0) return true;
    table->has_had_fences = true;
    struct shard *shard = lock_shard(table, key->group);
    struct entry *entry = entry_find(shard, key->topic, key->group);
    bool fits = has_room(table, entry, key->queue_id + count - 1);
    if (fits && entry == NULL) entry = entry_add(table, shard, key->topic, key->group);
    size_t earlier_count = fits ? entry->row.count : 0;
    if (fits && take_generation(&entry->row, key->topic_generation)) {
        for (int32_t i = 0; i < count; i++)
            offset_row_reset(&entry->row, key->queue_id + i, targets[i]);
        entry->row.epoch = next_epoch(table) + 1;
        note_change(table, shard, entry, earlier_count);
    }
    uv_mutex_unlock(&shard->mutex);
    return fits;
}

static struct fence *fence_of(const struct entry *entry, const struct offset_key *key) {
    bool current = entry != NULL && entry->row.generation == key->topic_generation;
    return current ? offset_row_fence(&entry->row, key->queue_id) : NULL;
}

int64_t offset_table_steer(struct offset_table *table, const struct offset_key *key,
                           const struct fence_pull *pull, bool *unsaved) {
    if (!table->has_had_fences) return OFFSET_NONE;
    struct shard *shard = lock_shard(table, key->group);
    struct entry *entry = entry_find(shard, key->topic, key->group);
    struct fence *fence = fence_of(entry, key);
    int64_t instead = OFFSET_NONE;
    if (fence != NULL) {
        bool was_waiting = fence_is_waiting(fence);
        if (!fence_admits_pull(fence, pull)) instead = offset_row_get(&entry->row, key->queue_id);
        *unsaved = was_waiting && !fence_is_waiting(fence);
        if (*unsaved) mark_changed(shard, entry);
    }
    uv_mutex_unlock(&shard->mutex);
    return instead;
}

void offset_table_note_served(struct offset_table *table, const struct offset_key *key,
                              int64_t from, int64_t next) {
    if (!table->has_had_fences) return;
    struct shard *shard = lock_shard(table, key->group);
    struct fence *fence = fence_of(entry_find(shard, key->topic, key->group), key);
    if (fence != NULL) fence_note_served(fence, from, next);
    uv_mutex_unlock(&shard->mutex);
}

/* A slave's consumer that has followed a reset must not be sent back to it by the master's row. */
static void keep_fences(const struct offset_row *old, struct offset_row *row) {
    if (old->epoch != row->epoch || old->generation != row->generation) return;
    for (size_t id = 0; id < MIN(old->fence_count, row->fence_count); id++)
        if (fence_is_waiting(&row->fences[id]) && old->fences[id].target == row->fences[id].target)
            row->fences[id] = old->fences[id];
}

static void discard(struct offset_table *table, struct shard *shard, struct entry *entry) {
    table->queues -= entry->row.count;
    list_remove(&entry->link);
    entry_remove(table, shard, entry);
    shard->version++;
}

void offset_table_replace(struct offset_table *table, struct slice topic, struct slice group,
                          struct offset_row *row, bool unsaved) {
    if (row->fence_count > 0) table->has_had_fences = true;
    struct shard *shard = lock_shard(table, group);
    struct entry *entry = entry_find(shard, topic, group);
    if (entry != NULL) {
        keep_fences(&entry->row, row);
        discard(table, shard, entry);
    }
    if (row->count > 0) {
        entry = entry_add(table, shard, topic, group);
        entry->row = *row;
        table->queues += row->count;
        shard->version++;
        if (unsaved) mark_changed(shard, entry);
    }
    uv_mutex_unlock(&shard->mutex);
}

bool offset_table_merge(struct offset_table *table, struct slice topic, struct slice group,
                        struct progress *progress) {
    if (progress_is_empty(progress)) return true;
    struct shard *shard = lock_shard(table, group);
    struct entry *entry = entry_find(shard, topic, group);
    bool fits = has_room(table, entry, (int32_t)progress->made.count - 1);
    struct offset_row fresh = {0}, *row = entry != NULL ? &entry->row : &fresh;
    size_t earlier_count = row->count;
    if (fits && progress_merge(progress, row)) {
        if (entry == NULL) entry = entry_add(table, shard, topic, group);
        if (row == &fresh) entry->row = fresh;
        note_change(table, shard, entry, earlier_count);
    }
    uv_mutex_unlock(&shard->mutex);
    return fits;
}

void offset_table_drop_unsaved(struct offset_table *table) {
    for (struct shard *shard = table->shards; shard < table->shards + SHARD_COUNT; shard++) {
        uv_mutex_lock(&shard->mutex);
        LIST_FOR_EACH (link, &shard->changed)
            discard(table, shard, CONTAINER_OF(link, struct entry, link));
        uv_mutex_unlock(&shard->mutex);
    }
}

struct visit {
    struct offset_table *table;
    struct slice topic;
    offset_visitor *function;
    void *context;
};

static void visit_entry(const struct visit *v, struct shard *shard, struct entry *entry) {
    if (entry == NULL || entry->row.count == 0) return;
    size_t earlier_count = entry->row.count;
    if (v->function(v->context, entry->topic, entry->group, &entry->row))
        note_change(v->table, shard, entry, earlier_count);
}

static void visit_group(const struct visit *v, struct shard *shard, const struct table *topics) {
    if (topics == NULL) return;
    if (v->topic.data != NULL) {
        visit_entry(v, shard, table_get(topics, v->topic));
        return;
    }
    TABLE_FOR_EACH (topic, topics) visit_entry(v, shard, topic->value);
}

void offset_table_visit(struct offset_table *table, struct slice topic, struct slice group,
                        offset_visitor *visit, void *context) {
    struct visit v = {table, topic, visit, context};
    if (group.data != NULL) {
        struct shard *shard = lock_shard(table, group);
        visit_group(&v, shard, table_get(&shard->groups, group));
        uv_mutex_unlock(&shard->mutex);
        return;
    }
    for (struct shard *shard = table->shards; shard < table->shards + SHARD_COUNT; shard++) {
        uv_mutex_lock(&shard->mutex);
        TABLE_FOR_EACH (each, &shard->groups) visit_group(&v, shard, each->value);
        uv_mutex_unlock(&shard->mutex);
    }
}

void offset_table_collect(struct offset_table *table, struct meta_batch *batch) {
    struct buf value = {0};
    for (struct shard *shard = table->shards; shard < table->shards + SHARD_COUNT; shard++) {
        uv_mutex_lock(&shard->mutex);
        LIST_FOR_EACH (link, &shard->changed) {
            struct entry *entry = CONTAINER_OF(link, struct entry, link);
            value.size = 0;
            if (entry->row.epoch == ROW_EPOCH_UNSAVED) entry->row.epoch = next_epoch(table);
            if (entry->row.count > 0) offset_row_encode(&entry->row, &value);
            meta_batch_add(batch, value.size > 0 ? META_PUT : META_DELETE, META_CONSUMER_OFFSETS,
                           slice_text(entry->key), buf_slice(&value));
            entry->changed = false;
            list_remove(link);
            list_append(&shard->saving, link);
        }
        uv_mutex_unlock(&shard->mutex);
    }
    buf_free(&value);
}

void offset_table_settle(struct offset_table *table, bool saved) {
    for (struct shard *shard = table->shards; shard < table->shards + SHARD_COUNT; shard++) {
        uv_mutex_lock(&shard->mutex);
        LIST_FOR_EACH (link, &shard->saving) {
            struct entry *entry = CONTAINER_OF(link, struct entry, link);
            list_remove(link);
            if (!saved) mark_changed(shard, entry);
            if (saved && entry->row.count == 0) entry_remove(table, shard, entry);
        }
        uv_mutex_unlock(&shard->mutex);
    }
}

uint64_t offset_table_version(struct offset_table *table) {
    uint64_t version = 0;
    for (struct shard *shard = table->shards; shard < table->shards + SHARD_COUNT; shard++) {
        uv_mutex_lock(&shard->mutex);
        version += shard->version;
        uv_mutex_unlock(&shard->mutex);
    }
    return version;
}
