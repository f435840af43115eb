#include "broker/delay/delay.h"

#include <pthread.h>
#include <stdlib.h>

#include "broker/config.h"
#include "broker/delay/hold.h"
#include "broker/delay/levels.h"
#include "broker/delay/wait.h"
#include "broker/expiry/expiry.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/worker.h"
#include "store/read.h"

enum { STEP_MESSAGES = 256, BUSY_PAUSE_MS = 5, FAILURE_PAUSE_MS = 1000 };

#define NOT_WATCHING INT64_MAX

struct level {
    struct queue *queue;
    struct delay_rule rule;
    int64_t cursor, appended_cursor;
    struct delay_sighting seen;
    uint64_t next_step_ms; /* On the monotonic clock. */
    bool failing;
    /* A queue that grows beyond this is news. While its first message waits, nothing is. */
    _Atomic int64_t watched_end;
};

struct delay {
    struct store *store;
    struct delay_cursors *cursors;
    struct delay_hold hold;
    struct chore *chore;
    atomic_bool running;
    struct delay_levels table;
    _Atomic int32_t level_count; /* Only grows. */
    struct level levels[DELAY_LEVELS_MAX];
    pthread_mutex_t lock; /* Held for a round. Guards the levels' progress, and the rest. */
    struct store_reader *reader;
    struct relay relay;
    bool has_appended;
};

/* Picks the messages at the front of a level that are due. */
struct selection {
    const struct level *level;
    struct delay_time now;
    int64_t due_ms;     /* Of the entry being looked at. */
    uint64_t wait_ms;   /* Above 0 once a message has been met that is not due. */
    int64_t waiting_at; /* Its offset. */
};

static bool select_entry(void *context, int64_t queue_offset, int64_t tags_code) {
    (void)queue_offset;
    struct selection *s = context;
    s->due_ms = tags_code;
    return s->wait_ms == 0;
}

static enum read_verdict select_record(void *context, const struct record *record) {
    struct selection *s = context;
    struct delayed_message message = {record->queue_offset, record->store_ms, s->due_ms};
    s->wait_ms = delay_wait_ms(&message, s->level->rule, &s->level->seen, s->now);
    s->waiting_at = record->queue_offset;
    return s->wait_ms == 0 ? READ_TAKE : READ_SKIP;
}

/* Appends what the relay holds, and moves the cursor to `next`. */
static int advance(struct delay *delay, struct level *level, int64_t next, crk_error *err) {
    if (next != level->cursor || next != level->appended_cursor) {
        struct meta_batch cursor = {0};
        delay_cursors_put(&cursor, queue_id(level->queue), next);
        if (relay_append(&delay->relay, &cursor, NULL, err) != CRK_OK) return err->code;
        delay->has_appended = true;
    }
    level->cursor = level->appended_cursor = next;
    return CRK_OK;
}

/* Delivers one batch at most, and sets when to go on. */
static int step(struct delay *delay, struct level *level, crk_error *err) {
    int64_t end = queue_max_offset(level->queue); /* Before the clock, which vouches for it. */
    struct selection s = {.level = level, .now = {clock_wall_ms(), clock_monotonic_ms()}};
    delay_sighting_renew(&level->seen, level->cursor,
                         (struct delay_sighting){end, s.now.monotonic_ms});
    struct read_query query = {.queue = level->queue,
                               .offset = level->cursor,
                               .count_max = STEP_MESSAGES,
                               .bytes_max = RELAY_BATCH_BYTES,
                               .scan_max = STEP_MESSAGES,
                               .filter = {.entry = select_entry,
                                          .entry_context = &s,
                                          .record = select_record,
                                          .record_context = &s}};
    struct read_result result;
    if (store_read(delay->reader, &query, &result, err) != CRK_OK) return err->code;
    for (size_t i = 0; i < result.count; i++) {
        struct record record;
        int status = record_decode(result.records[i], &record, err);
        CRK_ASSERT(status == CRK_OK); /* The reader has checked it. */
        relay_release(&delay->relay, &record, NULL, 0);
    }
    int64_t next = s.wait_ms > 0 ? s.waiting_at : result.next_offset;
    if (advance(delay, level, next, err) != CRK_OK) return err->code;
    /* A message that came after the sighting needs one of its own, and at once. */
    level->next_step_ms = s.now.monotonic_ms + (next < level->seen.end ? s.wait_ms : 0);
    return CRK_OK;
}

static void step_or_pause(struct delay *delay, struct level *level) {
    crk_error err;
    int status = step(delay, level, &err);
    store_reader_release(delay->reader);
    bool failed = status != CRK_OK && status != CRK_EBUSY;
    if (failed && !level->failing && status != CRK_EREADONLY)
        log_error("the messages of delay level %d are held up: %s", queue_id(level->queue) + 1,
                  err.message);
    level->failing = failed;
    if (status != CRK_OK)
        level->next_step_ms = clock_monotonic_ms() + (failed ? FAILURE_PAUSE_MS : BUSY_PAUSE_MS);
}

