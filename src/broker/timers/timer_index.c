#include "broker/timers/timer_index.h"

#include <stdlib.h>

#include "common/base/checksum.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "store/read.h"

struct timer_index {
    struct store_reader *reader;
    struct queue *queue;
    char *directory;
    int64_t precision_ms, end;
    struct timer_run *runs; /* Oldest first. The last is the one that grows. */
    size_t count, capacity, peeked;
    struct timer_entries new_timers, new_cancellers;
    struct buf key, other_key;
};

static char *path_of(const struct timer_index *index, int64_t first) {
    return mem_printf("%s/%020jd", index->directory, (intmax_t)first);
}

/* A file that stays costs only space, and the next start tries again. */
static void remove_file(const struct timer_index *index, int64_t first) {
    char *path = path_of(index, first);
    crk_error err;
    if (file_remove(path, &err) != CRK_OK) log_warn("%s", err.message);
    free(path);
}

static int remove_if_passed(void *context, const char *name, crk_error *err) {
    (void)err;
    const struct timer_index *index = context;
    int64_t first;
    if (slice_to_i64(slice_text(name), &first) && first < index->end) remove_file(index, first);
    return CRK_OK;
}

static void begin_run(struct timer_index *index, int64_t first) {
    ARRAY_RESERVE(index->runs, index->capacity, index->count + 1);
    index->runs[index->count++] = (struct timer_run){.first = first};
    index->end = first;
}

struct timer_index *timer_index_create(struct store *store, struct queue *queue, const char *root,
                                       int64_t precision_ms, int64_t floor) {
    struct timer_index *index = mem_alloc(sizeof *index);
    index->reader = store_reader_create(store, true);
    index->queue = queue;
    index->directory = mem_printf("%s/crocket/timers", root);
    index->precision_ms = precision_ms;
    begin_run(index, floor - floor % TIMER_RUN_SPAN);
    crk_error err;
    if (file_list(index->directory, remove_if_passed, index, &err) != CRK_OK)
        log_warn("%s", err.message);
    return index;
}

void timer_index_free(struct timer_index *index) {
    for (size_t i = 0; i < index->count; i++) timer_run_free(&index->runs[i]);
    store_reader_free(index->reader);
    buf_free(&index->key);
    buf_free(&index->other_key);
    free(index->new_timers.items);
    free(index->new_cancellers.items);
    free(index->runs);
    free(index->directory);
    free(index);
}

int64_t timer_index_end(const struct timer_index *index) {
    return index->end;
}

int64_t timer_index_waiting(const struct timer_index *index) {
    size_t waiting = 0;
    for (size_t i = 0; i < index->count; i++)
        waiting += index->runs[i].timers.count - index->runs[i].settled;
    return (int64_t)waiting;
}

static struct timer_stamp stamp_of(struct timer_index *index, const struct timer_run *run) {
    struct timer_stamp stamp = {0};
    struct record last;
    crk_error err;
    if (store_read_one(index->reader, index->queue, run->first + TIMER_RUN_SPAN - 1, &last, &err) ==
        CRK_OK)
        stamp = (struct timer_stamp){last.log_offset, last.store_ms};
    store_reader_release(index->reader);
    return stamp;
}

static bool load_run(struct timer_index *index, struct timer_run *run) {
    char *path = path_of(index, run->first);
    crk_error err;
    int status = timer_run_load(run, path, stamp_of(index, run), &err);
    if (status != CRK_OK && status != CRK_ENOTFOUND)
        log_warn("rebuilding part of the timer index: %s", err.message);
    free(path);
    return status == CRK_OK;
}

/* The store's next checkpoint syncs the file, along with everything else. */
static void save_run(struct timer_index *index, struct timer_run *run) {
    char *path = path_of(index, run->first);
    crk_error err;
    if (file_make_directories(index->directory, &err) != CRK_OK ||
        timer_run_save(run, path, stamp_of(index, run), &err) != CRK_OK)
        log_warn("part of the timer index stays in memory: %s", err.message);
    free(path);
}

static void note_record(struct timer_index *index, const struct record *stored) {
    struct timer_record timer = timer_record_parse(stored, index->precision_ms);
    if (!timer.is_marker)
        timer_entries_add(
            &index->new_timers,
            (struct timer_entry){timer.due_ms, stored->queue_offset, stored->log_offset});
    if (!timer_record_cancels(&timer, &index->key)) return;
    struct timer_entry entry = {timer.slot_ms, checksum_crc32(buf_slice(&index->key)),
                                stored->log_offset};
    timer_entries_add(&index->new_cancellers, entry);
}

