/* Checkpoints bound the log that recovery replays, and the queue entries held in memory. */
#include "store/check/damage.h"
#include "store/internal.h"
#include "store/recovery/snapshot.h"
#include "store/retention/reserve.h"

enum {
    CHECKPOINT_DELAY_MS = 30000, /* After the first change. */
    CHECKPOINT_BYTES = 256 * MIB,
    CHECKPOINT_ENTRIES = 256 * 1024,
    /* Each queue that has changed costs a file write, so many queues wait for more entries. */
    CHECKPOINT_ENTRIES_PER_QUEUE = 64,
    CHECKPOINT_ENTRIES_MAX = 2 * 1024 * 1024,
    CHECKPOINT_RETRY_MS = 500,
};

int64_t checkpoint_entries_due(const struct store *store) {
    int64_t wanted = (int64_t)store->queues.count * CHECKPOINT_ENTRIES_PER_QUEUE;
    return MIN(MAX(wanted, CHECKPOINT_ENTRIES), CHECKPOINT_ENTRIES_MAX);
}

static uint64_t delay_ms(const struct store *store) {
    int64_t bytes = store->readable - store->checkpoint_offset,
            entries_due = checkpoint_entries_due(store);
    if (bytes == 0 && store->local_changes == store->checkpoint_local_changes) return CHORE_IDLE;
    bool due = bytes / CHECKPOINT_BYTES >= entries_due / CHECKPOINT_ENTRIES ||
               store->entry_count - store->checkpoint_entry_count >= entries_due;
    return due ? 0 : CHECKPOINT_DELAY_MS;
}

void checkpoint_schedule(struct store *store) {
    /* While one is under way it looks due again; it schedules the next itself as it ends. */
    if (!store->checkpoint_under_way) chore_request(store->checkpointer, delay_ms(store));
}

int checkpoint_write_tails(struct store *store, crk_error *err) {
    int status = CRK_OK;
    struct queue *queue;
    for (size_t i = 0; status == CRK_OK && (queue = queue_table_at(&store->queues, i)) != NULL; i++)
        status = queue_files_write_tail(&store->queue_files, queue, err);
    return status;
}

static int take_locked(struct store *store, struct buf *snapshot, crk_error *err) {
    int status = store_health(store, err);
    if (status != CRK_OK) return status;
    pthread_mutex_lock(&store->derive_lock);
    int64_t offset = store->readable, entry_count = store->entry_count;
    int64_t local_changes = store->local_changes;
    snapshot_encode(store, snapshot);
    pthread_mutex_unlock(&store->derive_lock);

    /* The log goes first: writing a tail can remove the files of a deleted topic, and that must
     * not outlast the record of the deletion. */
    status = store_flush(store, err);
    if (status == CRK_OK) status = checkpoint_write_tails(store, err);
    if (status != CRK_OK) return status;
    /* Recovery trusts everything before the snapshot, so all of that must reach the disk first. */
    if (file_sync_all(&store->lock_file, err) != CRK_OK) return store_fail(store, err);
    status = damage_save(store, err);
    if (status == CRK_OK) status = snapshot_save(store, snapshot, err);
    if (status != CRK_OK) return status;
    store->checkpoint_offset = offset;
    store->checkpoint_entry_count = entry_count;
    store->checkpoint_local_changes = local_changes;
    return CRK_OK;
}

int checkpoint_take(struct store *store, crk_error *err) {
    struct buf snapshot = {0};
    pthread_mutex_lock(&store->checkpoint_lock);
    int status;
    while ((status = take_locked(store, &snapshot, err)) == CRK_ENOSPC &&
           reserve_release(store, false))
        snapshot.size = 0;
    pthread_mutex_unlock(&store->checkpoint_lock);
    buf_free(&snapshot);
    return status;
}

uint64_t checkpoint_run(void *context) {
    struct store *store = context;
    crk_error err;
    store->checkpoint_under_way = true;
    if (checkpoint_take(store, &err) == CRK_OK) {
        store->checkpoint_under_way = false;
        obstacle_lift(store, OBSTACLE_CHECKPOINT);
        return delay_ms(store);
    }
    if (store->obstacles[OBSTACLE_FAILED].present) return CHORE_IDLE;
    obstacle_raise(store, OBSTACLE_CHECKPOINT, &err);
    return CHECKPOINT_RETRY_MS;
}
