#include "broker/offsets/offset_shards.h"

#include <stdlib.h>

#include "common/base/list_index.h"

struct offset_table *offset_table_create(struct offset_limits limits) {
    struct offset_table *table = mem_alloc(sizeof *table);
    table->limits = limits;
    uint64_t random;
    CRK_ASSERT(uv_random(NULL, NULL, &random, sizeof random, 0, NULL) == 0);
    table->last_epoch = (int64_t)(random >> 3 << 1);
    for (struct offset_shard *shard = table->shards; shard < table->shards + SHARD_COUNT; shard++) {
        CRK_ASSERT(uv_mutex_init(&shard->mutex) == 0);
        list_init(&shard->changed);
        list_init(&shard->saving);
    }
    return table;
}

static void entry_free(void *value) {
    struct offset_entry *entry = value;
    offset_row_clear(&entry->row);
    free(entry->key);
    free(entry);
}

static void group_free(void *topics) {
    table_free(topics, entry_free);
    free(topics);
}

void offset_table_free(struct offset_table *table) {
    for (struct offset_shard *shard = table->shards; shard < table->shards + SHARD_COUNT; shard++) {
        table_free(&shard->groups, group_free);
        table_free(&shard->by_topic, free);
        uv_mutex_destroy(&shard->mutex);
    }
    free(table);
}

struct offset_shard *shard_lock(struct offset_table *table, struct slice group) {
    struct offset_shard *shard = &table->shards[table_hash(group) >> (64 - SHARD_BITS)];
    uv_mutex_lock(&shard->mutex);
    return shard;
}

struct offset_entry *shard_find(const struct offset_shard *shard, struct slice topic,
                                struct slice group) {
    const struct table *topics = table_get(&shard->groups, group);
    return topics != NULL ? table_get(topics, topic) : NULL;
}

struct offset_entry *shard_add(struct offset_table *table, struct offset_shard *shard,
                               struct slice topic, struct slice group) {
    struct table *topics = table_get(&shard->groups, group);
    if (topics == NULL) {
        topics = mem_alloc(sizeof *topics);
        table_put(&shard->groups, group, topics);
    }
    struct offset_entry *entry = mem_alloc(sizeof *entry);
    list_init(&entry->link);
    entry->key = mem_printf("%.*s@%.*s", SLICE_ARG(topic), SLICE_ARG(group));
    entry->topic = slice_of(entry->key, topic.size);
    entry->group = slice_of(entry->key + topic.size + 1, group.size);
    table_put(topics, topic, entry);
    list_append(list_index_ensure(&shard->by_topic, topic), &entry->of_topic);
    table->rows++;
    return entry;
}

void shard_remove(struct offset_table *table, struct offset_shard *shard,
                  struct offset_entry *entry) {
    struct table *topics = table_get(&shard->groups, entry->group);
    table_remove(topics, entry->topic);
    list_index_remove(&shard->by_topic, entry->topic, &entry->of_topic);
    if (topics->count == 0) group_free(table_remove(&shard->groups, entry->group));
    entry_free(entry);
    table->rows--;
}

void shard_mark_changed(struct offset_shard *shard, struct offset_entry *entry) {
    if (entry->changed) return;
    entry->changed = true;
    list_remove(&entry->link);
    list_append(&shard->changed, &entry->link);
}

void shard_note_change(struct offset_table *table, struct offset_shard *shard,
                       struct offset_entry *entry, size_t earlier_count) {
    if (entry->row.count != earlier_count) table->queues += entry->row.count - earlier_count;
    shard->version++;
    shard_mark_changed(shard, entry);
}

bool shards_have_room(struct offset_table *table, const struct offset_entry *entry,
                      int32_t queue_id) {
    if (entry == NULL && table->rows >= table->limits.rows) return false;
    size_t count = entry != NULL ? entry->row.count : 0, needed = (size_t)queue_id + 1;
    return needed <= count || table->queues + (needed - count) <= table->limits.queues;
}

int64_t shards_next_epoch(struct offset_table *table) {
    return atomic_fetch_add(&table->last_epoch, 2) + 2;
}

void shard_discard(struct offset_table *table, struct offset_shard *shard,
                   struct offset_entry *entry) {
    table->queues -= entry->row.count;
    list_remove(&entry->link);
    shard_remove(table, shard, entry);
    shard->version++;
}

uint64_t offset_table_version(struct offset_table *table) {
    uint64_t version = 0;
    for (struct offset_shard *shard = table->shards; shard < table->shards + SHARD_COUNT; shard++) {
        uv_mutex_lock(&shard->mutex);
        version += shard->version;
        uv_mutex_unlock(&shard->mutex);
    }
    return version;
}
