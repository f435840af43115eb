#include "store/retention/expire.h"

#include <stdlib.h>

#include "common/base/log.h"
#include "store/index/index.h"

enum { ENTRIES_PER_PROBE = 64 };

struct search {
    struct store *store;
    int64_t log_min;
    struct queue_file_cache cache;
    struct store_reader *reader; /* NULL if the records have gone already. */
};

/* Moves `offset` to the first entry that is no filler, or to `end`. */
static int skip_fillers(struct search *s, struct queue *queue, int64_t *offset, int64_t end,
                        struct queue_entry *entry, crk_error *err) {
    uint8_t bytes[ENTRIES_PER_PROBE * QUEUE_ENTRY_SIZE];
    while (*offset < end) {
        size_t count = (size_t)MIN(end - *offset, ENTRIES_PER_PROBE);
        int status = queue_files_read(&s->store->queue_files, &s->cache, queue, *offset, true,
                                      bytes, &count, err);
        if (status != CRK_OK) return status;
        if (count == 0) return CRK_ECORRUPT; /* Its topic has just been deleted. */
        for (size_t i = 0; i < count; i++, ++*offset) {
            *entry = queue_entry_decode(bytes + i * QUEUE_ENTRY_SIZE);
            if (!queue_entry_is_filler(entry))
                return entry->size >= RECORD_SIZE_MIN ? CRK_OK : CRK_ECORRUPT;
        }
    }
    return CRK_OK;
}

/* Sets `range->to` to the first message that stays, or to `max`. */
static int find_min(struct search *s, struct expired_range *range, int64_t max, crk_error *err) {
    struct queue_entry entry;
    int64_t low = range->from, high = max;
    /* The first probe is at the start, since a quiet queue often has nothing to lose. */
    for (int64_t middle = low; low < high; middle = low + (high - low) / 2) {
        int64_t found = middle;
        int status = skip_fillers(s, range->queue, &found, high, &entry, err);
        if (status != CRK_OK) return status;
        if (found < high && entry.log_offset < s->log_min)
            low = found + 1;
        else
            high = middle;
    }
    /* A damaged entry could have led the search past messages that stay. */
    struct record last;
    if (low > range->from && s->reader != NULL &&
        !read_one_quietly(s->reader, range->queue, low - 1, &last))
        return CRK_ECORRUPT;
    range->to = low;
    return skip_fillers(s, range->queue, &range->to, max, &entry, err);
}

static int raise_queue(struct search *s, struct queue *queue, struct expired_ranges *ranges,
                       crk_error *err) {
    pthread_mutex_lock(&queue->lock);
    struct expired_range range = {queue, queue->min, queue->min};
    uint64_t generation = queue->generation;
    int64_t max = queue->max;
    bool untouched = queue->since >= s->log_min;
    pthread_mutex_unlock(&queue->lock);
    int status = untouched ? CRK_OK : find_min(s, &range, max, err);
    if (status == CRK_ECORRUPT) {
        /* Its rebuild puts fillers where records have gone, and a later round passes them. */
        if (queue->generation == generation) queue_mark_damaged(queue, range.from, max);
        if (s->reader != NULL) chore_request(s->store->rebuilder, 0);
        return CRK_OK;
    }
    if (status != CRK_OK || range.to == range.from) return status;
    pthread_mutex_lock(&queue->lock);
    bool current = queue->generation == generation;
    if (current) queue->min = range.to;
    pthread_mutex_unlock(&queue->lock);
    if (!current) return CRK_OK;
    ARRAY_RESERVE(ranges->items, ranges->capacity, ranges->count + 1);
    ranges->items[ranges->count++] = range;
    return CRK_OK;
}

static int raise_all(struct search *s, struct expired_ranges *ranges, crk_error *err) {
    struct store *store = s->store;
    struct queue *queue;
    int status = CRK_OK;
    for (size_t i = 0; status == CRK_OK && (queue = queue_table_at(&store->queues, i)) != NULL; i++)
        status = raise_queue(s, queue, ranges, err);
    queue_file_cache_free(&s->cache);
    if (status != CRK_OK) return status;
    pthread_mutex_lock(&store->derive_lock);
    store->min = s->log_min;
    pthread_mutex_unlock(&store->derive_lock);
    return CRK_OK;
}

