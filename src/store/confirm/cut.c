/* Dropping the end of the tail. The marker names the range while it is being zeroed: half a cut
 * would pass for damage, and the records after that would be kept. */
#include "common/base/log.h"
#include "store/confirm/internal.h"
#include "store/copy/internal.h"
#include "store/recovery/marker.h"

static int zero_range(struct segments *s, struct marker_cut cut, crk_error *err) {
    int status = CRK_OK;
    for (int64_t base; status == CRK_OK && (base = segments_next_base(s, cut.from)) >= 0 &&
                       MAX(cut.from, base) < cut.to;
         cut.from = base + s->size) {
        int64_t begin = MAX(cut.from, base), end = MIN(cut.to, base + s->size);
        struct segment *segment;
        status = segments_open_for_writing(s, base, &segment, err);
        if (status == CRK_OK) status = file_zero(&segment->file, begin - base, end - begin, err);
        if (status == CRK_OK) status = file_sync(&segment->file, err);
    }
    return status;
}

static int carry_out(struct store *store, struct marker_cut cut, crk_error *err) {
    struct marker_progress progress = marker_progress(&store->marker);
    progress.synced = MIN(progress.synced, cut.from);
    int status = marker_note_progress(&store->marker, &progress, err);
    if (status == CRK_OK) status = marker_note_cut(&store->marker, cut, err);
    if (status == CRK_OK) status = zero_range(&store->segments, cut, err);
    return status != CRK_OK ? status : marker_note_cut(&store->marker, MARKER_NO_CUT, err);
}

int cut_resume(struct store *store, crk_error *err) {
    struct marker_cut cut;
    int status = marker_read_cut(&store->marker, &cut, err);
    if (status != CRK_OK) return status;
    /* The last run may have died before its note of a finished cut was on disk. */
    if (cut.from >= cut.to)
        return store->options.confirming ? marker_note_cut(&store->marker, MARKER_NO_CUT, err)
                                         : CRK_OK;
    if (cut.from < store->readable)
        return crk_fail(err, CRK_ECORRUPT,
                        "%s is damaged: it asks for a cut at offset %jd, below the checkpoint",
                        store->marker.path, (intmax_t)cut.from);
    log_info("finishing the cut of the log at offset %jd", (intmax_t)cut.from);
    return carry_out(store, cut, err);
}

static int check_boundary(struct store *store, int64_t offset, crk_error *err) {
    struct log_scan scan = {&store->segments, store->readable, offset, store->sealed_from, NULL};
    int status;
    do status = confirm_next_record(store, &scan, &(struct record){0}, err);
    while (status == CRK_OK);
    log_scan_end(&scan);
    if (status != CRK_ENOTFOUND) return status;
    if (scan.offset == offset) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "cannot cut the log at offset %jd: no record begins there",
                    (intmax_t)offset);
}

static int check_cut(struct store *store, int64_t offset, crk_error *err) {
    int64_t end = store->appended, confirmed = store->confirmed, readable = store->readable;
    int64_t kept = MAX(readable, MIN(confirmed, end));
    if (offset > end)
        return crk_fail(err, CRK_EINVAL, "cannot cut the log at offset %jd: it ends at %jd",
                        (intmax_t)offset, (intmax_t)end);
    if (offset < kept)
        return crk_fail(err, CRK_ECORRUPT,
                        "cannot cut the log at offset %jd: it is confirmed up to %jd",
                        (intmax_t)offset, (intmax_t)kept);
    return offset < end ? check_boundary(store, offset, err) : CRK_OK;
}

/* Under the sync and append locks, with the log synced. */
static int cut_locked(struct store *store, int64_t offset, crk_error *err) {
    int64_t end = store->appended;
    struct marker_cut cut = {offset, MAX(end, store->soiled_until)};
    pthread_mutex_lock(&store->derive_lock);
    int status = check_cut(store, offset, err);
    if (status == CRK_OK) store->appended = store->synced = offset;
    pthread_mutex_unlock(&store->derive_lock);
    if (status != CRK_OK || offset == end) return status;
    store->active = NULL;
    store->soiled_until = 0;
    if (store->checked_from > offset) store->checked_from = offset;
    if (carry_out(store, cut, err) != CRK_OK) return store_fail(store, err);
    log_info("cut the log from offset %jd back to %jd: that part was never confirmed",
             (intmax_t)end, (intmax_t)offset);
    return CRK_OK;
}

int store_cut(struct store *store, int64_t offset, crk_error *err) {
    int status = copy_require(store, err);
    if (status == CRK_OK) status = store_flush(store, err);
    if (status != CRK_OK) return status;
    pthread_mutex_lock(&store->sync_lock);
    pthread_mutex_lock(&store->append_lock);
    status = cut_locked(store, offset, err);
    pthread_mutex_unlock(&store->append_lock);
    pthread_mutex_unlock(&store->sync_lock);
    return status;
}

int cut_remove_blank_segments(struct store *store, crk_error *err) {
    struct segments *s = &store->segments;
    int64_t kept_end = segments_base_of(s, store->appended) + 2 * s->size;
    if (segments_end(s) <= kept_end) return CRK_OK;
    int status = CRK_OK;
    while (status == CRK_OK && segments_end(s) > kept_end)
        status = segments_remove(s, segments_end(s) - s->size, err);
    return status != CRK_OK ? status : segments_settle_names(s, err);
}
