#include "common/base/log.h"
#include "store/apache/files.h"
#include "store/apache/survey.h"
#include "store/check/damage.h"

enum {
    SEGMENTS_ALWAYS_CHECKED = 3, /* As many as Apache 4.9 checks after a clean stop. */
    /* Apache 4.9 counts a queue entry as synced up to a minute early, and allows 3 s itself. */
    UNSYNCED_MS = 63000,
};

/* The time of the segment's first record, or -1 if it does not begin with one. */
static int first_time(struct store *store, int64_t base, int64_t *time_ms, crk_error *err) {
    struct log_scan scan = {&store->segments, base, base + 1, INT64_MAX, NULL};
    struct record record;
    int status = log_scan_next(&scan, &record, err);
    *time_ms = status == CRK_OK ? record.store_ms : -1;
    log_scan_end(&scan);
    return status == CRK_ECORRUPT || status == CRK_ENOTFOUND ? CRK_OK : status;
}

int survey_replay_point(struct store *store, struct apache_progress *progress, crk_error *err) {
    struct segments *segments = &store->segments;
    struct apache_checkpoint checkpoint;
    int status = apache_checkpoint_read(store, &checkpoint, err);
    int64_t synced_ms = progress->aborted
                            ? MAX(MIN(checkpoint.log_ms, checkpoint.queues_ms), 0) - UNSYNCED_MS
                            : INT64_MAX;
    int64_t base = store->min, checked = 0;
    for (size_t i = segments->count; i > 0 && status == CRK_OK; i--) {
        int64_t time_ms;
        base = segments->items[i - 1]->base;
        status = first_time(store, base, &time_ms, err);
        if (time_ms >= 0 && ++checked >= SEGMENTS_ALWAYS_CHECKED && base <= progress->dispatched &&
            time_ms <= synced_ms)
            break;
    }
    progress->replay_from = base;
    return status;
}

/* What Apache cut off lies in the last segment that it used, and is older than what it has written
 * over it. Anything else after a bad record makes that damage. */
static int is_leftover(struct store *store, const struct record *record, int64_t newest_ms,
                       bool *leftover, crk_error *err) {
    struct segments *segments = &store->segments;
    int64_t base = segments_base_of(segments, record->log_offset), next_ms = -1;
    *leftover = false;
    if (record->store_ms >= newest_ms || record->log_offset == base) return CRK_OK;
    int status = first_time(store, base + segments->size, &next_ms, err);
    *leftover = next_ms < 0;
    return status;
}

/* CRK_ENOTFOUND if the bad record that the scan is at ends the log. */
static int pass_damage(struct store *store, struct log_scan *scan, int64_t newest_ms,
                       struct record *record, crk_error *err) {
    int64_t from = scan->offset;
    bool leftover = false;
    int status = log_scan_next_good(scan, record, err);
    if (status == CRK_OK) status = is_leftover(store, record, newest_ms, &leftover, err);
    if (status != CRK_OK || leftover) {
        scan->offset = from;
        return leftover ? CRK_ENOTFOUND : status;
    }
    damage_note(store);
    log_error("the log is damaged from offset %jd to %jd: the messages there are lost, and those "
              "after them are kept",
              (intmax_t)from, (intmax_t)record->log_offset);
    return CRK_OK;
}

/* Only the body has a checksum, so a write that stopped after it shows in nothing but zeros. */
static bool is_torn(const struct record *record) {
    struct slice last = record->properties.size > 0 ? record->properties : record->topic;
    return last.size > 0 && last.data[last.size - 1] == 0;
}

int survey_log_end(struct store *store, const struct apache_progress *progress, int64_t *end,
                   crk_error *err) {
    struct log_scan scan = {&store->segments, progress->replay_from, INT64_MAX, INT64_MAX, NULL};
    int64_t newest_ms = 0, last = -1, before_last = -1;
    bool torn = false;
    int status = CRK_OK;
    while (status == CRK_OK) {
        struct record record;
        status = log_scan_next(&scan, &record, err);
        if (status == CRK_ECORRUPT) status = pass_damage(store, &scan, newest_ms, &record, err);
        if (status != CRK_OK) break;
        before_last = last;
        last = record.log_offset;
        newest_ms = record.store_ms;
        torn = progress->aborted && last >= progress->dispatched && is_torn(&record);
    }
    log_scan_end(&scan);
    store->last_record = torn ? before_last : last;
    *end = torn ? last : scan.offset;
    return status == CRK_ENOTFOUND ? CRK_OK : status;
}
