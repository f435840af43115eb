#include "broker/pop/revive.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "broker/config.h"
#include "broker/pop/in_flight.h"
#include "broker/pop/redeliver.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "store/office.h"

enum {
    REVIVE_QUEUES_MIN = 8,
    FOLLOW_DELAY_MS = 20, /* Most checkpoints are then read together with their acks. */
    RETRY_MS = 200,
    SLEEP_MAX_MS = 10000, /* The wall clock may be set meanwhile. */
    REVIVE_BATCH = 256,
    UNREAD_ALLOWANCE = 65536, /* Records that the usual delay in following may account for. */
};

struct lane {
    struct queue *queue;
    _Atomic int64_t next; /* The first record not read yet. */
    int64_t cursor;       /* The first record still needed, as last committed. */
};

struct reviver {
    struct pop_needs needs;
    char *topic;
    struct lane lanes[REVIVE_QUEUES_MAX];
    _Atomic int32_t lane_count; /* Only grows. */
    struct chore *chore;
    atomic_bool running, alerted;
    _Atomic int64_t checkpoints;

    uv_mutex_t mutex; /* Between the chore, retention, start and stop. No loop takes it. */
    struct store_reader *reader;
    struct journal journal;
    struct in_flight set;
};

/* As in Apache, this group's offset is that of the last record that is done with. */
static struct offset_key cursor_key(const struct reviver *r, int32_t id) {
    struct topic_config topic = {.generation = TOPIC_GENERATION_BUILT_IN};
    topics_find(r->needs.topics, slice_text(r->topic), &topic);
    return (struct offset_key){REVIVE_GROUP, slice_text(r->topic), topic.generation, id};
}

static int save_cursors(struct reviver *r, crk_error *err) {
    for (int32_t id = 0; id < r->lane_count; id++) {
        struct lane *lane = &r->lanes[id];
        const struct flight *oldest = in_flight_oldest(&r->set, id);
        int64_t cursor = oldest != NULL ? oldest->revive_offset : lane->next;
        if (cursor == lane->cursor || cursor == 0) continue;
        struct offset_key key = cursor_key(r, id);
        if (offsets_commit(r->needs.offsets, &key, cursor - 1, err) != CRK_OK) return err->code;
        lane->cursor = cursor;
    }
    return CRK_OK;
}

static int take_record(struct reviver *r, int32_t id, struct slice bytes, crk_error *err) {
    struct record record;
    if (record_decode(bytes, &record, err) != CRK_OK) return err->code;
    struct note note;
    struct json *json;
    int status = note_parse(&record, &note, &json, err);
    if (status == CRK_OK) {
        note.revive_queue = id;
        in_flight_apply(&r->set, &note, record.queue_offset, record.log_offset, clock_wall_ms());
    } else {
        relay_set_aside(&r->journal.relay, &record, err);
        status = relay_append(&r->journal.relay, NULL, NULL, err);
    }
    json_free(json);
    if (status == CRK_OK) r->lanes[id].next = record.queue_offset + 1;
    return status;
}

static int follow_lane(struct reviver *r, int32_t id, crk_error *err) {
    struct lane *lane = &r->lanes[id];
    for (int64_t end = queue_max_offset(lane->queue); lane->next < end;) {
        struct read_query query = {.queue = lane->queue,
                                   .offset = lane->next,
                                   .count_max = READ_COUNT_MAX,
                                   .bytes_max = MIB,
                                   .scan_max = READ_COUNT_MAX};
        struct read_result result;
        if (store_read(r->reader, &query, &result, err) != CRK_OK) return err->code;
        for (size_t i = 0; i < result.count; i++)
            if (take_record(r, id, result.records[i], err) != CRK_OK) return err->code;
        lane->next = result.next_offset;
        if (result.outcome == READ_AT_END || result.outcome == READ_PAST_MAX) break;
    }
    return CRK_OK;
}

static int follow(struct reviver *r, crk_error *err) {
    int status = CRK_OK;
    for (int32_t id = 0; id < r->lane_count && status == CRK_OK; id++)
        status = follow_lane(r, id, err);
    return status;
}

