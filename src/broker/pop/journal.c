#include "broker/pop/journal.h"

#include <stdio.h>

#include "broker/identity.h"
#include "common/base/clock.h"
#include "common/protocol/json_writer.h"
#include "common/protocol/properties.h"

#define PROPERTY_DELIVER_AT SLICE("TIMER_DELIVER_MS")
#define PROPERTY_DEADLINE SLICE("POP_DEADLINE_MS") /* Ours. */

enum { NUMBER_SIZE_MAX = 24 };

void journal_free(struct journal *journal) {
    relay_free(&journal->relay);
    buf_free(&journal->body);
    buf_free(&journal->properties);
}

static const char *tag_of(const struct note *note) {
    if (note->type == NOTE_CHECKPOINT) return "ck";
    return note->count == 1 ? "ack" : "bAck";
}

static void write_offsets(struct json_writer *w, const char *key, const struct note *note,
                          int64_t base) {
    json_begin_array(w, key);
    for (size_t i = 0; i < note->count; i++) json_add_int(w, NULL, note->offsets[i] - base);
    json_end_array(w);
}

static void write_body(struct journal *journal, const struct note *note) {
    journal->body.size = 0;
    struct json_writer w = {.out = &journal->body};
    json_begin_object(&w, NULL);
    json_add(&w, "bn", journal->broker_name);
    json_add(&w, "c", note->group);
    json_add(&w, "t", note->topic);
    json_add_int(&w, "q", note->queue_id);
    json_add_int(&w, "so", note->start);
    json_add_int(&w, "pt", note->pop_ms);
    if (note->type == NOTE_CHECKPOINT) {
        json_add_int(&w, "it", note->deadline_ms - note->pop_ms);
        json_add_int(&w, "bm", 0);
        json_add_int(&w, "n", (int64_t)note->count);
        write_offsets(&w, "d", note, note->start);
        json_add_int(&w, "ro", 0);
        json_add_bool(&w, "sp", note->suspend);
    } else {
        json_add_int(&w, "ao", note->offsets[0]);
        if (note->count > 1) write_offsets(&w, "aol", note, 0);
    }
    json_end_object(&w);
}

static void add_number(struct buf *properties, struct slice key, int64_t value) {
    char text[NUMBER_SIZE_MAX];
    snprintf(text, sizeof text, "%jd", (intmax_t)value);
    properties_add(properties, key, slice_text(text));
}

/* Apache's revive service takes the latest delivery time in a queue for the present time, so one
 * that lay ahead would make it revive other messages early. */
static void write_properties(struct journal *journal, const struct note *note, int64_t now_ms) {
    struct buf *out = &journal->properties;
    out->size = 0;
    properties_add(out, PROPERTY_TAGS, slice_text(tag_of(note)));
    add_number(out, PROPERTY_DELIVER_AT, now_ms);
    add_number(out, PROPERTY_DEADLINE, note->deadline_ms);
    buf_add(out, PROPERTY_UNIQUE_KEY);
    buf_printf(out, "%c%.*s@%d@%jd@%.*s@%jd@%.*s@%s", PROPERTY_KEY_END, SLICE_ARG(note->topic),
               note->queue_id,
               (intmax_t)(note->type == NOTE_CHECKPOINT ? note->start : note->offsets[0]),
               SLICE_ARG(note->group), (intmax_t)note->pop_ms, SLICE_ARG(journal->broker_name),
               tag_of(note));
}

int journal_add(struct journal *journal, const struct note *note, crk_error *err) {
    CRK_ASSERT(note->count > 0 && note->count <= POP_COUNT_MAX);
    struct record draft = {
        .topic = journal->topic, .queue_id = note->revive_queue, .born_ms = clock_wall_ms()};
    struct host host;
    if (identity_store_host(journal->relay.needs.identity, &host, err) == CRK_OK)
        draft.born_host = host;
    write_body(journal, note);
    write_properties(journal, note, draft.born_ms);
    draft.body = buf_slice(&journal->body);
    draft.properties = buf_slice(&journal->properties);
    return relay_add(&journal->relay, &draft, NULL, 0, false, err);
}

void journal_discard(struct journal *journal) {
    append_batch_truncate(&journal->relay.batch, 0);
}

