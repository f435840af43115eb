/* survey.h: one examination of a store, and the calls between the files of this directory. */
#ifndef CROCKET_STORE_CHECK_SURVEY_H
#define CROCKET_STORE_CHECK_SURVEY_H

#include "store/check/check.h"
#include "store/recovery/recovery.h"

enum { RECORDS_PER_PROGRESS = 1024 };

struct lost_range {
    int64_t from, to;
    int64_t store_ms; /* Of a record beside it. */
};

struct survey {
    struct store_options options;
    struct store *store; /* Locked and loaded, but not recovered. */
    const struct check_progress *progress;
    struct check_report *report;

    enum last_stop stop;
    bool by_snapshot;     /* Nobody else has written since it. If not, the queue files rule. */
    bool needs_adoption;  /* Ours, with no checkpoint, and the log alone is not enough. */
    bool start_has_moved; /* Segments have gone since the snapshot. */
    bool index_is_damaged;
    int64_t settled_end; /* Queue files must be right for the records before this offset. */
    int64_t end;         /* Of the log, a lost range at its end included. */
    int64_t last_cover;  /* Where the last record without a queue begins, or -1. */

    struct lost_range *ranges; /* In order. */
    size_t range_count, range_capacity;
    struct table audits; /* Private to audit.c. */
    int64_t orphan_count;
};

/* survey.c. survey_end is due even if survey_run fails. */
int survey_run(struct survey *s, const struct store_options *options, crk_error *err);
void survey_end(struct survey *s);
void survey_add(struct survey *s, enum finding_kind kind, int64_t from, int64_t to,
                const char *format, ...) CRK_PRINTF(5, 6);
void survey_tell(const struct survey *s, const char *step, int64_t done, int64_t total);

/* survey_log.c: finds the lost ranges and the log's end, and shows each record to the audit. */
int survey_segments(struct survey *s, crk_error *err);
int survey_log(struct survey *s, crk_error *err);
/* The index of the first lost range that ends after `offset`, or their count. */
size_t survey_range_after(const struct survey *s, int64_t offset);

/* survey_index.c */
int survey_index(struct survey *s, crk_error *err);

/* entries.c: queue files, read as they are. */
enum { ENTRY_CACHE_COUNT = 128 };

struct entry_cache { /* Zeroed is empty. */
    int64_t first, count;
    uint8_t bytes[ENTRY_CACHE_COUNT * QUEUE_ENTRY_SIZE];
};

/* A file that is missing or has the wrong size reads as blank entries. */
int entries_read(const struct store *store, const struct queue *queue, struct entry_cache *cache,
                 int64_t offset, struct queue_entry *entry, crk_error *err);
/* Makes a queue for each directory, with the bounds that its files show. */
int entries_load_bounds(struct store *store, crk_error *err);

static inline bool entry_is_blank(const struct queue_entry *entry) {
    return entry->log_offset < 0 || entry->size <= 0;
}

/* audit.c: compares each queue's entries with the log's records, which come in order. */
int audit_record(struct survey *s, const struct record *record, crk_error *err);
/* Gives the queues their true bounds, marks their wrong entries as damaged, and reports those and
 * the lost ranges. */
int audit_finish(struct survey *s, crk_error *err);
void audit_free(struct survey *s);

/* cover.c: saves each lost range aside, and writes records and blank markers over it. */
int cover_ranges(struct survey *s, crk_error *err);

/* stand_in.c: turns the fillers of a queue into entries that Apache can get past. */
int stand_ins_write(const struct survey *s, struct queue *queue, crk_error *err);

#endif
