/* Syncing the log. One sync covers all that was appended before it, so concurrent sends share it.
 */
#include "store/internal.h"
#include "store/recovery/marker.h"

/* Under ASYNC_FLUSH, a sync starts early once this fraction of the allowance is unsynced. */
enum { EARLY_SYNC_DIVISOR = 8 };

static int sync_to(struct store *store, int64_t end, crk_error *err) {
    int status = segments_sync(&store->segments, store->synced, end, err);
    if (status != CRK_OK) return status;
    store->synced = end;
    marker_note_synced(&store->marker, end);
    if (store->options.sync_flush) return derive_from_log(store, end, err);
    pthread_mutex_lock(&store->derive_lock);
    derive_announce_progress(store);
    pthread_mutex_unlock(&store->derive_lock);
    return CRK_OK;
}

int store_flush(struct store *store, crk_error *err) {
    pthread_mutex_lock(&store->sync_lock);
    int64_t end = store->appended;
    int status = store_health(store, err);
    if (status == CRK_OK && end > store->synced && sync_to(store, end, err) != CRK_OK)
        status = store_fail(store, err);
    pthread_mutex_unlock(&store->sync_lock);
    return status;
}

int flush_to_readable(struct store *store, crk_error *err) {
    return store->options.sync_flush ? store_flush(store, err) : CRK_OK;
}

void flush_beyond_end(struct store *store) {
    crk_error err;
    pthread_mutex_lock(&store->sync_lock);
    int64_t end = store->appended;
    if (store_health(store, &err) == CRK_OK &&
        segments_sync(&store->segments, store->synced, end + 1, &err) != CRK_OK)
        store_fail(store, &err);
    pthread_mutex_unlock(&store->sync_lock);
}

uint64_t flush_run(void *context) {
    store_flush(context, &(crk_error){0}); /* store_fail has reported any failure. */
    return CHORE_IDLE;
}

void flush_schedule(struct store *store) {
    bool now = store->options.sync_flush ||
               store->appended - store->synced > store->unsynced_max / EARLY_SYNC_DIVISOR;
    chore_request(store->flusher, now ? 0 : (uint64_t)store->options.flush_interval_ms);
}
