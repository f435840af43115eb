/* Comparing two logs by their content. */
#include "store/confirm/internal.h"
#include "store/feed.h"

/* FNV-1a. */
static uint64_t digest_of(struct slice bytes) {
    uint64_t digest = UINT64_C(0xCBF29CE484222325);
    for (size_t i = 0; i < bytes.size; i++) digest = (digest ^ bytes.data[i]) * 0x100000001B3;
    return digest;
}

static struct log_probe probe_of(int64_t offset, struct slice bytes) {
    return (struct log_probe){offset, (uint32_t)bytes.size, digest_of(bytes)};
}

/* A blank marker after the record is part of the log's end too: the other log may have lost it, and
 * have records there now. Of a damaged record, the header has to do. */
static size_t size_to_probe(struct store *store, struct slice rest, int64_t offset, int64_t end) {
    struct record record;
    if (!log_record_check(rest, offset, store->sealed_from, &record))
        return MIN(rest.size, RECORD_SIZE_MIN);
    struct slice after = slice_skip(rest, record.bytes.size);
    bool closed = end >= offset + (int64_t)rest.size && after.size >= BLANK_MARKER_SIZE &&
                  load_be32(after.data + 4) == RECORD_MAGIC_BLANK;
    return record.bytes.size + (closed ? BLANK_MARKER_SIZE : 0);
}

static struct slice rest_of(const struct store *store, const struct segment *segment,
                            int64_t offset) {
    return slice_skip(slice_of(segment->map, (size_t)store->segments.size),
                      (size_t)(offset - segment->base));
}

/* Moves `last` and `end` from the readable log's to the whole log's. */
static int find_last_in_tail(struct store *store, int64_t *last, int64_t *end, crk_error *err) {
    struct log_scan scan = {&store->segments, *end, store->appended, store->sealed_from, NULL};
    struct record record;
    int status;
    while ((status = confirm_next_record(store, &scan, &record, err)) == CRK_OK)
        *last = record.log_offset;
    log_scan_end(&scan);
    *end = scan.offset;
    return status == CRK_ENOTFOUND ? CRK_OK : status;
}

int store_probe_last(struct store *store, struct log_probe *probe, crk_error *err) {
    *probe = (struct log_probe){.offset = -1};
    int status = flush_to_held(store, err);
    pthread_mutex_lock(&store->derive_lock);
    int64_t offset = store->last_record, end = store->readable;
    pthread_mutex_unlock(&store->derive_lock);
    if (status == CRK_OK && store->options.confirming)
        status = find_last_in_tail(store, &offset, &end, err);
    if (status != CRK_OK || offset < store->min) return status;
    struct segment *segment;
    status = segments_pin(&store->segments, offset, true, &segment, err);
    if (status != CRK_OK) return status;
    struct slice rest = rest_of(store, segment, offset);
    *probe = probe_of(offset, slice_of(rest.data, size_to_probe(store, rest, offset, end)));
    segments_unpin(&store->segments, segment);
    return CRK_OK;
}

int store_probe_from(struct store *store, int64_t offset, struct log_probe *probe, crk_error *err) {
    int64_t min = store->min;
    struct log_scan scan = {&store->segments, MAX(offset, min), store->appended, store->sealed_from,
                            NULL};
    struct record record;
    int status = log_scan_next_good(&scan, &record, err);
    *probe = status == CRK_OK ? probe_of(record.log_offset, record.bytes)
                              : (struct log_probe){.offset = -1};
    log_scan_end(&scan);
    return status == CRK_ENOTFOUND ? CRK_OK : status;
}

static int compare_bytes(struct store *store, const struct log_probe *probe,
                         enum probe_verdict *verdict, crk_error *err) {
    struct segment *segment;
    int status = segments_pin(&store->segments, probe->offset, true, &segment, err);
    *verdict = probe->offset < store->min ? PROBE_EXPIRED : PROBE_DIFFERENT;
    if (status != CRK_OK) return status == CRK_ENOTFOUND ? CRK_OK : status;
    struct slice rest = rest_of(store, segment, probe->offset);
    bool same = probe->size >= RECORD_SIZE_MIN && probe->size <= rest.size &&
                digest_of(slice_of(rest.data, probe->size)) == probe->digest;
    *verdict = same ? PROBE_SAME : PROBE_DIFFERENT;
    segments_unpin(&store->segments, segment);
    return CRK_OK;
}

int store_probe_compare(struct store *store, const struct log_probe *probe,
                        enum probe_verdict *verdict, crk_error *err) {
    if (probe->offset < 0)
        *verdict = PROBE_SAME;
    else if (probe->offset < store->min)
        *verdict = PROBE_EXPIRED;
    else if (probe->offset > store->appended - probe->size)
        *verdict = PROBE_BEYOND_END;
    else
        return compare_bytes(store, probe, verdict, err);
    return CRK_OK;
}