/* One batch. Each flight is put off first, so that it is tried again if anything fails. */
static int revive_due(struct reviver *r, int64_t now_ms, crk_error *err) {
    struct flight *batch[REVIVE_BATCH];
    size_t count = 0;
    while (count < REVIVE_BATCH && !relay_is_full(&r->journal.relay)) {
        struct flight *flight = in_flight_next_due(&r->set);
        if (flight == NULL || flight->due_ms >= now_ms) break;
        in_flight_reschedule(&r->set, flight, now_ms + RETRY_MS);
        if (flight->note.type == NOTE_ACK ||
            redeliver(&r->needs, r->reader, &r->journal, flight, err) == CRK_OK)
            batch[count++] = flight;
        else
            log_limited(LOG_LEVEL_WARN, "cannot revive messages of group %.*s yet: %s",
                        SLICE_ARG(flight->note.group), err->message);
    }
    if (relay_append(&r->journal.relay, NULL, NULL, err) != CRK_OK) return err->code;
    for (size_t i = 0; i < count; i++) in_flight_remove(&r->set, batch[i]);
    return CRK_OK;
}

static uint64_t run_locked(struct reviver *r) {
    int64_t now_ms = clock_wall_ms(); /* Before following, so that every ack in time is seen. */
    crk_error err;
    int status = follow(r, &err);
    if (status == CRK_OK) status = revive_due(r, now_ms, &err);
    if (status == CRK_OK) status = save_cursors(r, &err);
    store_reader_release(r->reader);
    r->checkpoints = (int64_t)r->set.checkpoints;
    if (status != CRK_OK) {
        log_limited(LOG_LEVEL_WARN, "cannot revive popped messages yet: %s", err.message);
        return RETRY_MS;
    }
    const struct flight *next = in_flight_next_due(&r->set);
    if (next == NULL) return CHORE_IDLE;
    return (uint64_t)MIN(MAX(next->due_ms + 1 - clock_wall_ms(), 0), SLEEP_MAX_MS);
}

static uint64_t run(void *context) {
    struct reviver *r = context;
    uv_mutex_lock(&r->mutex);
    r->alerted = false;
    uint64_t delay_ms = r->running ? run_locked(r) : CHORE_IDLE;
    uv_mutex_unlock(&r->mutex);
    return delay_ms;
}

static int64_t count_unread(const struct reviver *r) {
    int64_t unread = 0;
    for (int32_t id = 0; id < r->lane_count; id++)
        unread += MAX(queue_max_offset(r->lanes[id].queue) - r->lanes[id].next, 0);
    return unread;
}

void reviver_progress(struct reviver *r) {
    if (r->running && !r->alerted && count_unread(r) > 0 && !atomic_exchange(&r->alerted, true))
        chore_request(r->chore, FOLLOW_DELAY_MS);
}

int64_t reviver_load(const struct reviver *r) {
    return r->checkpoints + MAX(count_unread(r) - UNREAD_ALLOWANCE, 0);
}

void reviver_for_each(struct reviver *r, checkpoint_reader *reader, void *context) {
    uv_mutex_lock(&r->mutex);
    for (size_t i = 0; i < r->set.count; i++)
        if (r->set.heap[i]->note.type == NOTE_CHECKPOINT) reader(context, &r->set.heap[i]->note);
    uv_mutex_unlock(&r->mutex);
}

/* Few checkpoints live until retention asks, so their messages are looked up only then. */
static int64_t needed_by(struct reviver *r, struct flight *flight) {
    const struct note *note = &flight->note;
    if (flight->needed_log_offset >= 0) return flight->needed_log_offset;
    int64_t needed = flight->log_offset;
    struct queue *queue = store_find_queue(r->needs.store, note->topic, note->queue_id);
    for (size_t i = 0; note->type == NOTE_CHECKPOINT && i < note->count; i++) {
        if (note->acked >> i & 1) continue;
        struct record message;
        crk_error err;
        int status = store_read_one(r->reader, queue, note->offsets[i], &message, &err);
        if (status == CRK_ENOTFOUND) continue;
        if (status != CRK_OK) return 0;
        needed = MIN(needed, message.log_offset);
        break;
    }
    return flight->needed_log_offset = needed;
}

static int64_t lowest_needed(void *context) {
    struct reviver *r = context;
    crk_error err;
    uv_mutex_lock(&r->mutex);
    int64_t lowest = r->running && follow(r, &err) == CRK_OK ? INT64_MAX : 0;
    for (size_t i = 0; i < r->set.count; i++) {
        int64_t needed = needed_by(r, r->set.heap[i]);
        lowest = MIN(lowest, needed);
    }
    store_reader_release(r->reader);
    uv_mutex_unlock(&r->mutex);
    return lowest;
}

