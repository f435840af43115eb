/* Apache's queue files are kept, since they alone know which topics were deleted and where a queue
 * without messages has got to. The end of the log supplies the entries that they lack. */
#include <stdlib.h>

#include "common/base/log.h"
#include "common/protocol/names.h"
#include "store/apache/apache.h"
#include "store/apache/files.h"
#include "store/apache/survey.h"
#include "store/recovery/recovery.h"
#include "store/recovery/snapshot.h"

enum { PROGRESS_SIZE = 17 };

struct adoption {
    struct store *store;
    struct apache_progress progress;
    struct table queues; /* Of struct found_queue. */
    struct table topics; /* The names in topics.json. */
    bool has_topics;
    int64_t newest_ms; /* Of the records replayed. */
};

static int write_adopting(const struct store *store, struct slice content, crk_error *err) {
    char *path = store_path(store, ADOPTING_NAME);
    int status = file_replace(path, content, NULL, err);
    free(path);
    return status;
}

int adopt_begin(struct store *store, enum last_stop stop, crk_error *err) {
    /* With the marker there, Apache has not run since the last attempt, whose findings stand. */
    return stop == STOP_CLEAN ? write_adopting(store, SLICE(""), err) : CRK_OK;
}

/* The entries that we add would mislead a second attempt about how far Apache had got. */
static int save_progress(const struct adoption *a, crk_error *err) {
    struct buf bytes = {0};
    buf_add_be64(&bytes, (uint64_t)a->progress.dispatched);
    buf_add_be64(&bytes, (uint64_t)a->progress.replay_from);
    buf_add_u8(&bytes, a->progress.aborted);
    int status = write_adopting(a->store, buf_slice(&bytes), err);
    buf_free(&bytes);
    return status;
}

static int load_progress(struct adoption *a, bool *found, crk_error *err) {
    char *path = store_path(a->store, ADOPTING_NAME);
    struct buf bytes = {0};
    int status = file_load(path, KIB, &bytes, err);
    struct cursor c = {buf_slice(&bytes), false};
    a->progress.dispatched = (int64_t)cursor_be64(&c);
    a->progress.replay_from = (int64_t)cursor_be64(&c);
    a->progress.aborted = cursor_u8(&c) != 0;
    *found = bytes.size == PROGRESS_SIZE && a->progress.replay_from >= a->store->min;
    buf_free(&bytes);
    free(path);
    return status;
}

/* Ends each queue within the log, and says how far the furthest reaches. */
static int end_queues(struct adoption *a, int64_t log_end, int64_t *covered_to, crk_error *err) {
    *covered_to = 0;
    TABLE_FOR_EACH (entry, &a->queues) {
        struct found_queue *found = entry->value;
        if (found->covered_to == 0 || found->covered_to > log_end) {
            int status = survey_queue_end(a->store, found, log_end, err);
            if (status != CRK_OK) return status;
        }
        *covered_to = MAX(*covered_to, found->covered_to);
    }
    return CRK_OK;
}

static int find_progress(struct adoption *a, crk_error *err) {
    struct apache_progress *progress = &a->progress;
    progress->aborted = store_has_file(a->store, APACHE_ABORT_NAME);
    int status = end_queues(a, INT64_MAX, &progress->dispatched, err);
    if (status == CRK_OK) status = survey_replay_point(a->store, progress, err);
    TABLE_FOR_EACH (entry, &a->queues) {
        const struct found_queue *found = entry->value;
        progress->replay_from = MIN(progress->replay_from, found->misplaced);
    }
    return status;
}

static int survey(struct adoption *a, int64_t *log_end, crk_error *err) {
    bool resumed = false;
    int64_t covered_to = 0;
    int status = survey_list_queues(a->store, &a->queues, err);
    if (status == CRK_OK) status = load_progress(a, &resumed, err);
    if (status == CRK_OK && !resumed) status = find_progress(a, err);
    if (status == CRK_OK) status = survey_log_end(a->store, &a->progress, log_end, err);
    if (status == CRK_OK) status = end_queues(a, *log_end, &covered_to, err);
    if (status == CRK_OK && !resumed) {
        a->progress.dispatched = covered_to;
        status = save_progress(a, err);
    }
    TABLE_FOR_EACH (entry, &a->queues) {
        struct found_queue *found = entry->value;
        if (slice_is(found->queue->topic->name, META_TOPIC_NAME))
            queue_restart(found->queue, 0);
        else if (status == CRK_OK)
            status = survey_queue_rest(a->store, found, a->progress.replay_from, err);
    }
    return status;
}

static int load_topics(struct adoption *a, crk_error *err) {
    struct apache_config config;
    int status = apache_config_load(a->store, "topics.json", &config, err);
    a->has_topics = config.root != NULL;
    JSON_FOR_EACH (topic, json_get(config.root, "topicConfigTable"))
        table_put(&a->topics, json_text(topic->key), a);
    apache_config_free(&config);
    return status;
}

/* Apache writes to some of its own topics without listing them. */
static bool topic_exists(const struct adoption *a, struct slice topic) {
    return !a->has_topics || table_get(&a->topics, topic) != NULL ||
           slice_is(topic, SCHEDULE_TOPIC) || slice_starts_with(topic, SLICE("RMQ_SYS_")) ||
           slice_starts_with(topic, SLICE("rmq_sys_"));
}

