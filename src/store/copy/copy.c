/* Adding another log's bytes to this one, and metadata that is in no log. */
#include "common/base/log.h"
#include "store/check/damage.h"
#include "store/confirm/internal.h"
#include "store/copy/internal.h"

/* What can be taken from the front of some bytes. */
struct intake {
    size_t size; /* Of the good records. */
    bool closes; /* A blank marker follows them. */
    bool bad;    /* Something follows that no more bytes could make a record. */
};

static size_t room_at(const struct store *store, int64_t offset) {
    return (size_t)(store->segments.size - offset % store->segments.size);
}

static struct intake measure(const struct store *store, int64_t offset, struct slice bytes) {
    struct intake in = {0};
    for (size_t room = room_at(store, offset); bytes.size >= BLANK_MARKER_SIZE;) {
        size_t size = load_be32(bytes.data);
        uint32_t magic = load_be32(bytes.data + 4);
        in.closes = magic == RECORD_MAGIC_BLANK && size == room - in.size;
        if (in.closes) break;
        in.bad = (magic != RECORD_MAGIC && magic != RECORD_MAGIC_LONG_TOPIC) ||
                 size < RECORD_SIZE_MIN || size + BLANK_MARKER_SIZE > room - in.size;
        if (in.bad || size > bytes.size) break;
        struct record record;
        in.bad = !log_record_check(bytes, offset + (int64_t)in.size, store->sealed_from, &record);
        if (in.bad) break;
        in.size += size;
        bytes = slice_skip(bytes, size);
    }
    return in;
}

static int check_offset(struct store *store, int64_t offset, crk_error *err) {
    if (copy_require(store, err) != CRK_OK) return err->code;
    if (offset == store->appended) return store_health(store, err);
    return crk_fail(err, CRK_EINVAL, "bytes for offset %jd do not continue a log that ends at %jd",
                    (intmax_t)offset, (intmax_t)store->appended);
}

static void derive_copied(struct store *store, struct slice bytes) {
    pthread_mutex_lock(&store->derive_lock);
    store->deriving_to = store->appended;
    for (struct record record; bytes.size > 0; bytes = slice_skip(bytes, record.bytes.size)) {
        crk_error err;
        CRK_ASSERT(record_decode(bytes, &record, &err) == CRK_OK);
        derive_record(store, &record, NULL);
    }
    derive_publish(store, store->appended);
    pthread_mutex_unlock(&store->derive_lock);
}

/* Under the append lock. */
static int write_intake(struct store *store, struct slice records, bool closes, size_t *taken,
                        crk_error *err) {
    int status = append_ready_segment(store, err);
    if (status == CRK_OK) status = pressure_check(store, 0, err);
    if (status == CRK_OK && records.size > 0) status = append_write(store, records, err);
    if (status != CRK_OK) return status;
    store->appended += (int64_t)records.size;
    *taken = records.size;
    if (closes) status = append_close_segment(store, err);
    if (closes && status == CRK_OK) *taken += BLANK_MARKER_SIZE;
    if (store_derives_at_once(store)) derive_copied(store, records);
    append_announce(store);
    return status;
}

int store_copy(struct store *store, int64_t offset, struct slice bytes, size_t *taken,
               crk_error *err) {
    *taken = 0;
    int status = check_offset(store, offset, err);
    if (status == CRK_OK) status = copy_settle(store, err);
    if (status != CRK_OK) return status;
    struct intake in = measure(store, offset, bytes);
    if (in.size > 0 || in.closes) {
        pthread_mutex_lock(&store->append_lock);
        status = write_intake(store, slice_of(bytes.data, in.size), in.closes, taken, err);
        pthread_mutex_unlock(&store->append_lock);
        append_schedule_chores(store);
        if (store->options.confirming) confirm_advance(store);
    }
    if (status != CRK_OK || !in.bad) return status;
    return crk_fail(err, CRK_ECORRUPT, "the bytes for log offset %jd are not a good record",
                    (intmax_t)(offset + (int64_t)in.size));
}

/* Under the sync and append locks, with all else synced: no flush may try to derive from it. */
static int write_damage(struct store *store, struct slice bytes, crk_error *err) {
    int64_t offset = store->appended, end = offset + (int64_t)bytes.size;
    int status = append_ready_segment(store, err);
    if (status == CRK_OK) status = append_write(store, bytes, err);
    if (status != CRK_OK) return status;
    if (segments_sync(&store->segments, offset, end, err) != CRK_OK) return store_fail(store, err);
    if (end % store->segments.size == 0) store->active = NULL;
    store->copied_damage = true;
    store->checked_from = end;
    store->synced = end;
    store->appended = end;
    if (!store->options.confirming) derive_copied(store, SLICE_NONE);
    append_announce(store);
    if (!store->options.confirming) return CRK_OK;
    /* No checkpoint covers the tail, so the marker must show that this is no gap of a power cut. */
    if (flush_note_progress(store, err) == CRK_OK && file_sync(&store->marker, err) == CRK_OK)
        return CRK_OK;
    return store_fail(store, err);
}

int store_copy_damage(struct store *store, int64_t offset, struct slice bytes, crk_error *err) {
    if (check_offset(store, offset, err) != CRK_OK) return err->code;
    size_t room = room_at(store, offset);
    if (bytes.size != room && bytes.size + BLANK_MARKER_SIZE > room)
        return crk_fail(err, CRK_EINVAL, "%zu damaged bytes at offset %jd do not fit their segment",
                        bytes.size, (intmax_t)offset);
    int status = store_flush(store, err);
    if (status == CRK_OK && store->appended == store->min) status = copy_settle(store, err);
    if (status != CRK_OK || bytes.size == 0) return status;
    pthread_mutex_lock(&store->sync_lock);
    pthread_mutex_lock(&store->append_lock);
    status = write_damage(store, bytes, err);
    pthread_mutex_unlock(&store->append_lock);
    pthread_mutex_unlock(&store->sync_lock);
    if (status != CRK_OK) return status;
    /* After a power cut, damage beyond the checkpoint would end the log. */
    store->unsettled = true;
    log_limited(LOG_LEVEL_ERROR, "the log being copied is damaged from offset %jd to %jd",
                (intmax_t)offset, (intmax_t)store->appended);
    damage_note(store);
    if (store->options.confirming) confirm_advance(store);
    return CRK_OK;
}

/* Without a record, a key that is deleted and put again needs another way to a new generation. */
static void put_local(struct store *store, const struct meta_change *change) {
    store->local_generation = MAX(store->local_generation, store->readable);
    const struct meta_value *old = table_get(&store->meta[change->kind].values, change->key);
    if (old != NULL && change->op == META_DELETE)
        store->local_generation = MAX(store->local_generation, old->generation + 1);
    derive_deletion(store, change);
    meta_apply(store, change, store->local_generation, store->readable);
}

int store_put_local_meta(struct store *store, struct meta_batch *batch, crk_error *err) {
    int status = store->copying && store->sealed_from == INT64_MAX
                     ? flush_to_held(store, err)
                     : crk_fail(err, CRK_EINVAL, "the store is not a copy of Apache's log");
    if (status == CRK_OK && batch->changes.size > 0) {
        pthread_mutex_lock(&store->derive_lock);
        struct meta_change change;
        for (struct slice rest = buf_slice(&batch->changes); meta_change_next(&rest, &change);)
            put_local(store, &change);
        store->local_changes++;
        checkpoint_schedule(store);
        pthread_mutex_unlock(&store->derive_lock);
    }
    buf_free(&batch->changes);
    return status;
}
