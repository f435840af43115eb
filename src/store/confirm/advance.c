/* Making the tail readable as it is confirmed. A master does this for each batch of acks. */
#include "common/base/log.h"
#include "store/check/damage.h"
#include "store/confirm/internal.h"

enum { ADVANCE_STEP = 4 * MIB }; /* For one turn of the derive lock. */

bool store_is_confirming(struct store *store) {
    return store->options.confirming;
}

int64_t store_held_offset(struct store *store) {
    return store->options.sync_flush ? store->synced : store->appended;
}

/* A message that this run has sealed or checked is not checked again until it is read. */
static int next_record(struct store *store, struct log_scan *scan, struct record *record,
                       crk_error *err) {
    if (scan->offset < store->checked_from) return log_scan_next(scan, record, err);
    int status = log_scan_next_unchecked(scan, record, err);
    if (status != CRK_OK || derive_has_queue(record)) return status;
    scan->offset = record->log_offset;
    return log_scan_next(scan, record, err);
}

static int pass_damage(struct store *store, struct log_scan *scan, crk_error *err) {
    int64_t from = scan->offset;
    int status = log_scan_skip_damage(scan, err);
    if (status == CRK_ENOTFOUND) scan->offset = scan->limit;
    if (scan->offset == from) return status;
    log_limited(LOG_LEVEL_ERROR, "passing over damage in the log from offset %jd to %jd",
                (intmax_t)from, (intmax_t)scan->offset);
    damage_note(store);
    return CRK_OK;
}

int confirm_next_record(struct store *store, struct log_scan *scan, struct record *record,
                        crk_error *err) {
    int64_t from = scan->offset;
    int status;
    while ((status = next_record(store, scan, record, err)) == CRK_ECORRUPT) {
        if ((status = pass_damage(store, scan, err)) != CRK_OK) return status;
        from = scan->offset;
    }
    if (scan->offset <= scan->limit) return status;
    scan->offset = status == CRK_OK ? record->log_offset : from;
    return CRK_ENOTFOUND;
}

static int64_t goal_of(struct store *store) {
    int64_t confirmed = store->confirmed, held = store_held_offset(store);
    return MIN(confirmed, held);
}

/* CRK_OK if there may be more to do. */
static int advance_one_step(struct store *store, crk_error *err) {
    pthread_mutex_lock(&store->derive_lock);
    int64_t from = store->readable;
    struct log_scan scan = {&store->segments, from, goal_of(store), store->sealed_from, NULL};
    int status = CRK_ENOTFOUND;
    if (scan.limit > from && !store->obstacles[OBSTACLE_FAILED].present) {
        store->deriving_to = scan.limit;
        struct record record;
        while (scan.offset - from < ADVANCE_STEP &&
               (status = confirm_next_record(store, &scan, &record, err)) == CRK_OK)
            derive_record(store, &record, NULL);
        store->deriving_to = scan.offset;
        derive_publish(store, scan.offset);
    }
    pthread_mutex_unlock(&store->derive_lock);
    log_scan_end(&scan);
    return status;
}

void confirm_advance(struct store *store) {
    crk_error err;
    int status = CRK_OK;
    while (status == CRK_OK && goal_of(store) > store->readable)
        status = advance_one_step(store, &err);
    if (status != CRK_OK && status != CRK_ENOTFOUND) store_fail(store, &err);
}

void store_confirm(struct store *store, int64_t offset) {
    CRK_ASSERT(store->options.confirming);
    for (int64_t old = store->confirmed; old < offset;)
        if (atomic_compare_exchange_weak(&store->confirmed, &old, offset)) break;
    confirm_advance(store);
}
