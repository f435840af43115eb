#include <errno.h>
#include <sys/mman.h>

#include "store/check/survey.h"
#include "store/recovery/directories.h"

/* Reading a mapping past its file's end is fatal, and a check must not extend the file. So the file
 * is laid over zeros, and pinned for good. */
static int map_short_segment(const struct segments *segments, struct segment *segment, int64_t size,
                             crk_error *err) {
    void *zeros = mmap(NULL, (size_t)segments->size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (zeros == MAP_FAILED)
        return crk_fail(err, CRK_EIO, "cannot map %s: %s", segment->path, strerror(errno));
    segment->map = zeros;
    segment->pins++;
    struct file file;
    int status = file_open(&file, segment->path, FILE_READ, err);
    if (status == CRK_OK && size > 0 &&
        mmap(zeros, (size_t)size, PROT_READ, MAP_SHARED | MAP_FIXED, file.fd, 0) == MAP_FAILED)
        status = crk_fail(err, CRK_EIO, "cannot map %s: %s", segment->path, strerror(errno));
    file_close(&file);
    return status;
}

int survey_segments(struct survey *s, crk_error *err) {
    struct segments *segments = &s->store->segments;
    int status = CRK_OK;
    for (size_t i = 0; i < segments->count && status == CRK_OK; i++) {
        struct segment *segment = segments->items[i];
        int64_t size = 0;
        status = file_size_at(segment->path, &size, err);
        if (status != CRK_OK || size == segments->size) continue;
        /* A crash can leave the segment that was being prepared empty. */
        bool unused = size == 0 && i + 1 == segments->count;
        survey_add(s, unused ? FINDING_NOTE : FINDING_SEGMENT, segment->base + size,
                   segment->base + segments->size, "%s has %jd bytes instead of %jd", segment->path,
                   (intmax_t)size, (intmax_t)segments->size);
        status = map_short_segment(segments, segment, size, err);
    }
    return status;
}

size_t survey_range_after(const struct survey *s, int64_t offset) {
    size_t low = 0, high = s->range_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (s->ranges[middle].to <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_range(struct survey *s, int64_t from, int64_t to, int64_t store_ms) {
    ARRAY_RESERVE(s->ranges, s->range_capacity, s->range_count + 1);
    s->ranges[s->range_count++] = (struct lost_range){from, to, store_ms};
    struct segments *segments = &s->store->segments;
    for (int64_t base = segments_base_of(segments, from); base < to;) {
        int64_t next = segments_next_base(segments, base);
        if (next < 0) next = to;
        if (next != base)
            survey_add(s, FINDING_SEGMENT, base, next,
                       "no segment holds log offsets %jd to %jd, from file %020jd on",
                       (intmax_t)base, (intmax_t)next - 1, (intmax_t)base);
        base = next + segments->size;
    }
}

static int take_record(struct survey *s, const struct record *record, crk_error *err) {
    struct store *store = s->store;
    if (s->range_count > 0 && s->ranges[s->range_count - 1].store_ms == 0)
        s->ranges[s->range_count - 1].store_ms = record->store_ms;
    store->last_record = record->log_offset;
    if (slice_is(record->topic, META_TOPIC_NAME)) s->last_cover = record->log_offset;
    if (s->report->record_count++ % RECORDS_PER_PROGRESS == 0)
        survey_tell(s, "reading the log", record->log_offset - store->min,
                    segments_end(&store->segments) - store->min);
    return audit_record(s, record, err);
}

static int scan_records(struct survey *s, int64_t *last_ms, crk_error *err) {
    struct store *store = s->store;
    struct log_scan scan = {&store->segments, store->min, INT64_MAX, store->sealed_from, NULL};
    int status = CRK_OK;
    while (status == CRK_OK) {
        struct record record;
        status = log_scan_next(&scan, &record, err);
        int64_t from = scan.offset;
        if (status == CRK_OK) {
            *last_ms = record.store_ms;
            status = take_record(s, &record, err);
        } else if (status == CRK_ECORRUPT) {
            /* As in recovery: after a power cut, the first gap past the checkpoint is the end. */
            bool unsynced = s->stop == STOP_POWER_CUT && from >= s->settled_end &&
                            !log_scan_lacks_segment(&scan) && !directories_gap_is_given_up(store);
            status = unsynced ? CRK_ENOTFOUND : log_scan_skip_damage(&scan, err);
            if (status == CRK_OK) add_range(s, from, scan.offset, *last_ms);
        }
    }
    log_scan_end(&scan);
    s->end = scan.offset;
    return status == CRK_ENOTFOUND ? CRK_OK : status;
}

/* Where the bytes that are not zero end, from the log's end on. */
static int find_used_end(struct survey *s, int64_t *used_end, crk_error *err) {
    struct segments *segments = &s->store->segments;
    int status = CRK_OK;
    *used_end = s->end;
    for (int64_t at = s->end, base;
         status == CRK_OK && (base = segments_next_base(segments, at)) >= 0;
         at = base + segments->size) {
        struct segment *segment;
        int64_t position = MAX(at - base, 0), used = position;
        status = segments_pin(segments, base, true, &segment, err);
        if (status == CRK_OK) status = log_used_size(segments, segment, position, &used, err);
        segments_unpin(segments, segment);
        if (used > position) *used_end = base + used;
    }
    return status;
}

/* Without a snapshot, only the queues' last entries tell a damaged last record from old bytes. */
static int find_claimed_end(struct survey *s, int64_t used_end, int64_t *claimed, crk_error *err) {
    const struct segments *segments = &s->store->segments;
    struct queue *queue;
    for (size_t i = 0; (queue = queue_table_at(&s->store->queues, i)) != NULL; i++) {
        if (queue->max == 0) continue;
        struct entry_cache cache = {0};
        struct queue_entry last;
        int status = entries_read(s->store, queue, &cache, queue->max - 1, &last, err);
        if (status != CRK_OK) return status;
        if (last.log_offset >= s->end && last.log_offset < used_end &&
            last.size > RECORD_SIZE_MIN &&
            last.log_offset % segments->size + last.size + BLANK_MARKER_SIZE <= segments->size)
            *claimed = MAX(*claimed, last.log_offset + last.size);
    }
    return CRK_OK;
}

int survey_log(struct survey *s, crk_error *err) {
    int64_t last_ms = 0, used_end = 0, claimed = s->by_snapshot ? s->settled_end : 0;
    s->store->last_record = s->last_cover = -1;
    int status = scan_records(s, &last_ms, err);
    if (status == CRK_OK) status = find_used_end(s, &used_end, err);
    if (status == CRK_OK && !s->by_snapshot && !s->report->unclean)
        status = find_claimed_end(s, used_end, &claimed, err);
    if (status != CRK_OK) return status;
    if (claimed > s->end) {
        add_range(s, s->end, claimed, last_ms);
        s->end = claimed;
    }
    if (used_end > s->end)
        survey_add(s, FINDING_NOTE, s->end, used_end,
                   "%jd bytes after the log's end, at offset %jd, were not written whole; the next "
                   "start drops them",
                   (intmax_t)(used_end - s->end), (intmax_t)s->end);
    s->report->log_begin = s->store->min;
    s->report->log_end = s->end;
    return CRK_OK;
}
