/* The records. Each is fields with 0x01 between them and 0x02 at the end. */
#include <inttypes.h>

#include "client/core/namespace.h"
#include "client/trace/tracer.h"
#include "common/base/clock.h"
#include "common/protocol/codes.h"
#include "common/protocol/properties.h"

enum { FIELD_END = 0x01, RECORD_END = 0x02 };
enum message_type { TYPE_NORMAL, TYPE_HALF, TYPE_COMMIT, TYPE_DELAY };

/* Apache's reader fails on an empty last field, and its writer puts "null" for what is absent. */
static void add_text(struct buf *line, struct slice text) {
    if (text.size == 0) text = SLICE("null");
    uint8_t *room = buf_extend(line, text.size);
    for (size_t i = 0; i < text.size; i++) room[i] = text.data[i] > RECORD_END ? text.data[i] : ' ';
    buf_add_u8(line, FIELD_END);
}

static void add_number(struct buf *line, int64_t number) {
    buf_add_decimal(line, number);
    buf_add_u8(line, FIELD_END);
}

static void add_bool(struct buf *line, bool value) {
    add_text(line, value ? SLICE("true") : SLICE("false"));
}

static void add_span(struct buf *line, struct trace_span span) {
    buf_printf(line, "%016" PRIX64 "%c", span.id, FIELD_END);
}

static void add_name(struct buf *line, const struct tracer *t, struct slice name) {
    char room[NAMESPACE_NAME_SIZE];
    add_text(line, namespace_strip(tracer_namespace(t), name, room));
}

static struct buf begin(const struct tracer *t, const char *kind, int64_t time_ms,
                        struct slice region, struct slice group) {
    struct buf line = {0};
    add_text(&line, slice_text(kind));
    add_number(&line, time_ms);
    add_text(&line, region.size > 0 ? region : SLICE("DefaultRegion"));
    add_name(&line, t, group);
    return line;
}

static void finish(struct tracer *t, struct buf *line, struct slice id, struct slice keys) {
    line->data[line->size - 1] = RECORD_END;
    tracer_add(t, buf_slice(line), id, keys);
    buf_free(line);
}

static bool has(struct slice properties, const char *name) {
    return properties_get(properties, slice_text(name)).data != NULL;
}

static enum message_type type_of(struct slice properties) {
    if (has(properties, "DELAY") || has(properties, "TIMER_DELIVER_MS")) return TYPE_DELAY;
    return has(properties, "TRAN_MSG") ? TYPE_HALF : TYPE_NORMAL;
}

void trace_sent(struct tracer *t, const struct trace_send *send, const struct frame *reply) {
    if (t == NULL || slice_is(frame_field(reply, "TRACE_ON"), "false")) return;
    struct slice id = properties_get(send->properties, PROPERTY_UNIQUE_KEY);
    struct slice keys = properties_get(send->properties, PROPERTY_KEYS);
    struct buf line = begin(t, "Pub", clock_wall_ms() - send->cost_ms,
                            frame_field(reply, "MSG_REGION"), send->group);
    add_name(&line, t, send->topic);
    add_text(&line, id);
    add_text(&line, properties_get(send->properties, PROPERTY_TAGS));
    add_text(&line, keys);
    add_text(&line, slice_text(send->broker_address));
    add_number(&line, (int64_t)send->body_size);
    add_number(&line, send->cost_ms);
    add_number(&line, type_of(send->properties));
    add_text(&line, send->offset_id);
    add_bool(&line, reply->code == RESULT_OK);
    finish(t, &line, id, keys);
}

static struct slice region_of(const crk_message *m) {
    return properties_get(m->properties, SLICE("MSG_REGION"));
}

static struct slice verdict_name(crk_verdict verdict) {
    if (verdict == CRK_COMMIT) return SLICE("COMMIT_MESSAGE");
    return verdict == CRK_ROLLBACK ? SLICE("ROLLBACK_MESSAGE") : SLICE("UNKNOW");
}

void trace_verdict(struct tracer *t, struct slice group, const crk_message *message,
                   const char *broker_address, crk_verdict verdict, bool from_check) {
    if (t == NULL) return;
    struct slice id = slice_text(crk_message_id(message));
    struct slice keys = slice_text(crk_message_keys(message));
    struct buf line = begin(t, "EndTransaction", clock_wall_ms(), region_of(message), group);
    add_name(&line, t, message->topic);
    add_text(&line, id);
    add_text(&line, slice_text(crk_message_tag(message)));
    add_text(&line, keys);
    add_text(&line, slice_text(broker_address));
    add_number(&line, TYPE_COMMIT);
    add_text(&line, id); /* The transaction's. */
    add_text(&line, verdict_name(verdict));
    add_bool(&line, from_check);
    finish(t, &line, id, keys);
}

void trace_recalled(struct tracer *t, struct slice group, struct slice topic, struct slice id) {
    if (t == NULL) return;
    struct buf line = begin(t, "Recall", clock_wall_ms(), SLICE_NONE, group);
    add_name(&line, t, topic);
    add_text(&line, id);
    add_bool(&line, true);
    finish(t, &line, id, SLICE_NONE);
}

static bool is_traced(const crk_message *m) {
    return !slice_is(properties_get(m->properties, SLICE("TRACE_ON")), "false");
}

struct trace_span trace_delivering(struct tracer *t, struct slice group,
                                   const crk_messages *messages) {
    if (t == NULL) return (struct trace_span){0};
    struct trace_span span = {tracer_next_span(t), clock_monotonic_ms()};
    for (size_t i = 0; i < crk_messages_count(messages); i++) {
        const crk_message *m = messages->items[i];
        if (!is_traced(m)) continue;
        struct slice id = slice_text(crk_message_id(m)), keys = slice_text(crk_message_keys(m));
        struct buf line = begin(t, "SubBefore", clock_wall_ms(), region_of(m), group);
        add_span(&line, span);
        add_text(&line, id);
        add_number(&line, m->retries);
        add_text(&line, keys);
        finish(t, &line, id, keys);
    }
    return span;
}

void trace_delivered(struct tracer *t, struct slice group, const crk_messages *messages,
                     struct trace_span span, enum trace_outcome outcome) {
    if (t == NULL || crk_messages_count(messages) == 0) return;
    uint64_t cost_each_ms = (clock_monotonic_ms() - span.begin_ms) / messages->count;
    for (size_t i = 0; i < messages->count; i++) {
        const crk_message *m = messages->items[i];
        if (!is_traced(m)) continue;
        struct slice id = slice_text(crk_message_id(m)), keys = slice_text(crk_message_keys(m));
        struct buf line = {0};
        add_text(&line, SLICE("SubAfter"));
        add_span(&line, span);
        add_text(&line, id);
        add_number(&line, (int64_t)cost_each_ms);
        add_bool(&line, outcome == TRACE_CONSUMED);
        add_text(&line, keys);
        add_number(&line, outcome);
        add_number(&line, clock_wall_ms());
        add_name(&line, t, group);
        finish(t, &line, id, keys);
    }
}

void trace_handed_over(struct tracer *t, struct slice group, const crk_messages *messages) {
    trace_delivered(t, group, messages, trace_delivering(t, group, messages), TRACE_CONSUMED);
}