struct retention_holder reviver_holder(struct reviver *r) {
    return (struct retention_holder){.lowest_needed = lowest_needed, .context = r};
}

/* No stored offset means "nothing yet", so an empty queue with one gets a record to stand for it.
 */
static int correct_cursor(struct reviver *r, int32_t id, crk_error *err) {
    struct offset_key key = cursor_key(r, id);
    int64_t end = queue_max_offset(r->lanes[id].queue), appended;
    log_warn("the revive cursor of queue %d lay past its end, and is corrected", id);
    struct note filler = {.type = NOTE_ACK,
                          .group = key.group,
                          .topic = SLICE(AUTO_CREATE_TOPIC),
                          .revive_queue = id,
                          .count = 1};
    if (end == 0 && (journal_add(&r->journal, &filler, err) != CRK_OK ||
                     journal_append(&r->journal, &appended, err) != CRK_OK))
        return err->code;
    if (offsets_commit(r->needs.offsets, &key, MAX(end - 1, 0), err) != CRK_OK) return err->code;
    return offsets_flush(r->needs.offsets, store_office(r->needs.store), err);
}

/* Apache may have run on the store, or been its master, with a larger reviveQueueNum. */
static void add_lanes(struct reviver *r) {
    struct store *store = r->needs.store;
    struct slice topic = slice_text(r->topic);
    int32_t count = REVIVE_QUEUES_MAX;
    while (count > REVIVE_QUEUES_MIN && store_find_queue(store, topic, count - 1) == NULL) count--;
    for (int32_t id = r->lane_count; id < count; id++)
        r->lanes[id].queue = store_queue(store, topic, id);
    r->lane_count = count;
}

void reviver_start(struct reviver *r) {
    uv_mutex_lock(&r->mutex);
    add_lanes(r);
    for (int32_t id = 0; id < r->lane_count; id++) {
        struct offset_key key = cursor_key(r, id);
        int64_t last = -1, end = queue_max_offset(r->lanes[id].queue);
        offsets_find(r->needs.offsets, &key, &last);
        r->lanes[id].next = r->lanes[id].cursor = last < end ? last + 1 : end;
        crk_error err;
        if (last >= end && correct_cursor(r, id, &err) != CRK_OK) log_error("%s", err.message);
    }
    r->running = true;
    uv_mutex_unlock(&r->mutex);
    chore_request(r->chore, 0);
}

void reviver_stop(struct reviver *r) {
    uv_mutex_lock(&r->mutex);
    crk_error err;
    if (atomic_exchange(&r->running, false) &&
        (follow(r, &err) != CRK_OK || save_cursors(r, &err) != CRK_OK))
        log_warn("cannot save the revive cursors: %s", err.message);
    store_reader_release(r->reader);
    in_flight_clear(&r->set);
    r->checkpoints = 0;
    uv_mutex_unlock(&r->mutex);
}

struct journal reviver_journal(const struct reviver *r) {
    return (struct journal){.topic = slice_text(r->topic),
                            .broker_name = slice_text(r->needs.config->broker_name),
                            .relay.needs = {r->needs.store, r->needs.topics, r->needs.identity}};
}

int32_t reviver_queue_count(const struct reviver *r) {
    return r->lane_count;
}

struct reviver *reviver_create(const struct pop_needs *needs) {
    struct reviver *r = mem_alloc(sizeof *r);
    r->needs = *needs;
    r->topic = mem_printf(REVIVE_TOPIC_PREFIX "%s", needs->config->cluster_name);
    add_lanes(r);
    CRK_ASSERT(uv_mutex_init(&r->mutex) == 0);
    r->reader = store_reader_create(needs->store, true);
    r->journal = reviver_journal(r);
    in_flight_init(&r->set);
    r->chore = chore_start("pop-revive", run, r);
    return r;
}

void reviver_free(struct reviver *r) {
    chore_free(r->chore);
    in_flight_clear(&r->set);
    journal_free(&r->journal);
    store_reader_free(r->reader);
    uv_mutex_destroy(&r->mutex);
    free(r->topic);
    free(r);
}
