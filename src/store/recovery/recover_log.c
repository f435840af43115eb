#include <stdlib.h>

#include "common/base/log.h"
#include "store/check/damage.h"
#include "store/recovery/recovery.h"

enum { REWRITE_STEP = MIB };

static struct log_scan scan_from(struct store *store, int64_t offset, int64_t limit) {
    return (struct log_scan){&store->segments, offset, limit, store->sealed_from, NULL};
}

/* Leaves `end` and the store's last record as they are if the range has no good record. */
static int find_last_record(struct store *store, int64_t from, int64_t limit, int64_t *end,
                            crk_error *err) {
    struct log_scan scan = scan_from(store, from, limit);
    struct record record;
    int status;
    while ((status = log_scan_next_good(&scan, &record, err)) == CRK_OK) {
        store->last_record = record.log_offset;
        *end = scan.offset;
    }
    log_scan_end(&scan);
    return status == CRK_ENOTFOUND ? CRK_OK : status;
}

int recover_log_check_snapshot(struct store *store, bool *intact, int64_t *end, crk_error *err) {
    int64_t last = store->last_record;
    *intact = last < store->min;
    if (*intact) return CRK_OK;
    /* If any good record lies there or later, this is damage in the middle, not a lost end. */
    struct log_scan scan = scan_from(store, last, INT64_MAX);
    struct record record;
    int status = log_scan_next_good(&scan, &record, err);
    log_scan_end(&scan);
    *intact = status == CRK_OK;
    if (status != CRK_ENOTFOUND) return status;

    status = CRK_OK;
    store->last_record = -1;
    *end = store->min;
    for (int64_t base = segments_base_of(&store->segments, last);
         status == CRK_OK && store->last_record < 0 && base >= store->min;
         base -= store->segments.size)
        status = find_last_record(store, base, MIN(last, base + store->segments.size), end, err);
    return status;
}

static int skip_damage(struct store *store, struct log_scan *scan, crk_error *err) {
    int64_t from = scan->offset;
    int status = log_scan_skip_damage(scan, err);
    if (status == CRK_OK)
        log_error("the log is damaged from offset %jd to %jd: the messages there are lost, and "
                  "those after them are kept",
                  (intmax_t)from, (intmax_t)scan->offset);
    if (status == CRK_OK) damage_note(store);
    return status;
}

int recover_log_replay(struct store *store, int64_t ends_from, int64_t derive_to, int64_t *end,
                       crk_error *err) {
    struct log_scan scan = scan_from(store, store->readable, INT64_MAX);
    int64_t written_count = 0;
    int status = CRK_OK;
    while (status == CRK_OK) {
        struct record record;
        status = log_scan_next(&scan, &record, err);
        if (status == CRK_OK && scan.offset <= derive_to) derive_record(store, &record, NULL);
        if (status == CRK_ECORRUPT)
            status = scan.offset >= ends_from && !log_scan_lacks_segment(&scan)
                         ? CRK_ENOTFOUND
                         : skip_damage(store, &scan, err);
        if (scan.offset <= derive_to) store->readable = scan.offset;
        if (status == CRK_OK &&
            store->entry_count - written_count > 2 * checkpoint_entries_due(store)) {
            written_count = store->entry_count;
            status = checkpoint_write_tails(store, err);
            if (status == CRK_ENOSPC) status = CRK_OK; /* They stay in memory. */
        }
    }
    log_scan_end(&scan);
    *end = scan.offset;
    return status == CRK_ENOTFOUND ? CRK_OK : status;
}

/* Zeroes the segment from `offset` on, and adds how many bytes that drops to `dropped`. */
static int clear_segment(struct store *store, int64_t offset, int64_t *dropped, crk_error *err) {
    struct segments *segments = &store->segments;
    struct segment *segment;
    int status = segments_pin(segments, offset, true, &segment, err);
    if (status != CRK_OK) return status == CRK_ENOTFOUND ? CRK_OK : status;
    int64_t position = offset - segment->base, used = position;
    status = log_used_size(segments, segment, position, &used, err);
    segments_unpin(segments, segment);
    if (status != CRK_OK || used == position) return status;
    *dropped += used - position;
    status = segments_open_for_writing(segments, offset, &segment, err);
    if (status == CRK_OK) status = file_zero(&segment->file, position, used - position, err);
    return status != CRK_OK ? status : file_sync(&segment->file, err);
}

int recover_log_cut(struct store *store, int64_t end, crk_error *err) {
    struct segments *segments = &store->segments;
    int64_t dropped = 0;
    int64_t next_base = segments_base_of(segments, end) + segments->size;
    int status = CRK_OK;
    /* From the back, and durably, so that a crash on the way cannot bring records back. */
    for (int64_t base;
         status == CRK_OK && (base = segments_end(segments) - segments->size) >= next_base;) {
        status = clear_segment(store, base, &dropped, err);
        if (status == CRK_OK) status = segments_remove(segments, base, err);
    }
    if (status == CRK_OK) status = clear_segment(store, end, &dropped, err);
    if (dropped > 0)
        log_warn("dropped a torn record at log offset %jd: %jd bytes from there on were not "
                 "written whole",
                 (intmax_t)end, (intmax_t)dropped);
    return status;
}

/* After a failed sync the kernel holds the pages as clean, so only a new write gets them to disk.
 */
static int rewrite_range(const struct segment *segment, int64_t from, int64_t to, crk_error *err) {
    uint8_t *bytes = mem_alloc(REWRITE_STEP);
    int status = CRK_OK;
    for (int64_t at = from; at < to && status == CRK_OK; at += REWRITE_STEP) {
        size_t size = (size_t)MIN(to - at, REWRITE_STEP);
        status = file_read(&segment->file, bytes, size, at, err);
        if (status == CRK_OK) status = file_write(&segment->file, slice_of(bytes, size), at, err);
    }
    free(bytes);
    return status;
}

int recover_log_sync(struct store *store, int64_t from, int64_t to, int64_t rewrite_from,
                     crk_error *err) {
    struct segments *segments = &store->segments;
    int status = CRK_OK;
    for (int64_t base; status == CRK_OK && (base = segments_next_base(segments, from)) >= 0 &&
                       MAX(from, base) < to;
         from = base + segments->size) {
        int64_t begin = MAX(from, base), end = MIN(to, base + segments->size);
        struct segment *segment;
        status = segments_open_for_writing(segments, base, &segment, err);
        if (status == CRK_OK && rewrite_from < end)
            status = rewrite_range(segment, MAX(begin, rewrite_from) - base, end - base, err);
        if (status == CRK_OK && segments_sync(segments, begin, end, err) != CRK_OK)
            status = store_fail(store, err);
    }
    return status;
}
