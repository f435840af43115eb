/* When Apache cannot read an entry's record, it also skips every later entry that points into the
 * same segment. A plain filler points at offset 0, so it would cost good messages; it also upsets
 * the search for a queue's first offset, and as a last entry makes Apache ignore new records.
 * A stand-in keeps the entries in log order and costs nothing:
 * - if a segment ends between the lost messages' neighbours, it straddles that end, so Apache finds
 *   no record and goes on in the next segment;
 * - otherwise it repeats a neighbour, which Apache delivers again unless the consumer filters tags.
 * Crocket knows both by their tags code. */
#include "store/check/survey.h"

enum { ENTRIES_PER_WRITE = 64 * 1024 };

/* An entry of size 0 is absent. */
struct gap {
    int64_t from, to;
    struct queue_entry before, after;
};

static struct queue_entry entry_at(struct store *store, int64_t offset) {
    struct log_scan scan = {&store->segments, offset, INT64_MAX, INT64_MAX, NULL};
    struct record record;
    struct queue_entry entry = {0};
    if (offset >= 0 && log_scan_next(&scan, &record, &(crk_error){0}) == CRK_OK)
        entry = derive_entry(store, &record);
    log_scan_end(&scan);
    return entry;
}

static struct queue_entry choose(const struct survey *s, const struct gap *gap) {
    struct store *store = s->store;
    /* Apache resumes at the end of a last entry, so that must be the end of a record. */
    struct queue_entry next =
        gap->after.size > 0 ? gap->after : entry_at(store, store->last_record);
    int64_t boundary = segments_base_of(&store->segments, next.log_offset);
    if (boundary > store->min && gap->before.log_offset < boundary)
        return (struct queue_entry){.log_offset = boundary - 1,
                                    .size = (int32_t)(next.log_offset + next.size - boundary + 1)};
    if (gap->after.size > 0) return gap->after;
    return gap->before.size > 0 ? gap->before : entry_at(store, s->last_cover);
}

static int fill_gap(const struct survey *s, struct queue *queue, const struct gap *gap,
                    crk_error *err) {
    if (gap->from == gap->to) return CRK_OK;
    struct queue_entry stand_in = choose(s, gap);
    stand_in.tags_code = QUEUE_TAGS_STAND_IN;
    struct buf entries = {0};
    int status = CRK_OK;
    for (int64_t at = gap->from, end; status == CRK_OK && stand_in.size > 0 && at < gap->to;
         at = end) {
        /* A write that begins at or before the queue's min puts plain fillers before itself. */
        end = MIN(gap->to, MAX(at, queue->min) + ENTRIES_PER_WRITE);
        entries.size = 0;
        for (int64_t i = at; i < end; i++)
            queue_entry_encode(buf_extend(&entries, QUEUE_ENTRY_SIZE), &stand_in);
        status = queue_files_write(&s->store->queue_files, queue, queue->generation, at,
                                   buf_slice(&entries), err);
    }
    buf_free(&entries);
    return status;
}

int stand_ins_write(const struct survey *s, struct queue *queue, crk_error *err) {
    /* While the log begins at 0, Apache counts the fillers before the min as messages too. */
    int64_t from =
        s->store->min == 0 ? queue_files_first(&s->store->queue_files, queue->min) : queue->min;
    struct entry_cache cache = {0};
    struct gap gap = {.from = from};
    for (gap.to = from; gap.to < queue->max; gap.to++) {
        int status = entries_read(s->store, queue, &cache, gap.to, &gap.after, err);
        if (status != CRK_OK) return status;
        if (queue_entry_is_filler(&gap.after)) continue;
        status = fill_gap(s, queue, &gap, err);
        if (status != CRK_OK) return status;
        gap.before = gap.after;
        gap.from = gap.to + 1;
    }
    gap.after = (struct queue_entry){0};
    return fill_gap(s, queue, &gap, err);
}
