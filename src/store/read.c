#include "store/read.h"

#include <stdlib.h>
#include <uv.h>

#include "common/base/log.h"
#include "store/check/damage.h"
#include "store/internal.h"
#include "store/log/view.h"

enum {
    ENTRIES_PER_READ = 512,
    GLANCE_AHEAD = 4,        /* Records; a glance is quicker than one fetch from memory. */
    GLANCE_TAIL_SIZE = 320,  /* Holds the topic and the properties of most records. */
    WORK_PER_CLOCK = 4 * KIB /* Bytes glanced at, between readings of the clock. */
};

struct store_reader {
    struct store *store;
    struct log_view view;
    struct queue_file_cache files;
    bool quiet;  /* Leaves damage for others to report. */
    bool loaded; /* The last entry's record was needed. */
    size_t work; /* Since the clock was read. */
    uint8_t entries[ENTRIES_PER_READ * QUEUE_ENTRY_SIZE];
    struct slice records[READ_COUNT_MAX];
};

struct store_reader *store_reader_create(struct store *store, bool may_block) {
    struct store_reader *reader = mem_alloc(sizeof *reader);
    reader->store = store;
    reader->view.segments = &store->segments;
    reader->view.may_block = may_block;
    return reader;
}

bool store_reader_may_block(const struct store_reader *reader) {
    return reader->view.may_block;
}

void store_reader_release(struct store_reader *reader) {
    log_view_release(&reader->view);
}

void store_reader_free(struct store_reader *reader) {
    if (reader == NULL) return;
    store_reader_release(reader);
    queue_file_cache_free(&reader->files);
    free(reader);
}

/* Whether the entry or the record is at fault, only a pass over the log can tell. */
static int suspect_entry(struct store_reader *reader, struct queue *queue, int64_t offset,
                         crk_error *err) {
    struct store *store = reader->store;
    if (!reader->quiet) {
        int64_t file_end =
            queue_files_first(&store->queue_files, offset) + store->queue_files.entries_per_file;
        queue_mark_damaged(queue, offset, file_end);
        chore_request(store->rebuilder, 0);
    }
    return crk_fail(err, CRK_ECORRUPT,
                    "entry %jd of queue %d of %.*s is damaged, and is being rebuilt from the log",
                    (intmax_t)offset, queue->id, SLICE_ARG(queue->topic->name));
}

static int read_entries(struct store_reader *reader, struct queue *queue, int64_t offset,
                        size_t *count, crk_error *err) {
    int status = queue_files_read(&reader->store->queue_files, &reader->files, queue, offset,
                                  reader->view.may_block, reader->entries, count, err);
    return status == CRK_ECORRUPT ? suspect_entry(reader, queue, offset, err) : status;
}

static bool is_in_files(struct queue *queue, int64_t offset) {
    pthread_mutex_lock(&queue->lock);
    bool in_files = offset < queue->tail_offset;
    pthread_mutex_unlock(&queue->lock);
    return in_files;
}

static bool entry_is_plausible(const struct store *store, const struct queue_entry *entry) {
    return entry->log_offset >= 0 && entry->size >= RECORD_SIZE_MIN &&
           entry->log_offset <= store->deriving_to - entry->size;
}

/* CRK_ENOTFOUND if the record has expired or is lost. */
static int explain_bad_record(struct store_reader *reader, struct queue *queue, int64_t offset,
                              const struct queue_entry *entry, crk_error *err) {
    if (offset < queue->min)
        return crk_fail(err, CRK_ENOTFOUND, "message %jd has expired", (intmax_t)offset);
    if (is_in_files(queue, offset)) return suspect_entry(reader, queue, offset, err);
    error_set(
        err, CRK_ENOTFOUND, "message %jd of queue %d of %.*s is damaged in the log, at offset %jd",
        (intmax_t)offset, queue->id, SLICE_ARG(queue->topic->name), (intmax_t)entry->log_offset);
    damage_note(reader->store);
    log_limited(LOG_LEVEL_ERROR, "%s; consumers pass over it", err->message);
    return CRK_ENOTFOUND;
}

