/* The one place where readable records become queue entries and metadata, whether they have just
 * been appended, have just been synced, or are being replayed. */
#include "common/base/log.h"
#include "common/protocol/names.h"
#include "common/protocol/properties.h"
#include "store/check/damage.h"
#include "store/index/index.h"
#include "store/internal.h"

#define QUEUE_OFFSET_MAX (INT64_MAX / 2 / QUEUE_ENTRY_SIZE)

bool derive_has_queue(const struct record *record) {
    int32_t transaction = record->sys_flag & SYS_FLAG_TRANSACTION_MASK;
    return transaction != SYS_FLAG_PREPARED && transaction != SYS_FLAG_ROLLBACK;
}

static int64_t delay_ms_of(const struct store_options *options, size_t queue_id) {
    static const int64_t default_s[] = {1,   5,   10,  30,  60,  120,  180,  240,  300,
                                        360, 420, 480, 540, 600, 1200, 1800, 3600, 7200};
    if (options->delay_count == 0)
        return default_s[MIN(queue_id, ARRAY_SIZE(default_s) - 1)] * 1000;
    return options->delays_ms[MIN(queue_id, options->delay_count - 1)];
}

int32_t derive_tags_code(struct slice properties, struct slice more_properties) {
    struct slice tag = properties_get(more_properties, PROPERTY_TAGS);
    return java_hash(0, tag.size > 0 ? tag : properties_get(properties, PROPERTY_TAGS));
}

static bool holds_delayed(struct slice topic) {
    return slice_equal(topic, SLICE(SCHEDULE_TOPIC));
}

/* The entry of a delayed message holds when it is due. */
static int64_t tags_code_of(const struct store *store, const struct record *record) {
    if (!holds_delayed(record->topic)) return derive_tags_code(record->properties, SLICE_NONE);
    return MIN(record->store_ms, INT64_MAX / 2) +
           delay_ms_of(&store->options, (size_t)record->queue_id);
}

struct queue_entry derive_entry(const struct store *store, const struct record *record) {
    return (struct queue_entry){record->log_offset, (int32_t)record->bytes.size,
                                tags_code_of(store, record)};
}

static void announce_queue(struct store *store, struct queue *queue) {
    if (queue->watchers == 0) return;
    uint64_t watchers = atomic_exchange(&queue->watchers, 0);
    if (store->observer.queue_changed != NULL)
        store->observer.queue_changed(store->observer.context, queue, watchers);
}

void derive_empty_queue(struct queue *queue, void *store) {
    queue_restart(queue, 0);
    announce_queue(store, queue);
}

void derive_deletion(struct store *store, const struct meta_change *change) {
    if (change->kind == META_TOPIC && change->op == META_DELETE)
        queue_table_visit_topic(&store->queues, queue_table_topic(&store->queues, change->key),
                                derive_empty_queue, store);
}

static void derive_meta(struct store *store, const struct record *record) {
    /* Metadata from before the store was last imported has been overruled. */
    if (record->log_offset < store->sealed_from) return;
    struct meta_change change;
    for (struct slice rest = meta_changes_of(record); meta_change_next(&rest, &change);) {
        derive_deletion(store, &change);
        if (record->log_offset >= store->seed_offset)
            meta_apply(store, &change, record->log_offset, record->log_offset);
    }
}

/* Only a foreign record can fail this: its checksum covers neither field. */
bool derive_names_a_queue(const struct record *record) {
    struct slice topic = record->topic;
    return record->queue_id >= 0 && record->queue_id < STORE_QUEUES_PER_TOPIC_MAX &&
           record->queue_offset >= 0 && record->queue_offset <= QUEUE_OFFSET_MAX &&
           topic.size > 0 && topic.data[0] != '.' && memchr(topic.data, '/', topic.size) == NULL &&
           memchr(topic.data, '\0', topic.size) == NULL;
}