/* For a record whose queue has no files: has Apache yet to make them, or has it deleted them? */
static bool begins_queue(const struct adoption *a, const struct record *record) {
    const struct apache_progress *progress = &a->progress;
    if (record->log_offset < progress->dispatched || !topic_exists(a, record->topic)) return false;
    return record->queue_offset == 0 || progress->aborted || progress->dispatched == 0;
}

static bool lacks_entry(const struct adoption *a, const struct queue *queue,
                        const struct record *record) {
    const struct found_queue *found = table_get(&a->queues, slice_of(&queue, sizeof queue));
    if (found == NULL && queue_max_offset(queue) == 0) return begins_queue(a, record);
    if (found != NULL && record->log_offset < found->covered_to) return false;
    if (record->queue_offset == queue->max) return true;
    /* An older record that is out of step is one that Apache had cut off. */
    return record->store_ms >= a->newest_ms &&
           (record->queue_offset == 0 || record->queue_offset > queue->max);
}

/* The entries before the record's are missing, but their records may lie before the replay. */
static int leave_gap(struct store *store, struct queue *queue, const struct record *record,
                     crk_error *err) {
    int64_t from = queue->max, to = record->queue_offset;
    if (from == queue->min || to <= from ||
        to - from > (record->log_offset - store->min) / RECORD_SIZE_MIN)
        return CRK_OK;
    int status = queue_files_write_tail(&store->queue_files, queue, err);
    queue_restore(queue, queue->min, to);
    queue_mark_damaged(queue, from, to);
    return status;
}

static int replay_record(struct adoption *a, const struct record *record, crk_error *err) {
    struct queue *queue = store_find_queue(a->store, record->topic, record->queue_id);
    bool wanted = derive_has_queue(record) && lacks_entry(a, queue, record);
    a->newest_ms = MAX(a->newest_ms, record->store_ms);
    int status = wanted && queue != NULL ? leave_gap(a->store, queue, record, err) : CRK_OK;
    if (wanted && status == CRK_OK) derive_record(a->store, record, NULL);
    return status;
}

static int replay(struct adoption *a, int64_t log_end, crk_error *err) {
    struct store *store = a->store;
    struct log_scan scan = {&store->segments, a->progress.replay_from, log_end, INT64_MAX, NULL};
    struct record record;
    int64_t written_count = 0, last_record = store->last_record;
    int status;
    while ((status = log_scan_next_good(&scan, &record, err)) == CRK_OK) {
        status = replay_record(a, &record, err);
        if (status == CRK_OK &&
            store->entry_count - written_count > checkpoint_entries_due(store)) {
            written_count = store->entry_count;
            status = checkpoint_write_tails(store, err);
        }
        if (status != CRK_OK) break;
    }
    log_scan_end(&scan);
    store->last_record = last_record;
    return status == CRK_ENOTFOUND ? CRK_OK : status;
}

int adopt_derive(struct store *store, crk_error *err) {
    struct adoption a = {.store = store};
    int64_t end = 0;
    store->min = segments_begin(&store->segments);
    int status = snapshot_remove(store, err);
    if (status == CRK_OK) status = segments_extend_short(&store->segments, err);
    if (status == CRK_OK) status = load_topics(&a, err);
    if (status == CRK_OK) status = survey(&a, &end, err);
    store->readable = end;
    store->sealed_from = end;
    store->may_have_lost_tail = store->may_have_lost_tail || a.progress.aborted;
    if (status == CRK_OK) status = replay(&a, end, err);
    if (status == CRK_OK) status = recover_log_cut(store, end, err);
    if (status == CRK_OK)
        status = recover_log_sync(store, a.progress.replay_from, end, INT64_MAX, err);
    if (status == CRK_OK)
        log_info("adopting a store that Apache RocketMQ left %s: checked the log from offset %jd "
                 "to %jd, and added %jd queue entries",
                 a.progress.aborted ? "without stopping cleanly" : "after a clean stop",
                 (intmax_t)a.progress.replay_from, (intmax_t)end, (intmax_t)store->entry_count);
    table_free(&a.queues, free);
    table_free(&a.topics, NULL);
    return status;
}

/* Twice, because without a snapshot to fall back on, Apache's records would pass for damage. */
static int checkpoint_with_backup(struct store *store, crk_error *err) {
    int status = checkpoint_take(store, err);
    return status != CRK_OK ? status : checkpoint_take(store, err);
}

int adopt_finish(struct store *store, crk_error *err) {
    char *from = store_path(store, ADOPTING_NAME), *to = store_path(store, IMPORTING_NAME);
    if (store->copying) store->sealed_from = INT64_MAX; /* More of Apache's records may follow. */
    int status = checkpoint_with_backup(store, err);
    if (status == CRK_OK) status = file_rename(from, to, err);
    free(from);
    free(to);
    return status != CRK_OK ? status : store_sync_own_directory(store, err);
}

bool store_needs_import(struct store *store) {
    return store_has_file(store, IMPORTING_NAME);
}

int store_finish_import(struct store *store, crk_error *err) {
    bool is_logged = store->local_changes == store->checkpoint_local_changes;
    int status = is_logged ? store_flush(store, err) : checkpoint_with_backup(store, err);
    if (status == CRK_OK) status = store_remove_file(store, IMPORTING_NAME, err);
    return status != CRK_OK ? status : store_sync_own_directory(store, err);
}

bool store_stopped_cleanly(struct store *store) {
    return store->stopped_cleanly;
}
