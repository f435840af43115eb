#include "store/recovery/recovery.h"

#include "common/base/log.h"
#include "store/apache/apache.h"
#include "store/confirm/internal.h"
#include "store/copy/internal.h"
#include "store/index/index.h"
#include "store/recovery/directories.h"
#include "store/recovery/snapshot.h"
#include "store/retention/expire.h"

struct findings {
    enum last_stop stop;
    bool has_snapshot, has_log;
    bool foreign; /* Apache has run, so any snapshot is out of date. */
    struct marker_progress noted;
    bool shortened;  /* The log ends before the snapshot's offset. */
    bool lost_start; /* It begins after that. */
};

static bool is_orderly(enum last_stop stop) {
    return stop == STOP_CLEAN || stop == STOP_PARKED;
}

/* Changes nothing, so a store that is refused stays as it was. */
static int inspect(struct store *store, struct findings *found, crk_error *err) {
    int64_t sealed_from = 0;
    int status = marker_read(log_paths_marker_directory(&store->segments.paths), &found->stop,
                             &sealed_from, err);
    store->stopped_cleanly = found->stop == STOP_CLEAN;
    store->may_have_lost_tail = !is_orderly(found->stop);
    found->has_log = segments_end(&store->segments) > 0;
    if (status == CRK_OK) status = apache_detect(store, found->stop, &found->foreign, err);
    if (status == CRK_OK && found->foreign) return apache_check_servable(store, err);
    if (status == CRK_OK) status = snapshot_load(store, &found->has_snapshot, err);
    if (status != CRK_OK) return status;
    if (!found->has_snapshot) store->sealed_from = sealed_from;
    if (!found->has_snapshot && segments_begin(&store->segments) > 0)
        return crk_fail(err, CRK_ECORRUPT,
                        "%s/crocket/checkpoint is missing or damaged, and the log no longer holds "
                        "all that it did: run mqadmin repairStore %s to go on from the queue files "
                        "and config/",
                        store->options.root, store->options.root);
    return CRK_OK;
}

/* The disk has lost what it had confirmed, or somebody has cut the log. */
static int follow_shortened_log(struct store *store, bool *shortened, crk_error *err) {
    bool intact;
    int64_t end = 0;
    int status = recover_log_check_snapshot(store, &intact, &end, err);
    *shortened = !intact;
    if (status != CRK_OK || intact) return status;
    log_error("the log ends at offset %jd, but it reached %jd at the last checkpoint: the records "
              "between are lost",
              (intmax_t)end, (intmax_t)store->readable);
    store->readable = end;
    store->may_have_lost_tail = true;
    if (!store->copying) store->sealed_from = MIN(store->sealed_from, end);
    index_cut(store->index, end);
    return recover_queues_cut(store, end, err);
}

static void begin_appending(struct store *store, int64_t end) {
    struct queue *queue;
    for (size_t i = 0; (queue = queue_table_at(&store->queues, i)) != NULL; i++)
        queue->next_offset = queue->max;
    store->appended = end;
    store->checked_from = end;
    store->synced = end;
    store->deriving_to = store->readable;
    store->prepared_end = segments_base_of(&store->segments, end);
}

/* Where the log may begin to have pages that a failed sync left in the page cache alone. */
static int64_t rewrite_from(const struct findings *found) {
    if (found->stop == STOP_SYNC_FAILED) return 0;
    return found->stop == STOP_KILLED ? found->noted.synced : INT64_MAX;
}

/* After a power cut, pages that were never synced are missing in any order, so the first gap among
 * them ends the log. Without a snapshot nothing says where syncing had got to. */
static int64_t gap_ends_log_from(struct store *store, const struct findings *found) {
    if (found->stop != STOP_POWER_CUT || !found->has_snapshot || directories_gap_is_given_up(store))
        return INT64_MAX;
    return store->options.confirming ? marker_progress(&store->marker).synced : 0;
}

static bool may_have_lost_held(const struct store *store, const struct findings *found,
                               int64_t end) {
    bool lost_pages = found->stop == STOP_POWER_CUT || found->stop == STOP_SYNC_FAILED;
    return (lost_pages && !found->noted.sync_flush) || end < found->noted.synced ||
           found->shortened || found->lost_start || !found->has_log || store->met_damage;
}

