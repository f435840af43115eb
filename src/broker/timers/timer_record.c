#include "broker/timers/timer_record.h"

#include "common/protocol/properties.h"

enum { MS_PER_SECOND = 1000 };

/* Small enough that no sum or product of ours overflows. */
#define NUMBER_MAX ((int64_t)1 << 52)

static bool get_number(const struct record *stored, struct slice key, int64_t *value) {
    return slice_to_i64(properties_get(stored->properties, key), value) && *value >= 0 &&
           *value <= NUMBER_MAX;
}

/* A delay began just before the record was stored, so counting from then is never early. */
static int64_t requested_time(const struct record *stored) {
    int64_t value, stored_ms = MIN(stored->store_ms, NUMBER_MAX);
    if (get_number(stored, SLICE("TIMER_DELAY_SEC"), &value))
        return stored_ms + value * MS_PER_SECOND;
    if (get_number(stored, SLICE("TIMER_DELAY_MS"), &value)) return stored_ms + value;
    return get_number(stored, SLICE("TIMER_DELIVER_MS"), &value) ? value : -1;
}

static bool is_within(int64_t due_ms, int64_t slot_ms, int64_t span_ms) {
    return due_ms > slot_ms && due_ms <= slot_ms + span_ms;
}

static int64_t due_time(const struct record *stored, int64_t slot_ms, int64_t precision_ms) {
    int64_t due_ms;
    if (get_number(stored, PROPERTY_TIMER_DUE, &due_ms) &&
        is_within(due_ms, slot_ms, TIMER_SLOT_MAX_MS))
        return due_ms;
    due_ms = requested_time(stored);
    return is_within(due_ms, slot_ms, precision_ms) ? due_ms : slot_ms + precision_ms;
}

struct timer_record timer_record_parse(const struct record *stored, int64_t precision_ms) {
    struct timer_record timer = {
        .stored = stored,
        .is_marker = properties_get(stored->properties, PROPERTY_TIMER_CANCELS).size > 0,
        .real_topic = properties_get(stored->properties, PROPERTY_REAL_TOPIC),
    };
    int64_t value;
    if (get_number(stored, PROPERTY_TIMER_ROLLS, &value)) timer.rolls = value;
    timer.has_time = get_number(stored, PROPERTY_TIMER_SLOT, &value);
    if (!timer.has_time) return timer;
    timer.slot_ms = value;
    timer.due_ms = due_time(stored, value, MIN(precision_ms, TIMER_SLOT_MAX_MS));
    return timer;
}

static void begin_key(struct buf *key, enum cancel_kind kind, const struct timer_record *record,
                      struct slice unique_key) {
    key->size = 0;
    buf_add_u8(key, (uint8_t)kind);
    buf_add_be32(key, (uint32_t)record->real_topic.size);
    buf_add(key, record->real_topic);
    buf_add(key, unique_key);
}

static void make_roll_key(struct buf *key, const struct timer_record *timer, int64_t rolls) {
    const struct record *stored = timer->stored;
    begin_key(key, CANCEL_BY_ROLL, timer, properties_get(stored->properties, PROPERTY_UNIQUE_KEY));
    buf_add_be64(key, (uint64_t)stored->born_ms);
    buf_add_be32(key, stored->body_crc);
    buf_add_be64(key, (uint64_t)rolls);
}

/* Some versions of Apache write "topic+key". */
static struct slice marker_target(const struct timer_record *marker) {
    struct slice target = properties_get(marker->stored->properties, PROPERTY_TIMER_CANCELS);
    if (!slice_starts_with(target, marker->real_topic)) return target;
    struct slice rest = slice_skip(target, marker->real_topic.size);
    return slice_starts_with(rest, SLICE("+")) ? slice_skip(rest, 1) : target;
}

bool timer_record_cancels(const struct timer_record *record, struct buf *key) {
    if (record->is_marker) {
        begin_key(key, CANCEL_BY_MARKER, record, marker_target(record));
        return true;
    }
    int64_t carried;
    if (record->rolls == 0 ||
        (get_number(record->stored, PROPERTY_TIMER_CARRIED, &carried) && carried == record->rolls))
        return false;
    make_roll_key(key, record, record->rolls - 1);
    return true;
}

bool timer_record_key(const struct timer_record *timer, enum cancel_kind kind, struct buf *key) {
    if (kind == CANCEL_BY_ROLL) {
        make_roll_key(key, timer, timer->rolls);
        return true;
    }
    struct slice unique_key = properties_get(timer->stored->properties, PROPERTY_UNIQUE_KEY);
    begin_key(key, kind, timer, unique_key);
    return unique_key.size > 0;
}
