/* Each queue has a cursor that follows its records through the log. An entry that the cursor passes
 * without a record has expired, stands in for a lost message, is lost, or is wrong. */
#include <stdlib.h>

#include "common/protocol/names.h"
#include "store/check/survey.h"

struct loss {
    size_t range;
    int64_t from, to;
};

struct audit {
    struct queue *queue;
    int64_t min, next;
    int64_t first_record, last_record; /* Log offsets, or -1. */
    int64_t bad_from, bad_to;          /* Entries to write again. */
    int64_t wrong_count;               /* Those of them that no lost range or crash explains. */
    struct loss *losses;
    size_t loss_count, loss_capacity;
    struct entry_cache cache;
};

static void audit_restart(struct audit *a) {
    free(a->losses);
    struct queue *queue = a->queue;
    *a = (struct audit){queue, queue->min, queue->min, .first_record = -1, .last_record = -1};
}

static struct audit *audit_of(struct survey *s, struct queue *queue) {
    struct audit *a = table_get(&s->audits, slice_of(&queue, sizeof queue));
    if (a != NULL) return a;
    a = mem_alloc(sizeof *a);
    a->queue = queue;
    audit_restart(a);
    table_put(&s->audits, slice_of(&queue, sizeof queue), a);
    return a;
}

static void free_audit(void *value) {
    free(((struct audit *)value)->losses);
    free(value);
}

void audit_free(struct survey *s) {
    table_free(&s->audits, free_audit);
}

static void mark_bad(struct audit *a, int64_t offset, bool wrong) {
    a->bad_from = a->bad_from == a->bad_to ? offset : MIN(a->bad_from, offset);
    a->bad_to = MAX(a->bad_to, offset + 1);
    a->wrong_count += wrong;
}

static void add_loss(struct audit *a, size_t range) {
    if (a->loss_count == 0 || a->losses[a->loss_count - 1].range != range ||
        a->losses[a->loss_count - 1].to != a->next) {
        ARRAY_RESERVE(a->losses, a->loss_capacity, a->loss_count + 1);
        a->losses[a->loss_count++] = (struct loss){range, a->next, a->next};
    }
    a->losses[a->loss_count - 1].to++;
}

static bool has_expired(const struct survey *s, const struct queue_entry *entry) {
    if (entry_is_blank(entry)) return s->start_has_moved;
    if (queue_entry_is_plain_filler(entry)) return !s->by_snapshot || s->start_has_moved;
    return entry->log_offset < s->store->min;
}

static void judge_without_record(struct survey *s, struct audit *a,
                                 const struct queue_entry *entry) {
    if (a->next == a->min && has_expired(s, entry)) {
        a->min++;
        return;
    }
    if (entry->tags_code == QUEUE_TAGS_STAND_IN && entry->size >= RECORD_SIZE_MIN &&
        entry->log_offset >= 0)
        return;
    /* An entry that says nothing is put down to the first range after the queue's last record. */
    size_t range = survey_range_after(s, entry->log_offset);
    if (entry->log_offset <= a->last_record || range == s->range_count ||
        s->ranges[range].from > entry->log_offset)
        range = survey_range_after(s, a->last_record);
    if (range < s->range_count) add_loss(a, range);
    bool awaits_replay = s->by_snapshot && a->next >= a->queue->max;
    mark_bad(a, a->next, range == s->range_count && !awaits_replay);
}

static int pass_entries(struct survey *s, struct audit *a, int64_t until, crk_error *err) {
    for (; a->next < until; a->next++) {
        struct queue_entry entry;
        int status = entries_read(s->store, a->queue, &a->cache, a->next, &entry, err);
        if (status != CRK_OK) return status;
        judge_without_record(s, a, &entry);
    }
    return CRK_OK;
}

