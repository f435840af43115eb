#include "store/check/survey.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "store/apache/apache.h"
#include "store/apache/files.h"
#include "store/index/internal.h"
#include "store/recovery/snapshot.h"

enum { FINDING_TEXT_MAX = 1024 };

void survey_add(struct survey *s, enum finding_kind kind, int64_t from, int64_t to,
                const char *format, ...) {
    char text[FINDING_TEXT_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    struct check_report *report = s->report;
    ARRAY_RESERVE(report->findings, report->capacity, report->count + 1);
    report->findings[report->count++] = (struct finding){kind, from, to, mem_strdup(text)};
    report->damage_count += kind != FINDING_NOTE;
}

void check_report_free(struct check_report *report) {
    for (size_t i = 0; i < report->count; i++) free(report->findings[i].text);
    free(report->findings);
    *report = (struct check_report){0};
}

void survey_tell(const struct survey *s, const char *step, int64_t done, int64_t total) {
    if (s->progress->tell != NULL) s->progress->tell(s->progress->context, step, done, total);
}

static int check_snapshot_file(struct survey *s, const char *name, crk_error *err) {
    int status = snapshot_verify(s->store, name, err);
    if (status == CRK_ECORRUPT)
        survey_add(s, FINDING_CHECKPOINT, 0, 0, "%s is damaged: %s", name, err->message);
    return status == CRK_ECORRUPT || status == CRK_ENOTFOUND ? CRK_OK : status;
}

/* Without a snapshot, the queues' bounds come from their files. */
static int trust_the_files(struct survey *s, crk_error *err) {
    struct store *store = s->store;
    store->min = segments_begin(&store->segments);
    s->settled_end = INT64_MAX;
    if (s->options.index_slots == 0) s->options.index_slots = INDEX_SLOTS_USUAL;
    if (s->options.index_entries == 0) s->options.index_entries = INDEX_ENTRIES_USUAL;
    store->index->shape =
        (struct index_shape){(uint32_t)s->options.index_slots, (uint32_t)s->options.index_entries};
    return entries_load_bounds(store, err);
}

static int load_own_state(struct survey *s, int64_t sealed_from, crk_error *err) {
    struct store *store = s->store;
    int status = snapshot_load(store, &s->by_snapshot, err);
    if (status != CRK_OK) return status;
    int64_t begin = segments_begin(&store->segments);
    if (s->by_snapshot) {
        s->settled_end = store->readable;
        s->start_has_moved = begin > store->min;
        store->min = MAX(store->min, begin);
        return CRK_OK;
    }
    store->sealed_from = sealed_from;
    s->needs_adoption = begin > 0;
    survey_add(s, FINDING_CHECKPOINT, 0, 0, "no checkpoint is usable%s",
               begin > 0 ? ", and the log's start is gone: after a repair, topics, groups and "
                           "offsets come from config/*.json"
                         : "");
    return trust_the_files(s, err);
}

static int survey_checkpoints(struct survey *s, crk_error *err) {
    struct store *store = s->store;
    int64_t sealed_from = 0;
    bool foreign = false;
    int status = marker_read(log_paths_marker_directory(&store->segments.paths), &s->stop,
                             &sealed_from, err);
    if (status == CRK_OK) status = apache_detect(store, s->stop, &foreign, err);
    if (status == CRK_OK && foreign) status = apache_check_servable(store, err);
    if (status == CRK_OK) status = check_snapshot_file(s, SNAPSHOT_NAME, err);
    if (status == CRK_OK) status = check_snapshot_file(s, SNAPSHOT_BACKUP_NAME, err);
    if (status != CRK_OK) return status;
    s->report->unclean = s->stop != STOP_CLEAN || store_has_file(store, APACHE_ABORT_NAME);
    if (!foreign) return load_own_state(s, sealed_from, err);
    store->sealed_from = INT64_MAX; /* Only its body's checksum may condemn one of Apache's. */
    return trust_the_files(s, err);
}

int survey_run(struct survey *s, const struct store_options *options, crk_error *err) {
    s->options = *options;
    s->options.repairing = true;
    int status = store_load(&s->options, &s->store, err);
    if (status == CRK_OK) status = survey_segments(s, err);
    if (status == CRK_OK) status = survey_checkpoints(s, err);
    if (status == CRK_OK) status = survey_log(s, err);
    if (status == CRK_OK) status = audit_finish(s, err);
    return status != CRK_OK ? status : survey_index(s, err);
}

void survey_end(struct survey *s) {
    audit_free(s);
    free(s->ranges);
    if (s->store != NULL) store_free(s->store);
}

int store_check(const struct store_options *options, const struct check_progress *progress,
                struct check_report *report, crk_error *err) {
    *report = (struct check_report){0};
    struct survey s = {.progress = progress, .report = report};
    int status = survey_run(&s, options, err);
    survey_end(&s);
    return status;
}