/* The intact record of a plausible entry. CRK_ENOTFOUND if it is gone or fails the glance. */
static int load_record(struct store_reader *reader, const struct read_query *query, int64_t offset,
                       const struct queue_entry *entry, struct record *record, crk_error *err) {
    const struct store *store = reader->store;
    const struct read_filter *filter = &query->filter;
    struct queue *queue = query->queue;
    struct slice bytes = SLICE_NONE;
    int status = log_view_get(&reader->view, entry->log_offset, (size_t)entry->size,
                              store->deriving_to, &bytes, err);
    if (status != CRK_OK && status != CRK_ENOTFOUND) return status;
    if (record_decode(bytes, record, err) != CRK_OK || record->log_offset != entry->log_offset ||
        record->queue_offset != offset || record->queue_id != queue->id ||
        !slice_equal(record->topic, queue->topic->name))
        return explain_bad_record(reader, queue, offset, entry, err);
    /* Any record may have cost a blocking reader a wait for the disk. */
    reader->work +=
        reader->view.may_block ? WORK_PER_CLOCK : RECORD_SIZE_MIN + record->properties.size;
    if (filter->glance != NULL && !filter->glance(filter->glance_context, record))
        return CRK_ENOTFOUND;
    if (log_record_is_intact(record, store->sealed_from)) return CRK_OK;
    return explain_bad_record(reader, queue, offset, entry, err);
}

static bool entry_passes(const struct read_filter *filter, int64_t offset, int64_t tags_code) {
    return filter->entry == NULL || filter->entry(filter->entry_context, offset, tags_code);
}

/* Looks at the entry at `result->next_offset`. CRK_ELIMIT if the result has no room for it. */
static int take_entry(struct store_reader *reader, const struct read_query *query,
                      const struct queue_entry *entry, struct read_result *result, crk_error *err) {
    const struct read_filter *filter = &query->filter;
    int64_t offset = result->next_offset;
    if (queue_entry_is_filler(entry)) return CRK_OK;
    if (!entry_is_plausible(reader->store, entry))
        return suspect_entry(reader, query->queue, offset, err);
    result->behind_bytes = reader->store->deriving_to - entry->log_offset;
    bool has_code = queue_entry_has_tags_code(entry);
    reader->loaded = !has_code || entry_passes(filter, offset, entry->tags_code);
    if (!reader->loaded) return CRK_OK;
    if (result->count > 0 && result->bytes + (size_t)entry->size > query->bytes_max)
        return CRK_ELIMIT;
    if (result->count == 0 && reader->view.pin_count == LOG_VIEW_PINS_MAX)
        store_reader_release(reader);
    struct record record;
    int status = load_record(reader, query, offset, entry, &record, err);
    if (status != CRK_OK) return status == CRK_ENOTFOUND ? CRK_OK : status;
    if (filter->entry != NULL && !has_code &&
        !entry_passes(filter, offset, derive_entry(reader->store, &record).tags_code))
        return CRK_OK;
    enum read_verdict verdict =
        filter->record != NULL ? filter->record(filter->record_context, &record) : READ_TAKE;
    result->stopped = verdict == READ_STOP;
    if (verdict != READ_TAKE) return CRK_OK;
    reader->records[result->count++] = record.bytes;
    result->bytes += record.bytes.size;
    return CRK_OK;
}

/* For a record after the one at `index`, of the `count` entries at hand. */
static void prefetch(const struct store_reader *reader, const struct read_filter *filter,
                     size_t index, size_t count) {
    bool glancing = filter->glance != NULL;
    index += glancing ? GLANCE_AHEAD : 1;
    if (index >= count || (filter->entry != NULL && !(glancing && reader->loaded))) return;
    struct queue_entry entry = queue_entry_decode(reader->entries + index * QUEUE_ENTRY_SIZE);
    if (!entry_is_plausible(reader->store, &entry)) return;
    int32_t from = glancing ? MAX(entry.size - GLANCE_TAIL_SIZE, 0) : 0;
    if (from > 0) log_view_prefetch(&reader->view, entry.log_offset, RECORD_SIZE_MIN);
    log_view_prefetch(&reader->view, entry.log_offset + from, (size_t)(entry.size - from));
}

