#include "store/feed.h"

#include <stdlib.h>

#include "store/internal.h"

enum { ZEROS_SIZE = 64 * KIB };

struct store_feed {
    struct store *store;
    struct log_scan scan; /* Keeps the segment pinned. */
    struct file file;
    int64_t file_base;
    int64_t damaged_from, damaged_to; /* The last such range, which takes a search to find. */
    uint8_t *zeros;                   /* Stand in for a missing segment. */
};

struct store_feed *store_feed_create(struct store *store) {
    struct store_feed *feed = mem_alloc(sizeof *feed);
    *feed = (struct store_feed){.store = store, .scan = {.segments = &store->segments}};
    return feed;
}

/* The file of the segment being written stays open: retention never wants that one back. */
void store_feed_release(struct store_feed *feed) {
    log_scan_end(&feed->scan);
    if (feed->file_base + feed->store->segments.size <= feed->store->appended)
        file_close(&feed->file);
}

void store_feed_free(struct store_feed *feed) {
    if (feed == NULL) return;
    log_scan_end(&feed->scan);
    file_close(&feed->file);
    free(feed->zeros);
    free(feed);
}

int64_t store_segment_size(struct store *store) {
    return store->segments.size;
}

static int check_retained(const struct store *store, int64_t offset, crk_error *err) {
    if (offset >= store->min) return CRK_OK;
    return crk_fail(err, CRK_ENOTFOUND, "offset %jd has expired: the log now begins at %jd",
                    (intmax_t)offset, (intmax_t)store->min);
}

/* Leaves no segment pinned if it is missing from amid the log. */
static int open_segment(struct store_feed *feed, int64_t offset, crk_error *err) {
    struct log_scan *scan = &feed->scan;
    int64_t base = segments_base_of(scan->segments, offset);
    int status = CRK_OK;
    if (scan->pinned == NULL || scan->pinned->base != base) {
        log_scan_end(scan);
        status = segments_pin(scan->segments, offset, true, &scan->pinned, err);
    }
    if (status == CRK_OK && (feed->file.path == NULL || feed->file_base != base)) {
        file_close(&feed->file);
        feed->file_base = base;
        status = file_open(&feed->file, scan->pinned->path, FILE_READ, err);
    }
    if (status != CRK_ENOTFOUND) return status;
    log_scan_end(scan);
    return check_retained(feed->store, offset, err);
}

/* Readies the scan for the rest of the segment, as far as that is appended. */
static int seek(struct store_feed *feed, int64_t offset, struct log_extent *extent,
                crk_error *err) {
    struct store *store = feed->store;
    *extent = (struct log_extent){.offset = offset, .next_offset = offset, .fd = -1};
    if (check_retained(store, offset, err) != CRK_OK) return err->code;
    int64_t end = store->appended;
    if (offset > end)
        return crk_fail(err, CRK_EINVAL, "offset %jd is beyond the log's end, %jd",
                        (intmax_t)offset, (intmax_t)end);
    feed->scan.offset = offset;
    feed->scan.limit = MIN(end, segments_base_of(&store->segments, offset) + store->segments.size);
    feed->scan.sealed_from = store->sealed_from;
    return offset < end ? open_segment(feed, offset, err) : CRK_OK;
}

static void lend(struct store_feed *feed, size_t size, struct log_extent *extent) {
    const struct segment *segment = feed->scan.pinned;
    if (segment != NULL) {
        extent->fd = feed->file.fd;
        extent->file_position = extent->offset - segment->base;
        extent->bytes = slice_of(segment->map + extent->file_position, size);
    } else {
        if (feed->zeros == NULL) feed->zeros = mem_alloc(ZEROS_SIZE);
        extent->bytes = slice_of(feed->zeros, size <= ZEROS_SIZE ? size : ZEROS_SIZE / 2);
        extent->damaged = true;
    }
    extent->next_offset = extent->offset + (int64_t)extent->bytes.size;
}

static int lend_damage(struct store_feed *feed, size_t size_max, struct log_extent *extent,
                       crk_error *err) {
    struct log_scan search = feed->scan;
    if (extent->offset >= feed->damaged_to || extent->offset < feed->damaged_from) {
        search.pinned = NULL;
        int status = log_scan_skip_damage(&search, err);
        log_scan_end(&search);
        if (status != CRK_OK && status != CRK_ENOTFOUND) return status;
        feed->damaged_from = extent->offset;
        feed->damaged_to = status == CRK_OK ? search.offset : search.limit;
    }
    /* A copy must be left room for a blank marker, so the last piece is never tiny. */
    size_t size = (size_t)(feed->damaged_to - extent->offset);
    lend(feed, size > size_max && size - size_max >= BLANK_MARKER_SIZE ? size_max : size, extent);
    extent->damaged = true;
    return CRK_OK;
}

int store_feed_records(struct store_feed *feed, int64_t offset, size_t size_max,
                       struct log_extent *extent, crk_error *err) {
    struct log_scan *scan = &feed->scan;
    int status = seek(feed, offset, extent, err);
    if (status != CRK_OK || offset == scan->limit) return status;
    size_max = MAX(size_max, 1);
    size_t size = 0;
    struct record record;
    if (scan->pinned == NULL) return lend_damage(feed, size_max, extent, err);
    while (size < size_max && (status = log_scan_next(scan, &record, err)) == CRK_OK) {
        if (size > 0 && size + record.bytes.size > size_max) break;
        size += record.bytes.size;
    }
    if (status == CRK_ECORRUPT && size == 0) return lend_damage(feed, size_max, extent, err);
    bool closes = status == CRK_ENOTFOUND && scan->offset > offset + (int64_t)size;
    lend(feed, size + (closes ? BLANK_MARKER_SIZE : 0), extent);
    if (closes) extent->next_offset = scan->offset;
    return CRK_OK;
}

int store_feed_bytes(struct store_feed *feed, int64_t offset, size_t size_max,
                     struct log_extent *extent, crk_error *err) {
    int status = seek(feed, offset, extent, err);
    if (status == CRK_OK && offset < feed->scan.limit)
        lend(feed, MIN((size_t)(feed->scan.limit - offset), size_max), extent);
    return status;
}
