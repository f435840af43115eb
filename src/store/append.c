#include "store/append.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "store/internal.h"

enum { PREPARE_RETRY_MS = 500 };

/* A batch mostly goes round a few queues, and the table's lock is shared by all loops. */
static struct queue *queue_for(struct append_batch *batch, struct store *store,
                               const struct record *draft) {
    if (batch->count == 0) memset(batch->recent, 0, sizeof batch->recent);
    if (!derive_has_queue(draft)) return NULL;
    struct queue **recent = &batch->recent[(uint32_t)draft->queue_id % APPEND_RECENT_QUEUES];
    if (*recent == NULL || (*recent)->id != draft->queue_id ||
        !slice_equal((*recent)->topic->name, draft->topic)) {
        *recent = store_queue(store, draft->topic, draft->queue_id);
        queue_prefetch(*recent);
    }
    return *recent;
}

int append_batch_add(struct append_batch *batch, struct store *store, const struct record *draft,
                     struct slice more_properties, bool joined, crk_error *err) {
    CRK_ASSERT(!joined || batch->count > 0);
    size_t start = batch->bytes.size;
    int status = record_encode(&batch->bytes, draft, more_properties, err);
    if (status != CRK_OK) return status;
    size_t size = batch->bytes.size - start;
    size_t group_size = size + (joined ? batch->items[batch->count - 1].group_size : 0);
    if ((int64_t)group_size + BLANK_MARKER_SIZE > store->segments.size) {
        batch->bytes.size = start;
        return crk_fail(err, CRK_ELIMIT,
                        "%zu bytes do not fit a log segment (mappedFileSizeCommitLog=%jd)",
                        group_size, (intmax_t)store->segments.size);
    }
    struct queue *queue = queue_for(batch, store, draft);
    int32_t tags_code = derive_tags_code(draft->properties, more_properties);
    ARRAY_RESERVE(batch->items, batch->capacity, batch->count + 1);
    batch->items[batch->count++] = (struct append_item){.queue = queue,
                                                        .size = (uint32_t)size,
                                                        .group_size = (uint32_t)group_size,
                                                        .tags_code = tags_code,
                                                        .joined = joined};
    return CRK_OK;
}

void append_batch_truncate(struct append_batch *batch, size_t count) {
    CRK_ASSERT(count <= batch->count);
    if (count == 0) batch->bytes.size = batch->count = 0;
    while (batch->count > count) batch->bytes.size -= batch->items[--batch->count].size;
}

void append_batch_free(struct append_batch *batch) {
    buf_free(&batch->bytes);
    free(batch->items);
    *batch = (struct append_batch){0};
}

/* Items that follow each other in the log and go out in one write. */
struct run {
    struct append_item *items;
    size_t count;
    uint8_t *bytes;
    size_t size;
    bool write_failed;
};

/* Opens the segment for writing and maps it, so that loops can read it without a worker. */
static int prepare_segment(struct store *store, int64_t offset, struct segment **segment,
                           crk_error *err) {
    struct segment *pinned = NULL;
    int status = segments_open_for_writing(&store->segments, offset, segment, err);
    if (status == CRK_OK) status = segments_pin(&store->segments, offset, true, &pinned, err);
    segments_unpin(&store->segments, pinned);
    if (status != CRK_OK) return status;
    int64_t end = segments_base_of(&store->segments, offset) + store->segments.size;
    for (int64_t old = store->prepared_end; old < end;)
        if (atomic_compare_exchange_weak(&store->prepared_end, &old, end)) break;
    return CRK_OK;
}

uint64_t append_prepare_next_segment(void *context) {
    struct store *store = context;
    struct segment *segment;
    crk_error err;
    if (prepare_segment(store, MIN(store->prepared_end, store->appended + store->segments.size),
                        &segment, &err) != CRK_OK) {
        obstacle_raise(store, OBSTACLE_SEGMENT, &err);
        pressure_note_space(store);
        return PREPARE_RETRY_MS;
    }
    obstacle_lift(store, OBSTACLE_SEGMENT);
    pressure_note_space(store);
    return CHORE_IDLE;
}

int append_ready_segment(struct store *store, crk_error *err) {
    if (store->active == NULL) {
        struct segment *segment;
        int status = prepare_segment(store, store->appended, &segment, err);
        if (status != CRK_OK) return status;
        store->active = segment;
    }
    if (store->soiled_until <= store->appended) return CRK_OK;
    /* Whole records that were refused may lie there, and must not come back after a crash. */
    int status = file_zero(&store->active->file, store->appended - store->active->base,
                           store->soiled_until - store->appended, err);
    if (status == CRK_OK) store->soiled_until = 0;
    return status;
}

int append_write(struct store *store, struct slice bytes, crk_error *err) {
    int status =
        file_write(&store->active->file, bytes, store->appended - store->active->base, err);
    if (store->write_failed != (status != CRK_OK)) store->write_failed = status != CRK_OK;
    if (status != CRK_OK) {
        store->soiled_until = store->appended + (int64_t)bytes.size;
        append_ready_segment(store, &(crk_error){0});
    }
    return status;
}

static size_t room_left(const struct store *store) {
    return (size_t)(store->active->base + store->segments.size - store->appended);
}

int append_close_segment(struct store *store, crk_error *err) {
    struct segment *next;
    int64_t next_base = store->active->base + store->segments.size;
    int status = prepare_segment(store, next_base, &next, err);
    if (status != CRK_OK) return status;
    uint8_t marker[BLANK_MARKER_SIZE];
    store_be32(marker, (uint32_t)room_left(store));
    store_be32(marker + 4, RECORD_MAGIC_BLANK);
    status = append_write(store, slice_of(marker, sizeof marker), err);
    if (status != CRK_OK) return status;
    store->active = next;
    store->appended = next_base;
    return CRK_OK;
}