static bool is_late(struct store_reader *reader, const struct read_query *query) {
    if (query->deadline_ns == 0 || reader->work < WORK_PER_CLOCK) return false;
    reader->work = 0;
    return uv_hrtime() >= query->deadline_ns;
}

static int take_entries(struct store_reader *reader, const struct read_query *query,
                        struct read_result *result, crk_error *err) {
    int64_t end = query->offset + (int64_t)MIN(MAX(query->scan_max, 1),
                                               (size_t)(result->max_offset - query->offset));
    size_t count_max = MIN(MAX(query->count_max, 1), READ_COUNT_MAX);
    reader->work = 0;
    /* Most reads match every entry, so the first step fetches no more than would then be needed. */
    for (size_t step = count_max; result->next_offset < end; step = ENTRIES_PER_READ) {
        size_t count = MIN(MIN(step, ENTRIES_PER_READ), (size_t)(end - result->next_offset));
        int status = read_entries(reader, query->queue, result->next_offset, &count, err);
        if (status != CRK_OK || count == 0) return status;
        for (size_t i = 0; i < count; i++) {
            struct queue_entry entry = queue_entry_decode(reader->entries + i * QUEUE_ENTRY_SIZE);
            prefetch(reader, &query->filter, i, count);
            status = take_entry(reader, query, &entry, result, err);
            if (status != CRK_OK || result->stopped) return status;
            if (++result->next_offset == end || result->count == count_max) return CRK_OK;
            reader->work++;
            if (!is_late(reader, query)) continue;
            if (reader->view.may_block) return CRK_OK;
            return crk_fail(err, CRK_EBUSY, "the scan is too long for an event loop");
        }
    }
    return CRK_OK;
}

/* The store's own checks of its files read below a floor. */
static int64_t min_for(const struct store_reader *reader, const struct queue *queue) {
    return reader->quiet && queue != NULL ? queue->min : queue_min_offset(queue);
}

static int read_once(struct store_reader *reader, const struct read_query *query,
                     struct read_result *result, crk_error *err) {
    store_reader_release(reader);
    int64_t min = min_for(reader, query->queue), max = queue_max_offset(query->queue);
    *result = (struct read_result){.next_offset = MAX(MIN(query->offset, max), min),
                                   .min_offset = min,
                                   .max_offset = max,
                                   .records = reader->records};
    if (query->offset < min || query->offset >= max) {
        result->outcome = query->offset < min    ? READ_BEFORE_MIN
                          : query->offset == max ? READ_AT_END
                                                 : READ_PAST_MAX;
        return CRK_OK;
    }
    int status = take_entries(reader, query, result, err);
    result->outcome = result->count > 0 ? READ_FOUND : READ_NO_MATCH;
    /* Whatever stopped a read that has messages will stop the next one, which reports it. */
    return result->count > 0 ? CRK_OK : status;
}

int store_read(struct store_reader *reader, const struct read_query *query,
               struct read_result *result, crk_error *err) {
    for (;;) { /* A deletion during the read may have mixed two queues' offsets. */
        uint64_t generation = query->queue != NULL ? query->queue->generation : 0;
        int status = read_once(reader, query, result, err);
        /* Likewise if the queue's file expired under the read. */
        if (status == CRK_ECORRUPT && min_for(reader, query->queue) > result->min_offset) continue;
        if (query->queue == NULL || query->queue->generation == generation) return status;
    }
}