int journal_append(struct journal *journal, int64_t *end, crk_error *err) {
    struct append_batch *batch = &journal->relay.batch;
    *end = 0;
    if (batch->count == 0) return CRK_OK;
    int status = store_append(journal->relay.needs.store, batch);
    const struct append_item *last = &batch->items[batch->count - 1];
    if (status != CRK_OK)
        *err = batch->error;
    else if (last->status != CRK_OK)
        status = crk_fail(err, CRK_EIO, "the store refuses topic %.*s", SLICE_ARG(journal->topic));
    else
        *end = last->log_offset + last->size;
    journal_discard(journal);
    return status;
}

/* Apache takes an ack's members under their long names too. */
static const struct json *member(const struct json *root, const char *key, const char *long_key) {
    const struct json *found = json_get(root, key);
    return found != NULL ? found : json_get(root, long_key);
}

static bool add_offset(struct note *note, int64_t base, int64_t offset) {
    if (note->count == POP_COUNT_MAX || offset < 0 || offset > INT64_MAX - base) return false;
    note->offsets[note->count++] = base + offset;
    return true;
}

static bool add_offsets(struct note *note, int64_t base, const struct json *list) {
    JSON_FOR_EACH (item, list)
        if (!add_offset(note, base, json_int(item, -1))) return false;
    return true;
}

static bool is_time(int64_t ms) {
    return ms >= 0 && ms <= POP_TIME_MAX_MS;
}

static bool read_checkpoint(const struct json *root, struct note *note) {
    int64_t invisible_ms = json_int(json_get(root, "it"), 0);
    note->deadline_ms = note->pop_ms + MAX(MIN(invisible_ms, POP_TIME_MAX_MS), 0);
    note->acked = (uint32_t)json_int(json_get(root, "bm"), 0);
    note->suspend = json_bool(json_get(root, "sp"), false);
    if (!add_offsets(note, note->start, json_get(root, "d"))) return false;
    int64_t consecutive = note->count == 0 ? json_int(json_get(root, "n"), 0) : 0;
    for (int64_t i = 0; i < consecutive; i++)
        if (!add_offset(note, note->start, i)) return false;
    return true;
}

static bool read_ack(const struct record *record, const struct json *root, struct note *note) {
    struct slice deadline = properties_get(record->properties, note->by_apache ? PROPERTY_DELIVER_AT
                                                                               : PROPERTY_DEADLINE);
    if (!slice_to_i64(deadline, &note->deadline_ms) || note->deadline_ms < 0)
        note->deadline_ms = note->pop_ms;
    note->deadline_ms = MIN(note->deadline_ms, 2 * POP_TIME_MAX_MS);
    const struct json *list = member(root, "aol", "ackOffsetList");
    if (list != NULL) return add_offsets(note, 0, list);
    return add_offset(note, 0, json_int(member(root, "ao", "ackOffset"), -1));
}

int note_parse(const struct record *record, struct note *note, struct json **json, crk_error *err) {
    *json = NULL;
    struct slice tag = properties_get(record->properties, PROPERTY_TAGS);
    bool checkpoint = slice_is(tag, "ck");
    if (!checkpoint && !slice_is(tag, "ack") && !slice_is(tag, "bAck"))
        return crk_fail(err, CRK_EINVAL, "its tag is not ck, ack or bAck");
    if (json_parse(record->body, json, err) != CRK_OK) return error_wrap(err, "its body");
    const struct json *root = *json;
    int64_t queue = json_int(member(root, "q", "queueId"), -1);
    *note = (struct note){
        .type = checkpoint ? NOTE_CHECKPOINT : NOTE_ACK,
        .group = json_text(member(root, "c", "consumerGroup")),
        .topic = json_text(member(root, "t", "topic")),
        .queue_id = queue >= 0 && queue < TOPIC_QUEUES_MAX ? (int32_t)queue : -1,
        .revive_queue = record->queue_id,
        .start = json_int(member(root, "so", "startOffset"), -1),
        .pop_ms = json_int(member(root, "pt", "popTime"), -1),
        .by_apache = properties_get(record->properties, PROPERTY_DEADLINE).size == 0,
    };
    if (name_check_group(note->group, err) != CRK_OK ||
        name_check_topic(note->topic, err) != CRK_OK)
        return CRK_EINVAL;
    if (note->queue_id < 0 || note->start < 0 || !is_time(note->pop_ms) ||
        !(checkpoint ? read_checkpoint(root, note) : read_ack(record, root, note)))
        return crk_fail(err, CRK_EINVAL, "its queue, offsets or pop time are missing or invalid");
    return CRK_OK;
}