/* Leaves an active segment with room for `size` bytes and a blank marker after them. */
static int make_room(struct store *store, size_t size, crk_error *err) {
    int status = append_ready_segment(store, err);
    if (status != CRK_OK || size + BLANK_MARKER_SIZE <= room_left(store)) return status;
    return append_close_segment(store, err);
}

/* Deletions take effect here for appends, and in derive.c for readers. */
static void restart_offsets(struct queue *queue, void *context) {
    (void)context;
    queue->next_offset = 0;
}

static void note_topic_changes(struct store *store, const struct record *record) {
    struct meta_change change;
    for (struct slice rest = meta_changes_of(record); meta_change_next(&rest, &change);) {
        if (change.kind != META_TOPIC) continue;
        struct queue_topic *topic = queue_table_topic(&store->queues, change.key);
        topic->deleted = change.op == META_DELETE;
        if (topic->deleted) queue_table_visit_topic(&store->queues, topic, restart_offsets, NULL);
    }
}

static void after_write(struct store *store, const struct run *run) {
    bool readable = store_derives_at_once(store);
    store->appended += (int64_t)run->size;
    if (readable) {
        pthread_mutex_lock(&store->derive_lock);
        store->deriving_to = store->appended;
    }
    const uint8_t *at = run->bytes;
    for (const struct append_item *item = run->items; item < run->items + run->count;
         at += item++->size) {
        if (item->queue != NULL && (!readable || derive_appended(store, item))) continue;
        struct record record;
        crk_error err;
        CRK_ASSERT(record_decode(slice_of(at, item->size), &record, &err) == CRK_OK);
        if (item->queue == NULL) note_topic_changes(store, &record);
        if (readable) derive_record(store, &record, item->queue);
    }
    if (readable) {
        derive_publish(store, store->appended);
        pthread_mutex_unlock(&store->derive_lock);
    }
}

/* The number of items in the group that begins at `first`, and whether it may be appended. */
static size_t measure_group(const struct append_item *first, const struct append_item *end,
                            bool *wanted) {
    const struct append_item *item = first;
    *wanted = true;
    do {
        if (item->queue != NULL && item->queue->topic->deleted) *wanted = false;
    } while (++item < end && item->joined);
    return (size_t)(item - first);
}

/* Places and seals as many whole groups as the active segment has room for. */
static void fill_run(struct store *store, struct run *run, const struct append_item *end,
                     int64_t now_ms) {
    size_t room = room_left(store) - BLANK_MARKER_SIZE;
    int64_t start = store->appended;
    for (struct append_item *item = run->items; item < end;) {
        bool wanted;
        size_t count = measure_group(item, end, &wanted);
        if (!wanted || run->size + item[count - 1].group_size > room) return;
        for (run->count += count; count > 0; count--, item++) {
            item->status = CRK_OK;
            item->log_offset = start + (int64_t)run->size;
            item->queue_offset = item->queue != NULL ? item->queue->next_offset++ : 0;
            record_seal(run->bytes + run->size, item->queue_offset, item->log_offset, now_ms);
            run->size += item->size;
        }
    }
}

/* Deals with the items from `run->items` on, as far as one write goes. */
static int append_run(struct store *store, struct run *run, const struct append_item *end,
                      crk_error *err) {
    bool wanted;
    size_t count = measure_group(run->items, end, &wanted);
    size_t size = run->items[count - 1].group_size;
    if (!wanted) {
        for (size_t i = 0; i < count; i++) run->items[i].status = CRK_ENOTFOUND;
        run->count = count;
        run->size = size;
        return CRK_OK;
    }
    int status = make_room(store, size, err);
    if (status != CRK_OK) return status;
    fill_run(store, run, end, clock_wall_ms());
    status = append_write(store, slice_of(run->bytes, run->size), err);
    if (status == CRK_OK) {
        after_write(store, run);
        return CRK_OK;
    }
    run->write_failed = true;
    for (size_t i = 0; i < run->count; i++)
        if (run->items[i].queue != NULL) run->items[i].queue->next_offset--;
    return status;
}

void append_announce(struct store *store) {
    if (store->append_listener != NULL) store->append_listener(store->append_context);
}

void append_schedule_chores(struct store *store) {
    flush_schedule(store);
    if (store->prepared_end - store->appended < store->segments.size / 2 &&
        !store->obstacles[OBSTACLE_SEGMENT].present)
        chore_request(store->preparer, 0);
}

int store_append(struct store *store, struct append_batch *batch) {
    if (batch->count == 0) return CRK_OK;
    const struct append_item *end = batch->items + batch->count;
    struct run run = {.items = batch->items, .bytes = batch->bytes.data};
    pthread_mutex_lock(&store->append_lock);
    batch->office = store->office.present;
    int status = pressure_check_writable(store, &batch->error);
    if (status == CRK_OK) status = store_health(store, &batch->error);
    while (status == CRK_OK && run.items < end) {
        status = append_run(store, &run, end, &batch->error);
        if (status == CRK_OK)
            run = (struct run){.items = run.items + run.count, .bytes = run.bytes + run.size};
    }
    append_announce(store);
    pthread_mutex_unlock(&store->append_lock);

    if (run.write_failed) flush_beyond_end(store);
    if (status == CRK_ENOTFOUND) status = batch->error.code = CRK_EIO; /* Not an item's topic. */
    for (struct append_item *item = run.items; item < end; item++) item->status = status;
    append_schedule_chores(store);
    return status;
}