int expire_raise_min(struct store *store, int64_t log_min, struct expired_ranges *ranges,
                     crk_error *err) {
    int status = store_flush(store, err);
    if (status != CRK_OK) return status;
    CRK_ASSERT(log_min >= store->min && log_min < store->synced);
    struct search search = {store, log_min, .reader = store_reader_create(store, true)};
    status = raise_all(&search, ranges, err);
    store_reader_free(search.reader);
    return status;
}

int expire_follow_missing_start(struct store *store, crk_error *err) {
    int64_t begin = segments_next_base(&store->segments, store->min);
    if (begin <= store->min) return CRK_OK;
    log_warn("the segments from offset %jd to %jd are missing: the log now begins after them",
             (intmax_t)store->min, (intmax_t)begin);
    if (begin > store->readable) {
        log_error("changes to topics, groups and offsets between log offsets %jd and %jd are lost",
                  (intmax_t)store->readable, (intmax_t)begin);
        store->readable = begin;
    }
    struct expired_ranges ranges = {0};
    int status = raise_all(&(struct search){.store = store, .log_min = begin}, &ranges, err);
    free(ranges.items);
    return status;
}

static int remove_below(struct segments *s, int64_t end, crk_error *err) {
    int status = CRK_OK;
    for (int64_t base; status == CRK_OK && (base = segments_begin(s)) + s->size <= end;)
        status = segments_remove(s, base, err);
    return status;
}

int expire_remove_segments(struct store *store, crk_error *err) {
    struct segments *s = &store->segments;
    if (segments_end(s) <= store->min || segments_begin(s) >= store->min) return CRK_OK;
    int status = checkpoint_take(store, err);
    if (status == CRK_OK) status = checkpoint_take(store, err); /* Its backup too. */
    if (status == CRK_OK) return remove_below(s, store->min, err);
    /* Only deleting can make room for a checkpoint now. The last one has all that these segments
     * said of topics and offsets, and recovery follows a log whose start is missing. */
    if (status == CRK_ENOSPC)
        remove_below(s, MIN(store->min, store->checkpoint_offset), &(crk_error){0});
    return status;
}

struct sweep {
    const char *directory;
    int64_t kept_from; /* The name of the first file that stays. */
};

static int remove_if_below(void *context, const char *name, crk_error *err) {
    const struct sweep *sweep = context;
    int64_t base;
    if (!segment_name_parse(name, &base) || base >= sweep->kept_from) return CRK_OK;
    char *path = mem_printf("%s/%s", sweep->directory, name);
    int status = file_remove(path, err);
    free(path);
    return status;
}

/* The last file stays, since Apache learns the queue's next offset from it. */
static int sweep_queue(struct queue_files *files, struct queue *queue, crk_error *err) {
    pthread_mutex_lock(&files->write_lock);
    pthread_mutex_lock(&queue->lock);
    int64_t first = queue_files_first(files, MAX(MIN(queue->min, queue->tail_offset - 1), 0));
    pthread_mutex_unlock(&queue->lock);
    int status = CRK_OK;
    if (first > 0) {
        char *directory = queue_files_directory(files, queue);
        struct sweep sweep = {directory, first * QUEUE_ENTRY_SIZE};
        status = file_list(directory, remove_if_below, &sweep, err);
        free(directory);
    }
    pthread_mutex_unlock(&files->write_lock);
    return status;
}

int expire_remove_derived(struct store *store, crk_error *err) {
    index_expire(store, store->min);
    struct queue *queue;
    int status = CRK_OK;
    for (size_t i = 0; status == CRK_OK && (queue = queue_table_at(&store->queues, i)) != NULL; i++)
        status = sweep_queue(&store->queue_files, queue, err);
    return status;
}
