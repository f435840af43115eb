/* Reads the keys of a run of records. This is paid for with every send, so it touches only each
 * record's two ends. */
#include "common/base/log.h"
#include "store/index/internal.h"

enum {
    BATCH_KEYS = 4096,
    BATCH_LOG_BYTES = 16 * MIB,
    RECORDS_AHEAD = 6,
    CACHE_LINE_SIZE = 64,
    PREFETCH_TAIL_MAX = 8 * CACHE_LINE_SIZE,
};

struct topic_prefix {
    uint8_t name[RECORD_TOPIC_MAX];
    size_t size;
    int32_t of_keys, of_tags;
};

/* Guesses that the records to come are shaped like this one, which `rest` begins with. */
static void prefetch_ahead(struct slice rest, const struct record *record) {
    size_t boundary = record->bytes.size * RECORDS_AHEAD;
    size_t before = MIN(record->topic.size + record->properties.size, PREFETCH_TAIL_MAX);
    size_t end = MIN(boundary + RECORD_SIZE_MIN + CACHE_LINE_SIZE, rest.size);
    for (size_t at = boundary - before - CACHE_LINE_SIZE / 2; at < end; at += CACHE_LINE_SIZE)
        __builtin_prefetch(rest.data + at);
}

/* Checks no checksum where it can help it: a look-up does that before it serves a record. */
static int next_record(struct log_scan *scan, struct record *record, crk_error *err) {
    const struct segment *segment = scan->pinned;
    int64_t end = segment != NULL ? MIN(scan->limit, segment->base + scan->segments->size) : 0;
    if (segment != NULL && scan->offset >= segment->base && scan->offset < end) {
        struct slice rest =
            slice_of(segment->map + (scan->offset - segment->base), (size_t)(end - scan->offset));
        if (record_decode(rest, record, err) == CRK_OK && record->log_offset == scan->offset) {
            prefetch_ahead(rest, record);
            scan->offset += (int64_t)record->bytes.size;
            return CRK_OK;
        }
    }
    return log_scan_next_good(scan, record, err);
}

static void use_topic(struct topic_prefix *prefix, struct slice topic) {
    if (slice_equal(topic, slice_of(prefix->name, prefix->size))) return;
    prefix->size = topic.size <= sizeof prefix->name ? topic.size : 0;
    memcpy(prefix->name, topic.data, prefix->size);
    prefix->of_keys = index_topic_prefix(topic);
    prefix->of_tags = index_tag_prefix(prefix->of_keys);
}

static void add_key(struct index_batch *batch, const struct record *record, int32_t prefix,
                    struct slice key) {
    if (key.size == 0) return;
    ARRAY_RESERVE(batch->keys, batch->capacity, batch->count + 1);
    batch->keys[batch->count++] =
        (struct index_key){index_hash(prefix, key), record->log_offset, record->store_ms};
}

static void add_keys(struct index_batch *batch, const struct record *record,
                     struct topic_prefix *prefix) {
    struct index_keys keys = index_keys_of(record->properties);
    use_topic(prefix, record->topic);
    add_key(batch, record, prefix->of_keys, keys.unique);
    for (struct slice word; slice_split(&keys.words, ' ', &word);)
        add_key(batch, record, prefix->of_keys, word);
    add_key(batch, record, prefix->of_tags, keys.tag);
}

/* A record's keys stay in one file, so that each file stands for a range of the log. */
static void leave_for_next_file(struct index *index, size_t room, size_t count_before,
                                int64_t record_end) {
    struct index_batch *batch = &index->batch;
    size_t file_room = index->shape.entries - 1;
    batch->fills_file = true;
    if (count_before > 0 || room < file_room) {
        batch->count = count_before;
        return;
    }
    log_limited(LOG_LEVEL_WARN,
                "the message at log offset %jd has %zu keys, of which maxIndexNum admits %zu",
                (intmax_t)batch->keys[0].log_offset, batch->count, file_room);
    batch->count = file_room;
    batch->range.to = record_end;
}

int batch_collect(struct index *index, const struct index_writer *writer, struct log_range range,
                  crk_error *err) {
    struct store *store = index->store;
    struct index_batch *batch = &index->batch;
    int64_t from = MIN(MAX(range.from, store->min), range.to);
    struct log_scan scan = {&store->segments, from, range.to, store->sealed_from, NULL};
    struct topic_prefix prefix = {.size = 0};
    size_t room = writer_room(index, writer);
    batch->range = (struct log_range){from, from};
    batch->count = 0;
    batch->fills_file = false;
    int status = CRK_OK;
    while (batch->count < BATCH_KEYS && scan.offset - from < BATCH_LOG_BYTES) {
        struct record record;
        status = next_record(&scan, &record, err);
        if (status != CRK_OK) break;
        size_t count_before = batch->count;
        if (derive_has_queue(&record)) add_keys(batch, &record, &prefix);
        if (batch->count > room) {
            leave_for_next_file(index, room, count_before, scan.offset);
            break;
        }
        batch->range.to = scan.offset;
    }
    log_scan_end(&scan);
    if (status != CRK_ENOTFOUND) return status;
    batch->range.to = range.to;
    return CRK_OK;
}