int store_read_one(struct store_reader *reader, struct queue *queue, int64_t queue_offset,
                   struct record *record, crk_error *err) {
    struct read_query query = {
        .queue = queue, .offset = queue_offset, .count_max = 1, .scan_max = 1};
    struct read_result result;
    int status = store_read(reader, &query, &result, err);
    if (status != CRK_OK) return status;
    if (result.outcome != READ_FOUND)
        return crk_fail(err, CRK_ENOTFOUND, "the queue has no message at offset %jd",
                        (intmax_t)queue_offset);
    return record_decode(result.records[0], record, err);
}

bool read_one_quietly(struct store_reader *reader, struct queue *queue, int64_t queue_offset,
                      struct record *record) {
    reader->quiet = true;
    int status = store_read_one(reader, queue, queue_offset, record, &(crk_error){0});
    reader->quiet = false;
    return status == CRK_OK;
}

/* What the bytes at `log_offset` say of themselves. */
static int read_claim(struct store_reader *reader, int64_t log_offset, struct record *record,
                      crk_error *err) {
    int64_t end = reader->store->deriving_to;
    if (log_offset < reader->store->min || log_offset > end - RECORD_SIZE_MIN) return CRK_ENOTFOUND;
    struct slice bytes;
    int status = log_view_get(&reader->view, log_offset, RECORD_SIZE_MIN, end, &bytes, err);
    if (status != CRK_OK) return status;
    if (bytes.size < RECORD_SIZE_MIN ||
        load_be64(bytes.data + RECORD_LOG_OFFSET_AT) != (uint64_t)log_offset ||
        load_be32(bytes.data) > end - log_offset)
        return CRK_ENOTFOUND;
    status = log_view_get(&reader->view, log_offset, load_be32(bytes.data), end, &bytes, err);
    if (status != CRK_OK) return status;
    return record_decode(bytes, record, err) == CRK_OK ? CRK_OK : CRK_ENOTFOUND;
}

int store_read_at(struct store_reader *reader, int64_t log_offset, struct record *record,
                  crk_error *err) {
    store_reader_release(reader);
    int status = read_claim(reader, log_offset, record, err);
    /* A body can hold what looks like a record, so only its queue's word counts. */
    if (status == CRK_OK)
        status =
            store_read_one(reader, store_find_queue(reader->store, record->topic, record->queue_id),
                           record->queue_offset, record, err);
    if (status == CRK_ENOTFOUND || (status == CRK_OK && record->log_offset != log_offset))
        return crk_fail(err, CRK_ENOTFOUND, "no message begins at log offset %jd",
                        (intmax_t)log_offset);
    return status;
}

int store_earliest_time(struct store_reader *reader, int64_t *time_ms, crk_error *err) {
    store_reader_release(reader);
    struct record record;
    int status = read_claim(reader, reader->store->min, &record, err);
    if (status == CRK_OK) *time_ms = record.store_ms;
    store_reader_release(reader);
    if (status == CRK_ENOTFOUND) return crk_fail(err, CRK_ENOTFOUND, "the log has no first record");
    return status;
}

int store_offset_at_time(struct store_reader *reader, struct queue *queue, int64_t time_ms,
                         int64_t *offset, crk_error *err) {
    int64_t low = queue_min_offset(queue), high = queue_max_offset(queue);
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        /* The first message from there on, since some may be lost. */
        struct read_query query = {
            .queue = queue, .offset = middle, .count_max = 1, .scan_max = (size_t)(high - middle)};
        struct read_result result;
        struct record record;
        int status = store_read(reader, &query, &result, err);
        if (status == CRK_OK && result.outcome == READ_FOUND)
            status = record_decode(result.records[0], &record, err);
        if (status != CRK_OK) return status;
        if (result.outcome == READ_BEFORE_MIN ||
            (result.outcome == READ_FOUND && record.store_ms < time_ms))
            low = result.next_offset;
        else
            high = middle;
    }
    store_reader_release(reader);
    *offset = low;
    return CRK_OK;
}
