/* What commits, resets and pulls do to the table, and visits to its rows. */
#include "broker/offsets/offset_shards.h"

/* False if the row belongs to a later topic of that name. */
static bool take_generation(struct offset_row *row, int64_t generation) {
    if (row->count > 0 && row->generation > generation) return false;
    if (row->generation != generation) offset_row_clear(row);
    row->generation = generation;
    if (row->count == 0) row->epoch = ROW_EPOCH_UNSAVED;
    return true;
}

static enum commit_outcome commit_locked(struct offset_table *table, struct offset_shard *shard,
                                         const struct offset_key *key, int64_t offset,
                                         uint64_t now_ms) {
    struct offset_entry *entry = shard_find(shard, key->topic, key->group);
    if (!shards_have_room(table, entry, key->queue_id)) return COMMIT_TABLE_FULL;
    if (entry == NULL) entry = shard_add(table, shard, key->topic, key->group);
    struct offset_row *row = &entry->row;
    size_t earlier_count = row->count;
    if (!take_generation(row, key->topic_generation)) return COMMIT_UNCHANGED;
    struct fence *fence = offset_row_fence(row, key->queue_id);
    if (fence != NULL && !fence_admits_commit(fence, offset, now_ms)) return COMMIT_UNCHANGED;

    int64_t earlier = offset_row_get(row, key->queue_id);
    if (earlier == offset) return COMMIT_UNCHANGED;
    offset_row_set(row, key->queue_id, offset);
    bool was_changed = entry->changed;
    shard_note_change(table, shard, entry, earlier_count);
    if (earlier == OFFSET_NONE) return COMMIT_FIRST;
    return was_changed ? COMMIT_MOVED : COMMIT_UNSAVED;
}

enum commit_outcome offset_table_commit(struct offset_table *table, const struct offset_key *key,
                                        int64_t offset, uint64_t now_ms) {
    struct offset_shard *shard = shard_lock(table, key->group);
    enum commit_outcome outcome = commit_locked(table, shard, key, offset, now_ms);
    uv_mutex_unlock(&shard->mutex);
    return outcome;
}

bool offset_table_find(struct offset_table *table, const struct offset_key *key, int64_t *offset) {
    struct offset_shard *shard = shard_lock(table, key->group);
    const struct offset_entry *entry = shard_find(shard, key->topic, key->group);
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
    struct offset_shard *shard = shard_lock(table, key->group);
    struct offset_entry *entry = shard_find(shard, key->topic, key->group);
    bool fits = shards_have_room(table, entry, key->queue_id + count - 1);
    if (fits && entry == NULL) entry = shard_add(table, shard, key->topic, key->group);
    size_t earlier_count = fits ? entry->row.count : 0;
    if (fits && take_generation(&entry->row, key->topic_generation)) {
        for (int32_t i = 0; i < count; i++)
            offset_row_reset(&entry->row, key->queue_id + i, targets[i]);
        entry->row.epoch = shards_next_epoch(table) + 1;
        shard_note_change(table, shard, entry, earlier_count);
    }
    uv_mutex_unlock(&shard->mutex);
    return fits;
}

static struct fence *fence_of(const struct offset_entry *entry, const struct offset_key *key) {
    bool current = entry != NULL && entry->row.generation == key->topic_generation;
    return current ? offset_row_fence(&entry->row, key->queue_id) : NULL;
}

int64_t offset_table_steer(struct offset_table *table, const struct offset_key *key,
                           const struct fence_pull *pull, bool *unsaved) {
    if (!table->has_had_fences) return OFFSET_NONE;
    struct offset_shard *shard = shard_lock(table, key->group);
    struct offset_entry *entry = shard_find(shard, key->topic, key->group);
    struct fence *fence = fence_of(entry, key);
    int64_t instead = OFFSET_NONE;
    if (fence != NULL) {
        bool was_waiting = fence_is_waiting(fence);
        if (!fence_admits_pull(fence, pull)) instead = offset_row_get(&entry->row, key->queue_id);
        *unsaved = was_waiting && !fence_is_waiting(fence);
        if (*unsaved) shard_mark_changed(shard, entry);
    }
    uv_mutex_unlock(&shard->mutex);
    return instead;
}

void offset_table_note_served(struct offset_table *table, const struct offset_key *key,
                              int64_t from, int64_t next) {
    if (!table->has_had_fences) return;
    struct offset_shard *shard = shard_lock(table, key->group);
    struct fence *fence = fence_of(shard_find(shard, key->topic, key->group), key);
    if (fence != NULL) fence_note_served(fence, from, next);
    uv_mutex_unlock(&shard->mutex);
}

struct visit {
    struct offset_table *table;
    struct slice topic;
    offset_visitor *function;
    void *context;
};

static void visit_entry(const struct visit *v, struct offset_shard *shard,
                        struct offset_entry *entry) {
    if (entry == NULL || entry->row.count == 0) return;
    size_t earlier_count = entry->row.count;
    if (v->function(v->context, entry->topic, entry->group, &entry->row))
        shard_note_change(v->table, shard, entry, earlier_count);
}

static void visit_group(const struct visit *v, struct offset_shard *shard,
                        const struct table *topics) {
    if (topics == NULL) return;
    if (v->topic.data != NULL) {
        visit_entry(v, shard, table_get(topics, v->topic));
        return;
    }
    TABLE_FOR_EACH (topic, topics) visit_entry(v, shard, topic->value);
}

static void visit_topic(const struct visit *v, struct offset_shard *shard, struct list *entries) {
    if (entries == NULL) return;
    LIST_FOR_EACH (link, entries)
        visit_entry(v, shard, CONTAINER_OF(link, struct offset_entry, of_topic));
}

/* By topic even for all rows: that follows fewer pointers than each group's own table would. */
static void visit_shard(const struct visit *v, struct offset_shard *shard) {
    if (v->topic.data != NULL) {
        visit_topic(v, shard, table_get(&shard->by_topic, v->topic));
        return;
    }
    TABLE_FOR_EACH (each, &shard->by_topic) visit_topic(v, shard, each->value);
}

void offset_table_visit(struct offset_table *table, struct slice topic, struct slice group,
                        offset_visitor *visit, void *context) {
    struct visit v = {table, topic, visit, context};
    if (group.data != NULL) {
        struct offset_shard *shard = shard_lock(table, group);
        visit_group(&v, shard, table_get(&shard->groups, group));
        uv_mutex_unlock(&shard->mutex);
        return;
    }
    for (struct offset_shard *shard = table->shards; shard < table->shards + SHARD_COUNT; shard++) {
        uv_mutex_lock(&shard->mutex);
        visit_shard(&v, shard);
        uv_mutex_unlock(&shard->mutex);
    }
}