/* If so, the next message to arrive is news. */
static bool level_goes_idle(struct level *level) {
    level->watched_end = level->cursor; /* First, so that no message slips between the two. */
    if (level->cursor == queue_max_offset(level->queue) && level->cursor == level->appended_cursor)
        return true;
    level->watched_end = NOT_WATCHING;
    return false;
}

/* One step for each level, so that a backlog in one does not hold up the others. */
static uint64_t run_round(void *context) {
    struct delay *delay = context;
    uint64_t next_ms = CHORE_IDLE;
    pthread_mutex_lock(&delay->lock);
    for (int32_t id = 0; id < delay->level_count && delay->running; id++) {
        struct level *level = &delay->levels[id];
        if (level_goes_idle(level)) continue;
        if (level->next_step_ms <= clock_monotonic_ms()) step_or_pause(delay, level);
        if (!level_goes_idle(level)) next_ms = MIN(next_ms, level->next_step_ms);
    }
    pthread_mutex_unlock(&delay->lock);
    if (next_ms == CHORE_IDLE) return CHORE_IDLE;
    uint64_t now_ms = clock_monotonic_ms();
    return next_ms > now_ms ? next_ms - now_ms : 0;
}

void delay_progress(struct delay *delay) {
    for (int32_t id = 0, count = delay->level_count; id < count; id++) {
        struct level *level = &delay->levels[id];
        if (queue_max_offset(level->queue) <= level->watched_end) continue;
        level->watched_end = NOT_WATCHING;
        chore_request(delay->chore, 0);
    }
}

/* Those of the table, and any that a longer one, perhaps a master's, has left in the store. */
static int32_t count_levels(struct store *store, int32_t in_table) {
    int32_t count = DELAY_LEVELS_MAX;
    while (count > in_table && store_find_queue(store, SLICE(SCHEDULE_TOPIC), count - 1) == NULL)
        count--;
    return count;
}

static void add_levels(struct delay *delay) {
    const struct delay_levels *table = &delay->table;
    int32_t count = count_levels(delay->store, table->count);
    for (int32_t id = delay->level_count; id < count; id++) {
        struct level *level = &delay->levels[id];
        level->queue = store_queue(delay->store, SLICE(SCHEDULE_TOPIC), id);
        level->rule.delay_ms = table->delay_ms[delay_levels_queue(table, id + 1)];
        level->rule.in_table = id < table->count;
        level->watched_end = NOT_WATCHING;
    }
    delay->level_count = count;
}

struct delay *delay_create(const struct broker_config *config, const struct relay_needs *needs,
                           struct expiry *expiry) {
    struct delay *delay = mem_alloc(sizeof *delay);
    delay->table = delay_levels_of(config->delay_levels);
    delay->store = needs->store;
    delay->relay.needs = *needs;
    delay->reader = store_reader_create(delay->store, true);
    delay->cursors = delay_cursors_create(delay->store);
    delay->hold = (struct delay_hold){delay->store, delay->cursors};
    struct retention_holder holder = delay_hold_holder(&delay->hold);
    expiry_add_holder(expiry, &holder);
    pthread_mutex_init(&delay->lock, NULL);
    delay->chore = chore_start("delay", run_round, delay);
    return delay;
}

/* A correction is stored before any send, or a crash would bring back a cursor that skips it. */
static void load_cursor(struct delay *delay, struct level *level) {
    int32_t id = queue_id(level->queue);
    int64_t stored = delay_cursors_get(delay->cursors, id), end = queue_max_offset(level->queue);
    level->appended_cursor = stored;
    level->cursor = MIN(stored, end);
    level->seen = (struct delay_sighting){0};
    level->next_step_ms = 0;
    if (stored <= end) return;
    log_warn("the cursor of delay level %d was at %jd, beyond its queue's end: moving it to %jd",
             id + 1, (intmax_t)stored, (intmax_t)end);
    crk_error err;
    if (advance(delay, level, end, &err) != CRK_OK) log_warn("%s; trying again", err.message);
}

void delay_start(struct delay *delay) {
    pthread_mutex_lock(&delay->lock);
    add_levels(delay);
    for (int32_t id = 0; id < delay->level_count; id++) load_cursor(delay, &delay->levels[id]);
    delay->running = true;
    pthread_mutex_unlock(&delay->lock);
    chore_request(delay->chore, 0);
}

void delay_stop(struct delay *delay) {
    delay->running = false;
    pthread_mutex_lock(&delay->lock);
    crk_error err;
    if (delay->has_appended && store_flush(delay->store, &err) != CRK_OK)
        log_error("cannot store the cursors of the delay levels: %s", err.message);
    delay->has_appended = false;
    pthread_mutex_unlock(&delay->lock);
}

void delay_free(struct delay *delay) {
    if (delay == NULL) return;
    chore_free(delay->chore);
    pthread_mutex_destroy(&delay->lock);
    delay_cursors_free(delay->cursors);
    store_reader_free(delay->reader);
    relay_free(&delay->relay);
    free(delay);
}

struct delay_cursors *delay_cursors(struct delay *delay) {
    return delay->cursors;
}
