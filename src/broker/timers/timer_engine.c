#include "broker/timers/timer_engine.h"

#include <stdio.h>

#include "broker/commit_wait.h"
#include "broker/metrics/traffic.h"
#include "common/base/log.h"
#include "store/confirm.h"
#include "store/copy.h"
#include "store/office.h"
#include "store/read.h"

enum { BATCH_COUNT_MAX = READ_COUNT_MAX, DECIMAL_SIZE = 24 };

static void take_cursor(void *context, const struct meta_entry *entry) {
    struct timer_cursor *cursor = context;
    if (entry->value.data == NULL || timer_cursor_decode(entry->value, cursor)) return;
    log_error("the timers' cursor is malformed, so timers that have fired may fire again");
    *cursor = (struct timer_cursor){0};
}

static int append_cursor(struct store *store, const struct timer_cursor *cursor, crk_error *err) {
    struct meta_batch batch = {0};
    timer_cursor_put(cursor, &batch);
    return store_append_meta(store, &batch, NULL, err);
}

int timer_engine_open(struct timer_engine *engine, const struct relay_needs *needs,
                      const char *root, int64_t precision_ms, crk_error *err) {
    struct store *store = needs->store;
    *engine = (struct timer_engine){.relay.needs = *needs,
                                    .queue = store_queue(store, SLICE(TIMER_TOPIC), 0),
                                    .precision_ms = precision_ms};
    /* In a group, the office began with the whole log readable. */
    if (!store_is_confirming(store) &&
        store_readable_offset(store) < store_appended_offset(store) &&
        store_flush(store, err) != CRK_OK)
        return err->code;
    store_follow_meta(store, META_TIMER_CURSOR, take_cursor, &engine->cursor);
    store_follow_meta(store, META_TIMER_CURSOR, NULL, NULL);
    /* A copy may have its master's cursor before it has the records. */
    if (timer_cursor_clamp(&engine->cursor, queue_max_offset(engine->queue)) &&
        !store_is_copy(store)) {
        log_warn("the timers' cursor was beyond the end of their queue, and is corrected");
        if (append_cursor(store, &engine->cursor, err) != CRK_OK) return err->code;
    }
    engine->cursor.floor = MAX(engine->cursor.floor, queue_min_offset(engine->queue));
    engine->reader = store_reader_create(store, true);
    engine->index =
        timer_index_create(store, engine->queue, root, precision_ms, engine->cursor.floor);
    return CRK_OK;
}

void timer_engine_close(struct timer_engine *engine) {
    timer_index_free(engine->index);
    store_reader_free(engine->reader);
    relay_free(&engine->relay);
}

static int64_t next_due_ms(struct timer_engine *engine) {
    const struct timer_entry *next = timer_index_peek(engine->index, &engine->cursor);
    timer_index_settle(engine->index, true);
    return next != NULL ? next->time_ms : INT64_MAX;
}

/* No earlier slot holds a pending timer, or can be given one. */
static int64_t first_live_slot_ms(struct timer_engine *engine, int64_t now_ms) {
    int64_t next_ms = next_due_ms(engine);
    return MIN(now_ms, next_ms) - TIMER_SLOT_MAX_MS;
}

static void add_release(struct relay *relay, const struct timer_record *timer) {
    const struct relay_edit edits[] = {{PROPERTY_REAL_TOPIC, SLICE_NONE},
                                       {PROPERTY_REAL_QUEUE, SLICE_NONE},
                                       {PROPERTY_TIMER_CARRIED, SLICE_NONE}};
    if (timer->has_time) {
        relay_release(relay, timer->stored, edits, ARRAY_SIZE(edits));
        return;
    }
    crk_error cause;
    error_set(&cause, CRK_EINVAL, "it has no valid TIMER_OUT_MS");
    relay_set_aside(relay, timer->stored, &cause);
}

static int release_one(struct timer_engine *engine, int64_t log_offset, crk_error *err) {
    struct record stored;
    int status = store_read_at(engine->reader, log_offset, &stored, err);
    /* CRK_ECORRUPT lasts only until the queue's entry is rebuilt, so that is waited for. */
    if (status == CRK_ENOTFOUND) {
        log_limited(LOG_LEVEL_ERROR, "a timer is lost: %s", err->message);
        return CRK_OK;
    }
    if (status != CRK_OK) return status;
    struct timer_record timer = timer_record_parse(&stored, engine->precision_ms);
    bool cancelled;
    status = timer_index_is_cancelled(engine->index, &timer, &cancelled, err);
    if (status == CRK_OK && !cancelled) add_release(&engine->relay, &timer);
    return status;
}

