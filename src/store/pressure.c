/* When the store takes no more messages, for a while or for good, and why. */
#include <uv.h>

#include "common/base/log.h"
#include "store/append.h"
#include "store/confirm.h"
#include "store/internal.h"
#include "store/recovery/marker.h"

enum {
    /* The kernel begins to stall writers when about a tenth of memory is dirty. */
    UNSYNCED_SHARE_OF_MEMORY = 20,
    UNSYNCED_BYTES_MIN = 16 * MIB,
    UNSYNCED_BYTES_MAX = GIB,
    /* Queue entries in memory, as a multiple of the number that makes a checkpoint due. */
    TAIL_ENTRIES_FACTOR = 8,
};

int64_t pressure_unsynced_max(void) {
    uint64_t memory = uv_get_total_memory(), cgroup_limit = uv_get_constrained_memory();
    if (cgroup_limit > 0) memory = MIN(memory, cgroup_limit);
    return (int64_t)MIN(MAX(memory / UNSYNCED_SHARE_OF_MEMORY, UNSYNCED_BYTES_MIN),
                        UNSYNCED_BYTES_MAX);
}

static void announce(struct store *store) {
    pthread_mutex_lock(&store->derive_lock);
    derive_announce_progress(store);
    pthread_mutex_unlock(&store->derive_lock);
}

int obstacle_raise(struct store *store, enum obstacle_kind kind, const crk_error *cause) {
    struct obstacle *obstacle = &store->obstacles[kind];
    pthread_mutex_lock(&store->obstacle_lock);
    bool is_new = !obstacle->present;
    if (is_new || kind != OBSTACLE_FAILED) obstacle->cause = *cause;
    obstacle->present = true;
    pthread_mutex_unlock(&store->obstacle_lock);
    if (is_new) log_error("the store refuses messages: %s", cause->message);
    announce(store);
    return cause->code;
}

void obstacle_lift(struct store *store, enum obstacle_kind kind) {
    struct obstacle *obstacle = &store->obstacles[kind];
    pthread_mutex_lock(&store->obstacle_lock);
    if (obstacle->present)
        log_info("no longer a reason to refuse messages: %s", obstacle->cause.message);
    obstacle->present = false;
    pthread_mutex_unlock(&store->obstacle_lock);
    announce(store);
}

void pressure_watch_space(struct store *store, struct chore *watcher) {
    pthread_mutex_lock(&store->obstacle_lock);
    store->space_watcher = watcher;
    pthread_mutex_unlock(&store->obstacle_lock);
}

void pressure_note_space(struct store *store) {
    pthread_mutex_lock(&store->obstacle_lock);
    if (store->space_watcher != NULL) chore_request(store->space_watcher, 0);
    pthread_mutex_unlock(&store->obstacle_lock);
}

/* Callers take CRK_EBUSY and CRK_ENOTFOUND for something else, so only two codes leave here. */
static int obstacle_check(struct store *store, enum obstacle_kind kind, crk_error *err) {
    if (!store->obstacles[kind].present) return CRK_OK;
    pthread_mutex_lock(&store->obstacle_lock);
    *err = store->obstacles[kind].cause;
    pthread_mutex_unlock(&store->obstacle_lock);
    return err->code = err->code == CRK_ENOSPC ? CRK_ENOSPC : CRK_EIO;
}

int store_fail(struct store *store, crk_error *cause) {
    marker_note_failed_sync(&store->marker);
    error_set(cause, CRK_EIO, "the store is read-only until the broker restarts: %s",
              cause->message);
    return obstacle_raise(store, OBSTACLE_FAILED, cause);
}

int store_health(struct store *store, crk_error *err) {
    return obstacle_check(store, OBSTACLE_FAILED, err);
}

bool store_has_disk_trouble(struct store *store) {
    crk_error err;
    return store->write_failed || obstacle_check(store, OBSTACLE_SEGMENT, &err) == CRK_EIO ||
           obstacle_check(store, OBSTACLE_CHECKPOINT, &err) == CRK_EIO;
}

int pressure_check(struct store *store, size_t size, crk_error *err) {
    for (int kind = 0; kind < OBSTACLE_KINDS; kind++) {
        int status = obstacle_check(store, (enum obstacle_kind)kind, err);
        if (status != CRK_OK) return status;
    }
    int64_t appended = store->appended, unsynced = appended - store->synced;
    if (unsynced > store->unsynced_max)
        return crk_fail(err, CRK_EBUSY, "the disk is behind: %jd MiB of the log await a sync",
                        (intmax_t)(unsynced / MIB));
    if (store->entry_count - store->checkpoint_entry_count >
        TAIL_ENTRIES_FACTOR * checkpoint_entries_due(store))
        return crk_fail(err, CRK_EBUSY, "the disk is behind: a checkpoint is taking long");
    int64_t needed = MIN((int64_t)size + BLANK_MARKER_SIZE, store->segments.size);
    if (appended + needed > store->prepared_end) {
        chore_request(store->preparer, 0);
        return crk_fail(err, CRK_EBUSY, "the disk is behind: the next log segment is not ready");
    }
    return CRK_OK;
}

int pressure_check_writable(const struct store *store, crk_error *err) {
    if (!store->copying) return CRK_OK;
    return crk_fail(err, CRK_EREADONLY, "the store is a copy of another, and takes no writes");
}

static int check_tail(const struct store *store, crk_error *err) {
    if (!store->options.confirming) return CRK_OK;
    int64_t tail = store->appended - store->readable;
    if (tail <= STORE_TAIL_MAX) return CRK_OK;
    return crk_fail(err, CRK_EBUSY, "the group is behind: %jd MiB of the log await a majority",
                    (intmax_t)(tail / MIB));
}

int store_pressure(struct store *store, size_t size, crk_error *err) {
    int status = pressure_check_writable(store, err);
    if (status == CRK_OK) status = pressure_check(store, size, err);
    return status != CRK_OK ? status : check_tail(store, err);
}
