#include "broker/send/parse.h"

#include "common/protocol/codes.h"
#include "common/protocol/properties.h"

enum { DEFAULT_TEMPLATE_QUEUES = 4 };

/* In the order of the letters, from "a" on, that the later request codes use for them. */
enum send_field {
    FIELD_GROUP,
    FIELD_TOPIC,
    FIELD_TEMPLATE,
    FIELD_TEMPLATE_QUEUES,
    FIELD_QUEUE_ID,
    FIELD_SYS_FLAG,
    FIELD_BORN,
    FIELD_FLAG,
    FIELD_PROPERTIES,
    FIELD_RECONSUME_TIMES,
    FIELD_UNIT_MODE,
    FIELD_RECONSUME_TIMES_MAX,
    FIELD_BATCH,
    FIELD_LIMIT,
};

static const char *const long_names[FIELD_LIMIT] = {
    "producerGroup", "topic",          "defaultTopic",  "defaultTopicQueueNums",
    "queueId",       "sysFlag",        "bornTimestamp", "flag",
    "properties",    "reconsumeTimes", "unitMode",      "maxReconsumeTimes",
    "batch",
};

/* The values, found in one pass, since `struct args` would search the frame for each. */
struct fields {
    struct slice values[FIELD_LIMIT];
    crk_error *err;
    int status;
};

/* FIELD_LIMIT or more for a key that is not among them. */
static size_t field_of(struct slice key, bool lettered) {
    if (lettered) return key.size == 1 ? (uint8_t)(key.data[0] - 'a') : FIELD_LIMIT;
    size_t field = 0;
    while (field < FIELD_LIMIT && !slice_is(key, long_names[field])) field++;
    return field;
}

static int64_t integer(struct fields *f, enum send_field field, int64_t max, int64_t absent) {
    enum { SHOWN_MAX = 40 };
    struct slice text = f->values[field];
    int64_t value;
    if (text.size == 0) return absent;
    if (slice_to_i64(text, &value) && value >= -max - 1 && value <= max) return value;
    text.size = MIN(text.size, SHOWN_MAX);
    f->status = crk_fail(f->err, RESULT_INVALID_PARAMETER, "%s: \"%.*s\" is not a %d-bit integer",
                         long_names[field], SLICE_ARG(text), max == INT32_MAX ? 32 : 64);
    return absent;
}

static int32_t int32(struct fields *f, enum send_field field, int32_t absent) {
    return (int32_t)integer(f, field, INT32_MAX, absent);
}

/* The C++ client writes "1". */
static bool is_true(struct slice text) {
    return slice_is(text, "1") || (text.size == strlen("true") && slice_is_nocase(text, "true"));
}

int send_header_parse(const struct frame *frame, struct send_header *header, crk_error *err) {
    struct fields f = {.err = err};
    for (size_t i = 0; i < frame->field_count; i++) {
        size_t field = field_of(frame->fields[i].key, frame->code != REQ_SEND_MESSAGE);
        if (field < FIELD_LIMIT) f.values[field] = frame->fields[i].value;
    }
    header->topic = f.values[FIELD_TOPIC];
    header->template_topic = f.values[FIELD_TEMPLATE];
    header->properties = f.values[FIELD_PROPERTIES];
    header->template_queues = int32(&f, FIELD_TEMPLATE_QUEUES, DEFAULT_TEMPLATE_QUEUES);
    header->queue_id = int32(&f, FIELD_QUEUE_ID, -1);
    header->sys_flag = int32(&f, FIELD_SYS_FLAG, 0);
    header->flag = int32(&f, FIELD_FLAG, 0);
    header->reconsume_times = int32(&f, FIELD_RECONSUME_TIMES, 0);
    header->reconsume_times_max = int32(&f, FIELD_RECONSUME_TIMES_MAX, -1);
    header->born_ms = integer(&f, FIELD_BORN, INT64_MAX, 0);
    header->unit_mode = is_true(f.values[FIELD_UNIT_MODE]);
    header->batch = is_true(f.values[FIELD_BATCH]);
    if (header->topic.size == 0)
        return crk_fail(err, RESULT_INVALID_PARAMETER, "the field topic is missing");
    return f.status;
}

/* A client that sends a consumed message on sends these with it. */
#define STALE_KEYS                                                                                 \
    { PROPERTY_TRAILER, SLICE("POP_CK"), PROPERTY_CLUSTER, PROPERTY_REGION, PROPERTY_TRACE_ON }

static bool is_stale(struct slice key) {
    const struct slice stale[] = STALE_KEYS;
    for (size_t i = 0; i < ARRAY_SIZE(stale); i++)
        if (slice_equal(key, stale[i])) return true;
    return false;
}

static struct slice *place_for(struct send_properties *p, struct slice key) {
    if (slice_equal(key, PROPERTY_UNIQUE_KEY)) return &p->unique_key;
    if (slice_equal(key, PROPERTY_WAIT)) return &p->wait;
    if (slice_equal(key, SLICE("TRAN_MSG"))) return &p->transactional;
    if (slice_equal(key, SLICE("DELAY"))) return &p->delay_level;
    if (slice_equal(key, SLICE("TIMER_DELAY_SEC"))) return &p->timer_delay_s;
    if (slice_equal(key, SLICE("TIMER_DELAY_MS"))) return &p->timer_delay_ms;
    if (slice_equal(key, SLICE("TIMER_DELIVER_MS"))) return &p->timer_deliver_ms;
    return NULL;
}

void send_properties_parse(struct slice all, struct send_properties *properties) {
    *properties = (struct send_properties){.all = all};
    for (struct slice key, value; properties_next(&all, &key, &value);) {
        struct slice *place = place_for(properties, key);
        if (place != NULL) {
            *place = value;
        } else if (is_stale(key)) {
            properties->has_stale = true;
        }
    }
}

struct slice send_properties_fresh(const struct send_properties *properties, struct buf *scratch) {
    if (!properties->has_stale) return properties->all;
    const struct slice stale[] = STALE_KEYS;
    scratch->size = 0;
    properties_add_except(scratch, properties->all, stale, ARRAY_SIZE(stale));
    return buf_slice(scratch);
}