bool derive_may_begin_queue(const struct record *record) {
    return derive_names_a_queue(record) && record->queue_offset <= QUEUE_OFFSET_MAX / 2;
}

/* Brings the queue's end to a record that is out of step with it. False if that makes no sense. */
static bool realign(struct store *store, struct queue *queue, const struct record *record) {
    int64_t missing = record->queue_offset - queue->max;
    /* Its earlier messages have expired, or Apache deleted the topic and made it again. */
    if (queue->min == queue->max || record->queue_offset == 0) {
        if (!derive_may_begin_queue(record)) return false;
        queue_restart(queue, record->queue_offset);
        return true;
    }
    if (missing < 0 || missing > (record->log_offset - store->min) / RECORD_SIZE_MIN) return false;
    log_error("messages %jd to %jd of queue %d of %.*s are lost; consumers will pass over them",
              (intmax_t)queue->max, (intmax_t)record->queue_offset - 1, queue->id,
              SLICE_ARG(record->topic));
    damage_note(store);
    for (; missing > 0; missing--) queue_add(queue, &QUEUE_ENTRY_FILLER);
    return true;
}

/* Whether the seed says that the record's topic was deleted later. */
static bool is_overruled(const struct store *store, const struct record *record,
                         const struct queue *queue) {
    return record->log_offset < store->seed_offset &&
           (!queue->seeded || record->log_offset < queue->seeded_since);
}

static void add_entry(struct store *store, struct queue *queue, struct queue_entry entry) {
    queue_add(queue, &entry);
    atomic_store_explicit(&store->entry_count, store->entry_count + 1, memory_order_relaxed);
    announce_queue(store, queue);
}

static void derive_message(struct store *store, const struct record *record, struct queue *queue) {
    if (queue == NULL && derive_names_a_queue(record))
        queue = store_queue(store, record->topic, record->queue_id);
    if (queue != NULL && is_overruled(store, record, queue)) return;
    if (queue == NULL || (record->queue_offset != queue->max && !realign(store, queue, record))) {
        log_limited(
            LOG_LEVEL_ERROR,
            "the record at log offset %jd has no place in a queue (%.*s, queue %d, offset %jd)",
            (intmax_t)record->log_offset, SLICE_ARG(record->topic), record->queue_id,
            (intmax_t)record->queue_offset);
        return;
    }
    add_entry(store, queue, derive_entry(store, record));
}

bool derive_appended(struct store *store, const struct append_item *item) {
    struct queue *queue = item->queue;
    if (item->queue_offset != queue->max || item->log_offset < store->seed_offset ||
        holds_delayed(queue->topic->name))
        return false;
    add_entry(store, queue,
              (struct queue_entry){item->log_offset, (int32_t)item->size, item->tags_code});
    store->last_record = item->log_offset;
    return true;
}

void derive_record(struct store *store, const struct record *record, struct queue *queue) {
    if (derive_has_queue(record))
        derive_message(store, record, queue);
    else
        derive_meta(store, record);
    store->last_record = record->log_offset;
}

void derive_announce_progress(struct store *store) {
    uv_cond_broadcast(&store->progressed);
    if (store->observer.progress != NULL) store->observer.progress(store->observer.context);
}

void derive_publish(struct store *store, int64_t end) {
    store->readable = end;
    derive_announce_progress(store);
    index_schedule(store->index);
    checkpoint_schedule(store);
}

int derive_from_log(struct store *store, int64_t end, crk_error *err) {
    struct log_scan scan = {&store->segments, store->readable, end, store->sealed_from, NULL};
    struct record record;
    int status;
    pthread_mutex_lock(&store->derive_lock);
    store->deriving_to = end;
    while ((status = log_scan_next(&scan, &record, err)) == CRK_OK)
        derive_record(store, &record, NULL);
    derive_publish(store, scan.offset);
    pthread_mutex_unlock(&store->derive_lock);
    log_scan_end(&scan);
    return status == CRK_ENOTFOUND ? CRK_OK : status;
}