/* Adds due timers to the relay, and sets `step` to cover them. */
static int gather_due(struct timer_engine *engine, int64_t now_ms, struct timer_step *step,
                      crk_error *err) {
    int64_t end = timer_index_end(engine->index);
    for (size_t count = 0; count < BATCH_COUNT_MAX && !relay_is_full(&engine->relay); count++) {
        const struct timer_entry *next = timer_index_peek(engine->index, &engine->cursor);
        if (next == NULL || next->time_ms > now_ms) {
            *step = (struct timer_step){end, now_ms, INT64_MAX};
            break;
        }
        if (release_one(engine, next->log_offset, err) != CRK_OK) return err->code;
        *step = (struct timer_step){end, next->time_ms, next->order};
        timer_index_take(engine->index);
    }
    return CRK_OK;
}

static int release_batch(struct timer_engine *engine, int64_t now_ms, crk_error *err) {
    struct timer_cursor advanced = engine->cursor;
    struct timer_step step = {0};
    int status = gather_due(engine, now_ms, &step, err);
    store_reader_release(engine->reader);
    if (status == CRK_OK) {
        struct meta_batch batch = {0};
        timer_cursor_advance(&advanced, step);
        timer_cursor_put(&advanced, &batch);
        status = relay_append(&engine->relay, &batch, NULL, err);
    }
    if (status == CRK_OK) traffic_count_appended(SERIES_TIMERS_FIRED, &engine->relay.batch);
    append_batch_truncate(&engine->relay.batch, 0);
    timer_index_settle(engine->index, status == CRK_OK);
    if (status == CRK_OK) engine->cursor = advanced;
    return status;
}

int timer_engine_release(struct timer_engine *engine, int64_t now_ms, int64_t *next_ms,
                         crk_error *err) {
    if (next_due_ms(engine) <= now_ms && release_batch(engine, now_ms, err) != CRK_OK)
        return err->code;
    int64_t live_slot_ms = first_live_slot_ms(engine, now_ms);
    engine->cursor.floor = timer_index_trim(engine->index, engine->cursor.floor, live_slot_ms);
    *next_ms = next_due_ms(engine);
    return CRK_OK;
}

/* A pass in queue order over the markers and the pending timers. */
struct scan {
    int64_t offset, log_end;
    int (*visit)(struct scan *scan, const struct timer_record *timer, crk_error *err);
    bool done;
};

static int scan_record(struct timer_engine *engine, struct scan *scan, struct slice bytes,
                       crk_error *err) {
    struct record stored;
    if (record_decode(bytes, &stored, err) != CRK_OK) return err->code;
    if (stored.log_offset >= scan->log_end) {
        scan->offset = stored.queue_offset;
        scan->done = true;
        return CRK_OK;
    }
    struct timer_record timer = timer_record_parse(&stored, engine->precision_ms);
    if (timer.is_marker) return scan->visit(scan, &timer, err);
    if (timer_cursor_covers(&engine->cursor, timer.due_ms, stored.queue_offset)) return CRK_OK;
    bool cancelled;
    if (timer_index_is_cancelled(engine->index, &timer, &cancelled, err) != CRK_OK)
        return err->code;
    return cancelled ? CRK_OK : scan->visit(scan, &timer, err);
}

static int scan_batch(struct timer_engine *engine, struct scan *scan, crk_error *err) {
    int64_t end = timer_index_end(engine->index);
    scan->done = scan->offset >= end;
    if (scan->done) return CRK_OK;
    size_t count = (size_t)MIN(end - scan->offset, BATCH_COUNT_MAX);
    struct read_query query = {.queue = engine->queue,
                               .offset = scan->offset,
                               .count_max = count,
                               .bytes_max = RELAY_BATCH_BYTES,
                               .scan_max = count};
    struct read_result result;
    int status = store_read(engine->reader, &query, &result, err);
    if (status == CRK_OK) scan->offset = result.next_offset;
    for (size_t i = 0; status == CRK_OK && i < result.count && !scan->done; i++)
        status = scan_record(engine, scan, result.records[i], err);
    store_reader_release(engine->reader);
    return status;
}

struct carry {
    struct scan scan;
    struct relay *relay;
    int64_t live_slot_ms;
    bool has_marker;
};

