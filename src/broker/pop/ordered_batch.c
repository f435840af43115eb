#include "broker/pop/ordered_batch.h"

#include <inttypes.h>

/* Any two numbers up to this can be added. */
#define NUMBER_MAX (INT64_MAX / 2)

static bool is_same_attempt(const struct ordered_batch *batch, struct slice attempt_id) {
    return attempt_id.size > 0 &&
           slice_equal(attempt_id, slice_of(batch->attempt_id, batch->attempt_id_size));
}

static void set_attempt(struct ordered_batch *batch, struct slice attempt_id) {
    batch->attempt_id_size = attempt_id.size;
    if (attempt_id.size > 0) memcpy(batch->attempt_id, attempt_id.data, attempt_id.size);
}

int64_t batch_blocked_until(const struct ordered_batch *batch, struct slice attempt_id,
                            int64_t now_ms) {
    if (is_same_attempt(batch, attempt_id)) return 0;
    int64_t until_ms = 0;
    for (size_t i = 0; i < batch->count; i++)
        if (!batch->messages[i].acked) until_ms = MAX(until_ms, batch->messages[i].visible_at_ms);
    return until_ms > now_ms ? until_ms : 0;
}

struct batch_message *batch_find(struct ordered_batch *batch, int64_t offset) {
    for (size_t i = 0; i < batch->count; i++)
        if (batch->messages[i].offset == offset) return &batch->messages[i];
    return NULL;
}

void batch_replace(struct ordered_batch *batch, const struct ordered_pop *pop) {
    CRK_ASSERT(pop->count <= ORDERED_BATCH_MAX && pop->attempt_id.size <= ORDERED_ATTEMPT_ID_MAX);
    struct ordered_batch next = {.pop_time_ms = pop->pop_time_ms,
                                 .invisible_ms = MIN(pop->invisible_ms, NUMBER_MAX),
                                 .count = pop->count};
    set_attempt(&next, pop->attempt_id);
    /* An attempt is repeated when its reply was lost, so nobody has seen those messages. */
    int32_t step = is_same_attempt(batch, pop->attempt_id) ? 0 : 1;
    for (size_t i = 0; i < pop->count; i++) {
        const struct batch_message *before = batch_find(batch, pop->offsets[i]);
        next.messages[i] = (struct batch_message){
            .offset = pop->offsets[i],
            .visible_at_ms = next.pop_time_ms + next.invisible_ms,
            .repeats = before != NULL ? MIN(before->repeats, INT32_MAX - 1) + step : 0};
    }
    *batch = next;
}

void batch_add_count_info(const struct ordered_batch *batch, int retry_kind, int32_t queue_id,
                          struct buf *out) {
    if (out->size > 0) buf_add_u8(out, ';');
    int32_t least = INT32_MAX;
    for (size_t i = 0; i < batch->count; i++) {
        const struct batch_message *message = &batch->messages[i];
        least = MIN(least, message->repeats);
        if (message->repeats > 0)
            buf_printf(out, "%d qo%d%%%" PRId64 " %d;", retry_kind, queue_id, message->offset,
                       message->repeats);
    }
    /* What clients take for a message that has no entry of its own. */
    buf_printf(out, "%d %d %d", retry_kind, queue_id, least);
}

void batch_ack_below(struct ordered_batch *batch, int64_t offset) {
    for (size_t i = 0; i < batch->count && batch->messages[i].offset < offset; i++)
        batch->messages[i].acked = true;
}

int64_t batch_next_offset(const struct ordered_batch *batch) {
    CRK_ASSERT(batch->count > 0);
    for (size_t i = 0; i < batch->count; i++)
        if (!batch->messages[i].acked) return batch->messages[i].offset;
    return batch->messages[batch->count - 1].offset + 1;
}

bool batch_is_done(const struct ordered_batch *batch) {
    return batch->count == 0 || batch_next_offset(batch) > batch->messages[batch->count - 1].offset;
}

static void write_exceptions(const struct ordered_batch *batch, struct json_writer *w) {
    json_begin_object(w, "oc");
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->messages[i].repeats == 0) continue;
        json_key_int(w, batch->messages[i].offset, true);
        json_add_int(w, NULL, batch->messages[i].repeats);
    }
    json_end_object(w);
    json_begin_object(w, "ot");
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->messages[i].visible_at_ms == batch->pop_time_ms + batch->invisible_ms) continue;
        json_key_int(w, batch->messages[i].offset, true);
        json_add_int(w, NULL, batch->messages[i].visible_at_ms);
    }
    json_end_object(w);
}

void batch_write_members(const struct ordered_batch *batch, struct json_writer *w) {
    if (batch->attempt_id_size > 0)
        json_add(w, "a", slice_of(batch->attempt_id, batch->attempt_id_size));
    int64_t acked_bits = 0;
    json_begin_array(w, "o");
    for (size_t i = 0; i < batch->count; i++) {
        json_add_int(w, NULL, batch->messages[i].offset - (i > 0 ? batch->messages[0].offset : 0));
        acked_bits |= (int64_t)batch->messages[i].acked << i;
    }
    json_end_array(w);
    json_add_int(w, "cm", acked_bits);
    json_add_int(w, "i", batch->invisible_ms);
    json_add_int(w, "l", batch->pop_time_ms);
    json_add_int(w, "popTime", batch->pop_time_ms);
    write_exceptions(batch, w);
}

static int64_t read_bounded(const struct json *value, int64_t max) {
    return MIN(MAX(json_int(value, 0), 0), max);
}

static void read_exceptions(const struct json *object, struct ordered_batch *batch) {
    JSON_FOR_EACH (member, json_get(object, "oc")) {
        struct batch_message *message = batch_find(batch, json_int(member->key, -1));
        if (message != NULL) message->repeats = (int32_t)read_bounded(member, INT32_MAX);
    }
    JSON_FOR_EACH (member, json_get(object, "ot")) {
        struct batch_message *message = batch_find(batch, json_int(member->key, -1));
        if (message != NULL) message->visible_at_ms = read_bounded(member, INT64_MAX);
    }
}

bool batch_read(const struct json *object, struct ordered_batch *batch) {
    *batch =
        (struct ordered_batch){.pop_time_ms = read_bounded(json_get(object, "popTime"), NUMBER_MAX),
                               .invisible_ms = read_bounded(json_get(object, "i"), NUMBER_MAX)};
    struct slice attempt_id = json_text(json_get(object, "a"));
    if (attempt_id.size <= ORDERED_ATTEMPT_ID_MAX) set_attempt(batch, attempt_id);
    uint64_t acked_bits = (uint64_t)json_int(json_get(object, "cm"), 0);
    JSON_FOR_EACH (item, json_get(object, "o")) {
        size_t i = batch->count;
        int64_t offset = json_int(item, -1);
        if (i == ORDERED_BATCH_MAX || offset < 0 || offset > NUMBER_MAX) return false;
        if (i > 0) offset += batch->messages[0].offset;
        if (i > 0 && offset <= batch->messages[i - 1].offset) return false;
        batch->messages[batch->count++] =
            (struct batch_message){.offset = offset,
                                   .visible_at_ms = batch->pop_time_ms + batch->invisible_ms,
                                   .acked = acked_bits >> i & 1};
    }
    read_exceptions(object, batch);
    return batch->count > 0;
}
