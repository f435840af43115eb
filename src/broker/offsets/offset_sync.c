/* The rows that the table takes from the store or a slave, and those that it gives the store. */
#include "broker/offsets/offset_shards.h"

/* A slave's consumer that has followed a reset must not be sent back to it by the master's row. */
static void keep_fences(const struct offset_row *old, struct offset_row *row) {
    if (old->epoch != row->epoch || old->generation != row->generation) return;
    for (size_t id = 0; id < MIN(old->fence_count, row->fence_count); id++)
        if (fence_is_waiting(&row->fences[id]) && old->fences[id].target == row->fences[id].target)
            row->fences[id] = old->fences[id];
}

void offset_table_replace(struct offset_table *table, struct slice topic, struct slice group,
                          struct offset_row *row, bool unsaved) {
    if (row->fence_count > 0) table->has_had_fences = true;
    struct offset_shard *shard = shard_lock(table, group);
    struct offset_entry *entry = shard_find(shard, topic, group);
    if (entry != NULL) {
        keep_fences(&entry->row, row);
        shard_discard(table, shard, entry);
    }
    if (row->count > 0) {
        entry = shard_add(table, shard, topic, group);
        entry->row = *row;
        table->queues += row->count;
        shard->version++;
        if (unsaved) shard_mark_changed(shard, entry);
    }
    uv_mutex_unlock(&shard->mutex);
}

bool offset_table_merge(struct offset_table *table, struct slice topic, struct slice group,
                        struct progress *progress) {
    if (progress_is_empty(progress)) return true;
    struct offset_shard *shard = shard_lock(table, group);
    struct offset_entry *entry = shard_find(shard, topic, group);
    bool fits = shards_have_room(table, entry, (int32_t)progress->made.count - 1);
    struct offset_row fresh = {0}, *row = entry != NULL ? &entry->row : &fresh;
    size_t earlier_count = row->count;
    if (fits && progress_merge(progress, row)) {
        if (entry == NULL) entry = shard_add(table, shard, topic, group);
        if (row == &fresh) entry->row = fresh;
        shard_note_change(table, shard, entry, earlier_count);
    }
    uv_mutex_unlock(&shard->mutex);
    return fits;
}

void offset_table_drop_unsaved(struct offset_table *table) {
    for (struct offset_shard *shard = table->shards; shard < table->shards + SHARD_COUNT; shard++) {
        uv_mutex_lock(&shard->mutex);
        LIST_FOR_EACH (link, &shard->changed)
            shard_discard(table, shard, CONTAINER_OF(link, struct offset_entry, link));
        uv_mutex_unlock(&shard->mutex);
    }
}

static void retain_in_shard(struct offset_table *table, struct offset_shard *shard,
                            const struct table *stored, const struct table *unstored) {
    struct list doomed;
    list_init(&doomed);
    TABLE_FOR_EACH (group, &shard->groups) {
        const struct table *topics = group->value;
        TABLE_FOR_EACH (topic, topics) {
            struct offset_entry *entry = topic->value;
            if (table_get(stored, slice_text(entry->key)) != NULL) continue;
            shard_mark_changed(shard, entry);
            if (table_get(unstored, slice_text(entry->key)) != NULL) continue;
            list_remove(&entry->link);
            list_append(&doomed, &entry->link);
        }
    }
    /* Afterwards, since a group's table is freed with its last row. */
    LIST_FOR_EACH (link, &doomed)
        shard_discard(table, shard, CONTAINER_OF(link, struct offset_entry, link));
}

void offset_table_retain(struct offset_table *table, const struct table *stored,
                         const struct table *unstored) {
    for (struct offset_shard *shard = table->shards; shard < table->shards + SHARD_COUNT; shard++) {
        uv_mutex_lock(&shard->mutex);
        retain_in_shard(table, shard, stored, unstored);
        uv_mutex_unlock(&shard->mutex);
    }
}

void offset_table_collect(struct offset_table *table, struct meta_batch *batch) {
    struct buf value = {0};
    for (struct offset_shard *shard = table->shards; shard < table->shards + SHARD_COUNT; shard++) {
        uv_mutex_lock(&shard->mutex);
        LIST_FOR_EACH (link, &shard->changed) {
            struct offset_entry *entry = CONTAINER_OF(link, struct offset_entry, link);
            value.size = 0;
            if (entry->row.epoch == ROW_EPOCH_UNSAVED) entry->row.epoch = shards_next_epoch(table);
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
    for (struct offset_shard *shard = table->shards; shard < table->shards + SHARD_COUNT; shard++) {
        uv_mutex_lock(&shard->mutex);
        LIST_FOR_EACH (link, &shard->saving) {
            struct offset_entry *entry = CONTAINER_OF(link, struct offset_entry, link);
            list_remove(link);
            if (!saved) shard_mark_changed(shard, entry);
            if (saved && entry->row.count == 0) shard_remove(table, shard, entry);
        }
        uv_mutex_unlock(&shard->mutex);
    }
}