static int add_carried(struct scan *scan, const struct timer_record *timer, crk_error *err) {
    struct carry *carry = CONTAINER_OF(scan, struct carry, scan);
    if (timer->is_marker && timer->slot_ms < carry->live_slot_ms) return CRK_OK;
    carry->has_marker |= timer->is_marker;
    char rolls[DECIMAL_SIZE], due[DECIMAL_SIZE];
    (void)snprintf(rolls, sizeof rolls, "%jd", (intmax_t)timer->rolls + 1);
    (void)snprintf(due, sizeof due, "%jd", (intmax_t)timer->due_ms);
    const struct relay_edit edits[] = {{PROPERTY_TIMER_ROLLS, slice_text(rolls)},
                                       {PROPERTY_TIMER_CARRIED, slice_text(rolls)},
                                       {PROPERTY_TIMER_DUE, slice_text(due)}};
    /* A record that has no room for the edits is still worth keeping. */
    if (relay_add(carry->relay, timer->stored, edits, ARRAY_SIZE(edits), false, err) != CRK_OK &&
        relay_add(carry->relay, timer->stored, NULL, 0, false, err) != CRK_OK)
        relay_set_aside(carry->relay, timer->stored, err);
    return CRK_OK;
}

/* Heeds no back-pressure: a full disk is relieved only once the old segment can go. */
static int append_carried(struct timer_engine *engine, const struct carry *carry, crk_error *err) {
    struct store *store = engine->relay.needs.store;
    struct append_batch *batch = &engine->relay.batch;
    if (batch->count > 0 && store_append(store, batch) != CRK_OK) {
        *err = batch->error;
        return err->code;
    }
    /* A marker's copy must be readable before the index forgets the original. */
    if (carry->has_marker && store_await_appended(store, COMMIT_BLOCK_MS_MAX, err) != CRK_OK)
        return err->code;
    engine->cursor.floor = carry->scan.offset;
    return batch->count > 0 ? append_cursor(store, &engine->cursor, err) : CRK_OK;
}

int timer_engine_carry(struct timer_engine *engine, int64_t now_ms, int64_t log_min, bool *done,
                       crk_error *err) {
    struct carry carry = {.scan = {engine->cursor.floor, log_min, add_carried, false},
                          .relay = &engine->relay,
                          .live_slot_ms = first_live_slot_ms(engine, now_ms)};
    int status = scan_batch(engine, &carry.scan, err);
    if (status == CRK_OK) status = append_carried(engine, &carry, err);
    append_batch_truncate(&engine->relay.batch, 0);
    *done = carry.scan.done;
    return status;
}

struct walk {
    struct scan scan;
    timer_visitor *visit;
    void *context;
};

static int report_pending(struct scan *scan, const struct timer_record *timer, crk_error *err) {
    if (timer->is_marker || !timer->has_time) return CRK_OK;
    struct walk *walk = CONTAINER_OF(scan, struct walk, scan);
    const struct record *stored = timer->stored;
    struct pending_timer pending = {.queue_offset = stored->queue_offset,
                                    .log_offset = stored->log_offset,
                                    .size = (uint32_t)stored->bytes.size,
                                    .slot_ms = timer->slot_ms,
                                    .due_ms = timer->due_ms,
                                    .store_ms = stored->store_ms,
                                    .real_topic = timer->real_topic};
    return walk->visit(walk->context, &pending, err);
}

int timer_engine_walk(struct timer_engine *engine, timer_visitor *visit, void *context,
                      crk_error *err) {
    struct walk walk = {{engine->cursor.floor, INT64_MAX, report_pending, false}, visit, context};
    while (!walk.scan.done)
        if (scan_batch(engine, &walk.scan, err) != CRK_OK) return err->code;
    return CRK_OK;
}

struct listing {
    struct scan scan;
    timer_lister *list;
    void *context;
};

static int list_pending(struct scan *scan, const struct timer_record *timer, crk_error *err) {
    (void)err;
    struct listing *listing = CONTAINER_OF(scan, struct listing, scan);
    if (timer->is_marker || !timer->has_time ||
        listing->list(listing->context, timer->stored, timer->due_ms))
        return CRK_OK;
    scan->offset = timer->stored->queue_offset;
    scan->done = true;
    return CRK_OK;
}

int timer_engine_list(struct timer_engine *engine, int64_t *queue_offset, timer_lister *list,
                      void *context, bool *done, crk_error *err) {
    struct listing listing = {
        {MAX(*queue_offset, engine->cursor.floor), INT64_MAX, list_pending, false}, list, context};
    int status = scan_batch(engine, &listing.scan, err);
    *queue_offset = listing.scan.offset;
    *done = *queue_offset >= timer_index_end(engine->index);
    return status;
}
