#include "store/queue/queue.h"

#include <stdlib.h>

void queue_table_init(struct queue_table *t) {
    *t = (struct queue_table){.lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};
}

static void topic_free(void *value) {
    struct queue_topic *topic = value;
    free(topic->queues);
    free((void *)topic->name.data);
    free(topic);
}

void queue_table_free(struct queue_table *t) {
    for (size_t i = 0; i < t->count; i++) {
        buf_free(&t->all[i]->tail);
        free(t->all[i]);
    }
    free(t->all);
    table_free(&t->topics, topic_free);
}

struct queue *queue_table_find(struct queue_table *t, struct slice topic, int32_t id) {
    pthread_rwlock_rdlock(&t->lock);
    const struct queue_topic *found = table_get(&t->topics, topic);
    struct queue *queue =
        found != NULL && id >= 0 && (size_t)id < found->queue_count ? found->queues[id] : NULL;
    pthread_rwlock_unlock(&t->lock);
    return queue;
}

struct queue_topic *queue_table_topic(struct queue_table *t, struct slice topic) {
    pthread_rwlock_wrlock(&t->lock);
    struct queue_topic *found = table_get(&t->topics, topic);
    if (found == NULL) {
        found = mem_alloc(sizeof *found);
        found->name = slice_of(slice_dup(topic), topic.size);
        table_put(&t->topics, topic, found);
    }
    pthread_rwlock_unlock(&t->lock);
    return found;
}

static struct queue *add_locked(struct queue_table *t, struct queue_topic *topic, int32_t id) {
    size_t count = topic->queue_count;
    ARRAY_RESERVE(topic->queues, topic->queue_count, (size_t)id + 1);
    memset(topic->queues + count, 0, (topic->queue_count - count) * sizeof *topic->queues);
    if (topic->queues[id] != NULL) return topic->queues[id];
    struct queue *queue = mem_alloc(sizeof *queue);
    *queue = (struct queue){.topic = topic, .id = id, .lock = PTHREAD_MUTEX_INITIALIZER};
    ARRAY_RESERVE(t->all, t->capacity, t->count + 1);
    t->all[t->count++] = queue;
    return topic->queues[id] = queue;
}

struct queue *queue_table_get(struct queue_table *t, struct slice topic, int32_t id) {
    CRK_ASSERT(id >= 0 && id < STORE_QUEUES_PER_TOPIC_MAX);
    struct queue *queue = queue_table_find(t, topic, id);
    if (queue != NULL) return queue;
    struct queue_topic *owner = queue_table_topic(t, topic);
    pthread_rwlock_wrlock(&t->lock);
    queue = add_locked(t, owner, id);
    pthread_rwlock_unlock(&t->lock);
    return queue;
}

struct queue *queue_table_at(struct queue_table *t, size_t index) {
    pthread_rwlock_rdlock(&t->lock);
    struct queue *queue = index < t->count ? t->all[index] : NULL;
    pthread_rwlock_unlock(&t->lock);
    return queue;
}

void queue_table_visit_topic(struct queue_table *t, struct queue_topic *topic,
                             void (*visit)(struct queue *queue, void *context), void *context) {
    pthread_rwlock_rdlock(&t->lock);
    for (size_t id = 0; id < topic->queue_count; id++)
        if (topic->queues[id] != NULL) visit(topic->queues[id], context);
    pthread_rwlock_unlock(&t->lock);
}

void queue_entry_encode(uint8_t *at, const struct queue_entry *entry) {
    store_be64(at, (uint64_t)entry->log_offset);
    store_be32(at + 8, (uint32_t)entry->size);
    store_be64(at + 12, (uint64_t)entry->tags_code);
}

void queue_add(struct queue *queue, const struct queue_entry *entry) {
    pthread_mutex_lock(&queue->lock);
    if (queue->min == queue->max) queue->since = entry->log_offset;
    queue_entry_encode(buf_extend(&queue->tail, QUEUE_ENTRY_SIZE), entry);
    queue->max++;
    pthread_mutex_unlock(&queue->lock);
}

static void set_bounds(struct queue *queue, int64_t min, int64_t max) {
    buf_free(&queue->tail);
    queue->tail_offset = max;
    queue->min = min;
    queue->max = max;
}

void queue_restart(struct queue *queue, int64_t offset) {
    pthread_mutex_lock(&queue->lock);
    queue->generation++;
    queue->files_are_stale = true;
    queue->damaged_from = queue->damaged_to = 0;
    set_bounds(queue, offset, offset);
    pthread_mutex_unlock(&queue->lock);
}

void queue_restore(struct queue *queue, int64_t min, int64_t max) {
    pthread_mutex_lock(&queue->lock);
    set_bounds(queue, min, max);
    pthread_mutex_unlock(&queue->lock);
}

void queue_mark_damaged(struct queue *queue, int64_t from, int64_t to) {
    pthread_mutex_lock(&queue->lock);
    from = MAX(from, queue->min);
    to = MIN(to, queue->tail_offset);
    /* Readers keep running into a mark while its rebuild is under way. If that stretched it over
     * newer entries, the rebuild of a busy queue would have to start again each time. */
    bool known = from >= queue->damaged_from && from < queue->damaged_to;
    if (from < to && !known) {
        bool first = queue->damaged_from == queue->damaged_to;
        queue->damaged_from = first ? from : MIN(from, queue->damaged_from);
        queue->damaged_to = first ? to : MAX(to, queue->damaged_to);
    }
    pthread_mutex_unlock(&queue->lock);
}

struct slice queue_topic(const struct queue *queue) {
    return queue->topic->name;
}

int32_t queue_id(const struct queue *queue) {
    return queue->id;
}

int64_t queue_min_offset(const struct queue *queue) {
    if (queue == NULL) return 0;
    int64_t min = queue->min, as_of = queue->floor_as_of, floor = queue->floor;
    if (floor <= min) return min;
    int64_t max = queue->max; /* Before `since`, which a first message sets before it. */
    return queue->since < as_of ? MIN(floor, max) : min;
}

void queue_set_floor(struct queue *queue, int64_t floor, int64_t as_of) {
    queue->floor = floor; /* First, so that no reader pairs an old floor with a new `as_of`. */
    queue->floor_as_of = as_of;
}

int64_t queue_max_offset(const struct queue *queue) {
    return queue != NULL ? queue->max : 0;
}

uint64_t queue_generation(const struct queue *queue) {
    return queue->generation;
}

void queue_watch(struct queue *queue, size_t watcher) {
    CRK_ASSERT(watcher < 64);
    queue->watchers |= UINT64_C(1) << watcher;
}
