/* Each step leaves either the damage that it was mending, for the next run to find, or none. */
#include <stdlib.h>

#include "store/apache/apache.h"
#include "store/check/damage.h"
#include "store/check/survey.h"
#include "store/recovery/directories.h"

static int mend_queues(struct survey *s, crk_error *err) {
    struct store *store = s->store;
    survey_tell(s, "rebuilding queues", 0, 0);
    store->readable = s->end;
    store->deriving_to = s->end;
    int status = rebuild_queues(store, err);
    struct queue *queue;
    for (size_t i = 0; status == CRK_OK && (queue = queue_table_at(&store->queues, i)) != NULL;
         i++) {
        status = stand_ins_write(s, queue, err);
        if (status == CRK_OK) status = queue_files_trim(&store->queue_files, queue, err);
    }
    return status != CRK_OK ? status : file_sync_all(&store->lock_file, err);
}

static int mend_files(struct survey *s, crk_error *err) {
    int status = CRK_OK;
    /* The index goes first: once a range is covered, nothing shows that it points there. */
    if (s->index_is_damaged || s->range_count > 0) {
        char *index = store_path(s->store, "index");
        status = file_remove_tree(index, err);
        free(index);
    }
    if (status == CRK_OK) status = cover_ranges(s, err);
    if (status == CRK_OK) status = mend_queues(s, err);
    /* The next start then goes by the queue files and config/, as on one of Apache's stores. */
    return status == CRK_OK && s->needs_adoption ? adopt_begin(s->store, STOP_CLEAN, err) : status;
}

/* A start and a stop replay the tail, complete the index and replace both checkpoints. */
static int start_and_stop(const struct store_options *options, crk_error *err) {
    struct store *store;
    int status = store_open(options, &store, err);
    if (status != CRK_OK) return status;
    /* Only the broker can bring config/ up to date after a crash. */
    if (!store_stopped_cleanly(store) && !store_needs_import(store)) store_keep_marker(store);
    status = checkpoint_take(store, err);
    int closed = store_close(store, status == CRK_OK ? err : &(crk_error){0});
    return status != CRK_OK ? status : closed;
}

/* The replay gives plain fillers to the messages that were lost after the checkpoint. */
static int mend_after_replay(const struct store_options *options,
                             const struct check_progress *progress, crk_error *err) {
    struct check_report left = {0};
    struct survey s = {.progress = progress, .report = &left};
    int status = survey_run(&s, options, err);
    for (size_t i = 0; status == CRK_OK && i < left.count; i++)
        if (left.findings[i].kind != FINDING_NOTE && left.findings[i].kind != FINDING_QUEUE)
            status = crk_fail(err, CRK_ECORRUPT, "damage remains: %s", left.findings[i].text);
    if (status == CRK_OK) status = mend_queues(&s, err);
    if (status == CRK_OK) status = damage_forget(s.store, err);
    survey_end(&s);
    check_report_free(&left);
    return status;
}

int store_repair(const struct store_options *options, const struct check_progress *progress,
                 struct check_report *report, crk_error *err) {
    *report = (struct check_report){0};
    struct survey s = {.progress = progress, .report = report};
    int status = survey_run(&s, options, err);
    if (status == CRK_OK) status = directories_check_gaps(s.store, err);
    bool needed = status == CRK_OK && (report->damage_count > 0 || damage_is_known(s.store));
    if (needed) {
        /* So that a repair which is cut short is finished by the next, whatever that finds. */
        status = damage_begin_repair(s.store, err);
        if (status == CRK_OK) status = mend_files(&s, err);
        survey_tell(&s, "rebuilding the index and the checkpoints", 0, 0);
    }
    survey_end(&s);
    if (status != CRK_OK || !needed) return status;
    status = start_and_stop(&s.options, err);
    return status != CRK_OK ? status : mend_after_replay(options, progress, err);
}