static bool entry_matches(const struct survey *s, const struct queue_entry *entry,
                          const struct record *record) {
    struct queue_entry wanted = derive_entry(s->store, record);
    /* Apache may keep a due time there, or an address in its extension files. */
    bool other_use = slice_is(record->topic, SCHEDULE_TOPIC) ||
                     (entry->tags_code < INT32_MIN && record->log_offset < s->store->sealed_from);
    return entry->log_offset == wanted.log_offset && entry->size == wanted.size &&
           (other_use || entry->tags_code == wanted.tags_code);
}

static int compare_entry(struct survey *s, struct audit *a, const struct record *record,
                         crk_error *err) {
    struct queue_entry entry;
    int status = entries_read(s->store, a->queue, &a->cache, a->next, &entry, err);
    bool unwritten = s->report->unclean && a->next >= a->queue->max;
    if (record->log_offset < s->settled_end && !entry_matches(s, &entry, record))
        mark_bad(a, a->next, !unwritten);
    if (a->first_record < 0) a->first_record = record->log_offset;
    a->last_record = record->log_offset;
    a->next++;
    return status;
}

static int audit_message(struct survey *s, struct audit *a, const struct record *record,
                         crk_error *err) {
    int64_t offset = record->queue_offset;
    if (offset != a->next && (!s->by_snapshot || record->log_offset < s->store->sealed_from)) {
        /* No checksum may cover this record's queue offset, so its entry's word counts for more. */
        struct queue_entry entry;
        int status = entries_read(s->store, a->queue, &a->cache, a->next, &entry, err);
        if (status != CRK_OK) return status;
        if (entry_matches(s, &entry, record)) return compare_entry(s, a, record, err);
        if (offset == 0) audit_restart(a); /* The topic was deleted and made again. */
    }
    bool beyond_files = a->queue->max == 0 || (!s->by_snapshot && offset < a->next);
    if (a->first_record < 0 && beyond_files) a->min = a->next = offset;
    int64_t room = (record->log_offset - s->store->min) / RECORD_SIZE_MIN;
    if (offset < a->next || offset - MAX(a->next, a->queue->max) > room) return CRK_OK;
    int status = pass_entries(s, a, offset, err);
    return status != CRK_OK ? status : compare_entry(s, a, record, err);
}

static void forget_queue(struct queue *queue, void *survey) {
    queue_restore(queue, 0, 0);
    audit_restart(audit_of(survey, queue));
}

/* The files of a topic that was deleted after the snapshot may be gone already. */
static void follow_deletions(struct survey *s, const struct record *record) {
    struct queue_table *queues = &s->store->queues;
    struct meta_change change;
    for (struct slice rest = meta_changes_of(record); meta_change_next(&rest, &change);)
        if (change.kind == META_TOPIC && change.op == META_DELETE)
            queue_table_visit_topic(queues, queue_table_topic(queues, change.key), forget_queue, s);
}

int audit_record(struct survey *s, const struct record *record, crk_error *err) {
    bool replayed = record->log_offset >= s->settled_end;
    if (!derive_has_queue(record) || !derive_names_a_queue(record)) {
        if (replayed) follow_deletions(s, record);
        return CRK_OK;
    }
    struct queue *queue = store_find_queue(s->store, record->topic, record->queue_id);
    if (queue == NULL &&
        (replayed || (!s->by_snapshot && !file_exists(s->store->queue_files.directory))))
        queue = store_queue(s->store, record->topic, record->queue_id);
    if (queue == NULL) s->orphan_count += !s->by_snapshot;
    if (queue == NULL || record->log_offset < queue->since) return CRK_OK;
    if (s->by_snapshot && !replayed && record->queue_offset >= queue->max) return CRK_OK;
    return audit_message(s, audit_of(s, queue), record, err);
}

/* After a crash, queue files can be ahead of the log. */
static int drop_entries_ahead(struct survey *s, struct audit *a, int64_t *max, crk_error *err) {
    for (; *max > a->next; --*max) {
        struct queue_entry entry;
        int status = entries_read(s->store, a->queue, &a->cache, *max - 1, &entry, err);
        if (status != CRK_OK || entry.log_offset < s->end) return status;
    }
    return CRK_OK;
}