static int check_snapshot(struct store *store, struct findings *found, crk_error *err) {
    int64_t offset = store->readable;
    int status = expire_follow_missing_start(store, err);
    found->lost_start = store->readable > offset;
    if (status == CRK_OK) status = follow_shortened_log(store, &found->shortened, err);
    return status != CRK_OK ? status : recover_queues_check(store, err);
}

static int replay(struct store *store, const struct findings *found, int64_t ends_from,
                  crk_error *err) {
    bool confirming = store->options.confirming;
    int64_t from = store->readable, end;
    store->checkpoint_offset = from;
    int status = recover_log_replay(store, ends_from,
                                    confirming ? found->noted.confirmed : INT64_MAX, &end, err);
    if (status == CRK_OK && !log_can_end_at(&store->segments, end))
        status = crk_fail(err, CRK_ECORRUPT,
                          "the log ends at offset %jd, which leaves no room to close its segment",
                          (intmax_t)end);
    if (status == CRK_OK && confirming && may_have_lost_held(store, found, end))
        status = loss_note(store, err);
    if (status == CRK_OK) status = recover_log_cut(store, end, err);
    if (status == CRK_OK) status = recover_log_sync(store, from, end, rewrite_from(found), err);
    if (status != CRK_OK) return status;
    if (!is_orderly(found->stop))
        log_warn("the last stop was not clean; replayed the log from offset %jd to %jd",
                 (intmax_t)from, (intmax_t)end);
    begin_appending(store, end);
    status = flush_note_progress(store, err);
    return confirming ? status : CRK_OK;
}

static int recover(struct store *store, struct findings *found, crk_error *err) {
    int64_t ends_from = gap_ends_log_from(store, found);
    int status = segments_settle_names(&store->segments, err);
    if (status == CRK_OK) status = segments_extend_short(&store->segments, err);
    if (status == CRK_OK) status = cut_resume(store, err);
    found->noted = marker_progress(&store->marker);
    if (status == CRK_OK) status = check_snapshot(store, found, err);
    if (status == CRK_OK) status = replay(store, found, ends_from, err);
    /* Queue files can be ahead of a log that has lost its end. */
    if (status == CRK_OK && (found->shortened || found->foreign || found->stop != STOP_CLEAN))
        status = recover_queues_trim(store, err);
    if (status == CRK_OK) status = rebuild_queues(store, err);
    /* New records will take the offsets of the lost ones, which the old snapshot must not cover. */
    if (status == CRK_OK && found->shortened) status = checkpoint_take(store, err);
    if (status == CRK_OK && found->shortened)
        status = checkpoint_take(store, err); /* Nor its backup. */
    return status;
}

/* An empty snapshot records the format and the file sizes from the start. */
static int save_first_snapshot(struct store *store, crk_error *err) {
    struct buf snapshot = {0};
    snapshot_encode(store, &snapshot);
    int status = snapshot_save(store, &snapshot, err);
    buf_free(&snapshot);
    return status;
}

int recovery_run(struct store *store, crk_error *err) {
    struct findings found = {0};
    int status = inspect(store, &found, err);
    if (status == CRK_OK) status = directories_check_gaps(store, err);
    if (status == CRK_OK) status = store_make_directories(store, err);
    if (status == CRK_OK && found.foreign) status = adopt_begin(store, found.stop, err);
    if (status == CRK_OK)
        status =
            marker_place(log_paths_marker_directory(&store->segments.paths), &store->marker, err);
    if (status == CRK_OK && found.foreign)
        status = adopt_derive(store, err);
    else if (status == CRK_OK && !found.has_snapshot && segments_end(&store->segments) == 0)
        status = save_first_snapshot(store, err);
    if (status == CRK_OK) status = recover(store, &found, err);
    if (status == CRK_OK && found.foreign) status = adopt_finish(store, err);
    if (status == CRK_OK && !store->copying && !store->options.repairing)
        status = copy_claim_log(store, err);
    if (status == CRK_OK) status = hand_over_undo(store, err);
    if (status == CRK_OK && store->sealed_from > 0)
        status = marker_note_sealed_from(&store->marker, store->sealed_from, err);
    if (status == CRK_OK) status = marker_renew(&store->marker, err);
    /* New records must not be judged by what the marker said of the last run's. */
    bool must_sync = store->options.confirming || found.stop == STOP_PARKED;
    return status == CRK_OK && must_sync ? file_sync(&store->marker, err) : status;
}
