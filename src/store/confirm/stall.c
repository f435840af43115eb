/* Telling a disk that hangs from one that is only busy. */
#include "store/confirm/internal.h"

int64_t store_awaited_offset(struct store *store) {
    if (store->copying) return STORE_AWAITS_NOTHING;
    int64_t synced = store->synced, appended = store->appended;
    if (appended - synced > (store->options.sync_flush ? 0 : store->unsynced_max)) return synced;
    if (pthread_mutex_trylock(&store->append_lock) != 0) return appended;
    pthread_mutex_unlock(&store->append_lock);
    return STORE_AWAITS_NOTHING;
}
