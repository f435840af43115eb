/* Whose log this is, where it begins, and the change between copying and writing. */
#include "store/confirm.h"
#include "store/copy/internal.h"
#include "store/index/index.h"
#include "store/recovery/marker.h"

bool store_is_copy(struct store *store) {
    return store->copying;
}

int64_t store_lineage(struct store *store) {
    return store->sealed_from;
}

static bool has_records(const struct store *store) {
    return store->appended > store->min;
}

bool store_is_empty(struct store *store) {
    return !has_records(store) && store->seed_offset == SEED_NONE;
}

int copy_require(const struct store *store, crk_error *err) {
    return store->copying ? CRK_OK : crk_fail(err, CRK_EINVAL, "the store is not a copy");
}

static bool moves_to(const struct store *store, int64_t first_offset) {
    return !has_records(store) && first_offset > store->min;
}

/* Before the checkpoint moves, so that a crash leaves no gap between segments. */
int copy_vacate(struct store *store, int64_t first_offset, crk_error *err) {
    if (!moves_to(store, first_offset)) return CRK_OK;
    struct segments *s = &store->segments;
    int status = CRK_OK;
    pthread_mutex_lock(&store->sync_lock);
    pthread_mutex_lock(&store->append_lock);
    store->active = NULL;
    store->soiled_until = 0;
    store->prepared_end = store->min;
    while (status == CRK_OK && segments_end(s) > 0)
        status = segments_remove(s, segments_end(s) - s->size, err);
    pthread_mutex_unlock(&store->append_lock);
    pthread_mutex_unlock(&store->sync_lock);
    return status == CRK_OK ? log_paths_sync(&s->paths, err) : status;
}

void copy_rebase(struct store *store, int64_t first_offset, int64_t lineage, int64_t seed_offset) {
    if (moves_to(store, first_offset)) {
        /* In this order no other thread sees something to sync, to index or to delete. */
        store->prepared_end = first_offset;
        store->synced = first_offset;
        store->min = first_offset;
        store->appended = first_offset;
        store->deriving_to = first_offset;
        store->readable = first_offset;
    }
    store->sealed_from = lineage;
    store->seed_offset = seed_offset;
    store->unsettled = true;
    index_note_lineage(store->index);
}

int copy_settle(struct store *store, crk_error *err) {
    if (!store->unsettled) return CRK_OK;
    int status = checkpoint_take(store, err);
    if (status == CRK_OK) status = checkpoint_take(store, err); /* Its backup too. */
    if (status == CRK_OK) status = marker_note_sealed_from(&store->marker, store->sealed_from, err);
    store->unsettled = status != CRK_OK;
    return status;
}

static void rebase(struct store *store, int64_t first_offset, int64_t lineage) {
    pthread_mutex_lock(&store->derive_lock);
    copy_rebase(store, first_offset, lineage, SEED_NONE);
    pthread_mutex_unlock(&store->derive_lock);
}

int store_follow_apache(struct store *store, int64_t first_offset, crk_error *err) {
    if (copy_require(store, err) != CRK_OK) return err->code;
    if (!has_records(store) && (first_offset < 0 || first_offset > LOG_OFFSET_MAX ||
                                first_offset % store->segments.size != 0))
        return crk_fail(err, CRK_EINVAL,
                        "no segment begins at offset %jd: mappedFileSizeCommitLog=%jd must be the "
                        "master's",
                        (intmax_t)first_offset, (intmax_t)store->segments.size);
    if (store->sealed_from == INT64_MAX && !moves_to(store, first_offset))
        return copy_settle(store, err);
    int status = store_flush(store, err);
    if (status == CRK_OK) status = copy_vacate(store, first_offset, err);
    if (status != CRK_OK) return status;
    rebase(store, first_offset, INT64_MAX);
    return copy_settle(store, err);
}

/* Metadata that is ahead of the log, or came from outside it, begins a lineage: copies then know to
 * ask for a seed. */
int copy_claim_log(struct store *store, crk_error *err) {
    pthread_mutex_lock(&store->derive_lock);
    int64_t end = store->appended, seed_offset = store->seed_offset;
    /* What a seed says of deleted topics still holds for a tail that has yet to be derived. */
    if (store->sealed_from > end || seed_offset > end)
        copy_rebase(store, store->min, end,
                    store->readable < end ? MIN(seed_offset, end) : SEED_NONE);
    pthread_mutex_unlock(&store->derive_lock);
    return copy_settle(store, err);
}

int store_claim_log(struct store *store, crk_error *err) {
    int status = copy_require(store, err);
    if (status == CRK_OK) status = store_flush(store, err);
    return status != CRK_OK ? status : copy_claim_log(store, err);
}

/* What appends keep for themselves has stood still while the store was copying. */
static void resume_appends(struct store *store) {
    struct queue *queue;
    for (size_t i = 0; (queue = queue_table_at(&store->queues, i)) != NULL; i++)
        queue->next_offset = queue->max;
    TABLE_FOR_EACH (entry, &store->meta[META_TOPIC].values)
        queue_table_topic(&store->queues, entry->key)->deleted = false;
    store->copying = false;
    office_begin(store);
}

int store_begin_writing(struct store *store, crk_error *err) {
    if (!store->copying) return CRK_OK;
    int status = store_flush(store, err);
    if (status == CRK_OK && store->readable < store->appended)
        return crk_fail(err, CRK_EBUSY, "the log ends at offset %jd, and is confirmed up to %jd",
                        (intmax_t)store->appended, (intmax_t)store->readable);
    if (status == CRK_OK) status = copy_claim_log(store, err);
    if (status != CRK_OK) return status;
    pthread_mutex_lock(&store->append_lock);
    pthread_mutex_lock(&store->derive_lock);
    resume_appends(store);
    derive_announce_progress(store);
    pthread_mutex_unlock(&store->derive_lock);
    pthread_mutex_unlock(&store->append_lock);
    return CRK_OK;
}

void store_stop_writing(struct store *store) {
    pthread_mutex_lock(&store->append_lock);
    pthread_mutex_lock(&store->derive_lock);
    store->copying = true;
    office_end(store);
    derive_announce_progress(store); /* Sends that were held back get their refusal. */
    pthread_mutex_unlock(&store->derive_lock);
    pthread_mutex_unlock(&store->append_lock);
}