static int read_records(struct timer_index *index, struct timer_run *run, crk_error *err) {
    int64_t run_end = run->first + TIMER_RUN_SPAN;
    size_t count = (size_t)MIN(run_end - index->end, READ_COUNT_MAX);
    struct read_query query = {.queue = index->queue,
                               .offset = index->end,
                               .count_max = count,
                               .bytes_max = MIB,
                               .scan_max = count};
    struct read_result result;
    int status = store_read(index->reader, &query, &result, err);
    for (size_t i = 0; status == CRK_OK && i < result.count; i++) {
        struct record stored;
        crk_error ignored; /* The store returns no damaged record. */
        if (record_decode(result.records[i], &stored, &ignored) == CRK_OK)
            note_record(index, &stored);
    }
    store_reader_release(index->reader);
    if (status != CRK_OK) return status;
    size_t changed = timer_entries_merge(&run->timers, &index->new_timers);
    run->next = run->settled = MIN(run->settled, changed);
    timer_entries_merge(&run->cancellers, &index->new_cancellers);
    index->end = MIN(result.next_offset, run_end);
    return CRK_OK;
}

int timer_index_extend(struct timer_index *index, crk_error *err) {
    struct timer_run *run = &index->runs[index->count - 1];
    int64_t run_end = run->first + TIMER_RUN_SPAN;
    bool is_complete = run_end <= queue_max_offset(index->queue);
    if (index->end > run->first || !is_complete || !load_run(index, run)) {
        if (read_records(index, run, err) != CRK_OK) return err->code;
        if (index->end < run_end) return CRK_OK;
        save_run(index, run);
    }
    begin_run(index, run_end);
    return CRK_OK;
}

static const struct timer_entry *head_of(struct timer_run *run, const struct timer_cursor *cursor) {
    for (; run->next < run->timers.count; run->next++) {
        const struct timer_entry *head = &run->timers.items[run->next];
        if (!timer_cursor_covers(cursor, head->time_ms, head->order)) return head;
    }
    return NULL;
}

const struct timer_entry *timer_index_peek(struct timer_index *index,
                                           const struct timer_cursor *cursor) {
    const struct timer_entry *earliest = NULL;
    for (size_t i = 0; i < index->count; i++) {
        const struct timer_entry *head = head_of(&index->runs[i], cursor);
        /* Of equal times, the older run has the lower queue offset. */
        if (head == NULL || (earliest != NULL && earliest->time_ms <= head->time_ms)) continue;
        earliest = head;
        index->peeked = i;
    }
    return earliest;
}

void timer_index_take(struct timer_index *index) {
    index->runs[index->peeked].next++;
}

void timer_index_settle(struct timer_index *index, bool gone_out) {
    for (struct timer_run *run = index->runs; run < index->runs + index->count; run++)
        run->next = run->settled = gone_out ? run->next : run->settled;
}

/* Checksums can collide, so the canceller itself has the last word. */
static int confirm(struct timer_index *index, int64_t log_offset, bool *cancelled, crk_error *err) {
    struct record stored;
    int status = store_read_at(index->reader, log_offset, &stored, err);
    if (status == CRK_OK) {
        struct timer_record canceller = timer_record_parse(&stored, index->precision_ms);
        *cancelled = timer_record_cancels(&canceller, &index->other_key) &&
                     slice_equal(buf_slice(&index->key), buf_slice(&index->other_key));
    }
    store_reader_release(index->reader);
    return status == CRK_ENOTFOUND ? CRK_OK : status;
}

static int find_canceller(struct timer_index *index, int64_t slot_ms, bool *cancelled,
                          crk_error *err) {
    struct timer_entry wanted = {slot_ms, checksum_crc32(buf_slice(&index->key)), 0};
    for (size_t i = 0; i < index->count && !*cancelled; i++) {
        const struct timer_entries *sorted = &index->runs[i].cancellers;
        if (sorted->count == 0) continue;
        for (size_t at = timer_entries_search(sorted, &wanted); at < sorted->count; at++) {
            if (*cancelled || timer_entry_compare(&sorted->items[at], &wanted) != 0) break;
            if (confirm(index, sorted->items[at].log_offset, cancelled, err) != CRK_OK)
                return err->code;
        }
    }
    return CRK_OK;
}

int timer_index_is_cancelled(struct timer_index *index, const struct timer_record *timer,
                             bool *cancelled, crk_error *err) {
    *cancelled = false;
    for (enum cancel_kind kind = 0; kind < CANCEL_KINDS && !*cancelled; kind++)
        if (timer_record_key(timer, kind, &index->key) &&
            find_canceller(index, timer->slot_ms, cancelled, err) != CRK_OK)
            return err->code;
    return CRK_OK;
}

static bool is_spent(const struct timer_run *run, int64_t live_slot_ms) {
    const struct timer_entries *cancellers = &run->cancellers;
    return run->settled == run->timers.count &&
           (cancellers->count == 0 ||
            cancellers->items[cancellers->count - 1].time_ms < live_slot_ms);
}

int64_t timer_index_trim(struct timer_index *index, int64_t floor, int64_t live_slot_ms) {
    size_t gone = 0;
    for (; gone + 1 < index->count; gone++) {
        struct timer_run *run = &index->runs[gone];
        if (run->first + TIMER_RUN_SPAN > floor && !is_spent(run, live_slot_ms)) break;
        floor = MAX(floor, run->first + TIMER_RUN_SPAN);
        timer_run_free(run);
        remove_file(index, run->first);
    }
    index->count -= gone;
    if (gone > 0) memmove(index->runs, index->runs + gone, index->count * sizeof *index->runs);
    return floor;
}
