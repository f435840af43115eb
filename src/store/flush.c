/* Syncing the log. One sync covers all that was appended before it, so concurrent sends share it.
 */
#include <sched.h>

#include "common/base/clock.h"
#include "store/confirm/internal.h"
#include "store/recovery/marker.h"
#include "store/syncs.h"

/* Under ASYNC_FLUSH, a sync starts early once this fraction of the allowance is unsynced. */
enum { EARLY_SYNC_DIVISOR = 8 };
enum { PIECE_SIZE = 256 * KIB, PIECES_MAX = 32, PIECES_TIME_MAX_MS = 5 };

static sync_timer *_Atomic timing;

void store_time_syncs(sync_timer *timer) {
    timing = timer;
}

int64_t store_unsynced_bytes(struct store *store) {
    int64_t synced = store->synced;
    return MAX(store->appended - synced, 0);
}

int flush_note_progress(struct store *store, crk_error *err) {
    int64_t synced = store->synced, readable = store->readable;
    struct marker_progress progress = {
        synced, store->options.confirming ? MIN(readable, synced) : 0, store->options.sync_flush};
    return marker_note_progress(&store->marker, &progress, err);
}

void store_observe_syncs(struct store *store, store_append_listener *listener, void *context) {
    pthread_mutex_lock(&store->sync_lock);
    store->sync_listener = listener;
    store->sync_context = context;
    pthread_mutex_unlock(&store->sync_lock);
}

static int follow_sync(struct store *store, crk_error *err) {
    if (store->options.sync_flush && store->sync_listener != NULL)
        store->sync_listener(store->sync_context);
    if (store->options.sync_flush && !store->options.confirming)
        return derive_from_log(store, store->synced, err);
    int64_t readable = store->readable;
    if (store->options.confirming) confirm_advance(store);
    if (store->readable > readable) return CRK_OK;
    pthread_mutex_lock(&store->derive_lock);
    derive_announce_progress(store); /* The pressure has eased. */
    pthread_mutex_unlock(&store->derive_lock);
    return CRK_OK;
}

static int sync_to(struct store *store, int64_t end, crk_error *err) {
    uint64_t began_ns = clock_monotonic_ns();
    int status = segments_sync(&store->segments, store->synced, end, err);
    if (status != CRK_OK) return status;
    sync_timer *timer = timing;
    if (timer != NULL) timer((clock_monotonic_ns() - began_ns) / 1000);
    store->synced = end;
    flush_note_progress(store, &(crk_error){0}); /* Older offsets only leave a start more to do. */
    return follow_sync(store, err);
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

int flush_to_held(struct store *store, crk_error *err) {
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

/* Handing a few MiB to the disk in one call keeps a loop off this core for a millisecond. A busier
 * store is better served by one call, and a busy core is not allowed to put the sync off. */
static void start_in_pieces(struct store *store) {
    uint64_t deadline_ms = clock_monotonic_ms() + PIECES_TIME_MAX_MS;
    pthread_mutex_lock(&store->sync_lock);
    int64_t at = store->synced - store->synced % PIECE_SIZE;
    int64_t count = (store->appended - at) / PIECE_SIZE;
    for (; count > 0 && count <= PIECES_MAX; count--, at += PIECE_SIZE) {
        segments_start_sync(&store->segments, at, PIECE_SIZE);
        sched_yield();
        if (clock_monotonic_ms() > deadline_ms) break;
    }
    pthread_mutex_unlock(&store->sync_lock);
}

uint64_t flush_run(void *context) {
    struct store *store = context;
    if (!store->options.sync_flush) start_in_pieces(store);
    store_flush(store, &(crk_error){0}); /* store_fail has reported any failure. */
    return CHORE_IDLE;
}

void flush_schedule(struct store *store) {
    bool now = store->options.sync_flush ||
               store->appended - store->synced > store->unsynced_max / EARLY_SYNC_DIVISOR;
    chore_request(store->flusher, now ? 0 : (uint64_t)store->options.flush_interval_ms);
}