/* Apache ends a queue at the first blank entry of a file, and only there. */
static int check_margins(struct survey *s, struct audit *a, int64_t max, crk_error *err) {
    struct queue_entry entry;
    int status = CRK_OK;
    for (int64_t at = queue_files_first(&s->store->queue_files, a->min);
         status == CRK_OK && at < a->min && a->min < max; at++) {
        status = entries_read(s->store, a->queue, &a->cache, at, &entry, err);
        if (entry_is_blank(&entry)) mark_bad(a, a->min, true);
    }
    if (status != CRK_OK || s->report->unclean) return status;
    status = entries_read(s->store, a->queue, &a->cache, max, &entry, err);
    if (!entry_is_blank(&entry)) mark_bad(a, max, true);
    return status;
}

static int finish_queue(struct survey *s, struct audit *a, crk_error *err) {
    struct queue *queue = a->queue;
    int64_t max = s->by_snapshot ? queue->max : MAX(queue->max, a->next);
    int status = CRK_OK;
    if (!s->by_snapshot && s->report->unclean) status = drop_entries_ahead(s, a, &max, err);
    if (status == CRK_OK) status = pass_entries(s, a, max, err);
    if (status == CRK_OK) status = check_margins(s, a, max, err);
    if (status != CRK_OK) return status;
    queue_restore(queue, MIN(a->min, max), max);
    if (!s->by_snapshot) queue->since = a->first_record >= 0 ? a->first_record : s->end;
    queue_mark_damaged(queue, a->bad_from, a->bad_to);
    if (a->wrong_count > 0)
        survey_add(s, FINDING_QUEUE, a->bad_from, a->bad_to,
                   "queue %d of %.*s: %jd entries among offsets %jd to %jd do not match the log",
                   queue->id, SLICE_ARG(queue->topic->name), (intmax_t)a->wrong_count,
                   (intmax_t)a->bad_from, (intmax_t)a->bad_to - 1);
    return CRK_OK;
}

static void report_range(struct survey *s, size_t index) {
    const struct lost_range *range = &s->ranges[index];
    survey_add(s, FINDING_LOST_RANGE, range->from, range->to,
               "log offsets %jd to %jd (%jd bytes) are lost", (intmax_t)range->from,
               (intmax_t)range->to - 1, (intmax_t)(range->to - range->from));
    struct queue *queue;
    for (size_t i = 0; (queue = queue_table_at(&s->store->queues, i)) != NULL; i++) {
        const struct audit *a = audit_of(s, queue);
        for (size_t k = 0; k < a->loss_count; k++) {
            const struct loss *loss = &a->losses[k];
            if (loss->range != index) continue;
            survey_add(s, FINDING_LOST_MESSAGES, loss->from, loss->to,
                       "queue %d of %.*s: offsets %jd to %jd", queue->id,
                       SLICE_ARG(queue->topic->name), (intmax_t)loss->from, (intmax_t)loss->to - 1);
        }
    }
}

int audit_finish(struct survey *s, crk_error *err) {
    struct queue_table *queues = &s->store->queues;
    struct queue *queue;
    for (size_t i = 0; (queue = queue_table_at(queues, i)) != NULL; i++) {
        survey_tell(s, "checking the queues' ends", (int64_t)i, (int64_t)queues->count);
        int status = finish_queue(s, audit_of(s, queue), err);
        if (status != CRK_OK) return status;
    }
    for (size_t i = 0; i < s->range_count; i++) report_range(s, i);
    if (s->orphan_count > 0)
        survey_add(
            s, FINDING_NOTE, 0, 0,
            "%jd records belong to queues that have no directory, as after a topic's deletion",
            (intmax_t)s->orphan_count);
    return CRK_OK;
}
