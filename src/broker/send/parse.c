#include "broker/send/parse.h"

#include "broker/relay/relay.h"
#include "broker/timers/timer_record.h"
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

static int64_t any_integer(struct fields *f, enum send_field field, int64_t max, int64_t absent) {
    enum { SHOWN_MAX = 40 };
    struct slice text = f->values[field];
    int64_t value;
    if (slice_to_i64(text, &value) && value >= -max - 1 && value <= max) return value;
    text.size = MIN(text.size, SHOWN_MAX);
    f->status = crk_fail(f->err, RESULT_INVALID_PARAMETER, "%s: \"%.*s\" is not a %d-bit integer",
                         long_names[field], SLICE_ARG(text), max == INT32_MAX ? 32 : 64);
    return absent;
}

static CRK_INLINE int64_t integer(struct fields *f, enum send_field field, int64_t max,
                                  int64_t absent) {
    struct slice text = f->values[field];
    int64_t value;
    if (text.size == 0) return absent;
    if (text.size == 1 && text.data[0] >= '0' && text.data[0] <= '9') return text.data[0] - '0';
    bool is_usual = slice_read_digits(text, &value) == text.size && value <= max;
    return is_usual ? value : any_integer(f, field, max, absent);
}

static CRK_INLINE int32_t int32(struct fields *f, enum send_field field, int32_t absent) {
    return (int32_t)integer(f, field, INT32_MAX, absent);
}

/* The C++ client writes "1". */
static CRK_INLINE bool is_true(struct slice text) {
    return slice_is(text, "1") || (text.size == strlen("true") && slice_is_nocase(text, "true"));
}

int send_header_parse(const struct frame *frame, struct send_header *header, crk_error *err) {
    struct fields f = {.err = err};
    bool lettered = frame->code != REQ_SEND_MESSAGE && frame->code != REQ_SEND_REPLY_MESSAGE;
    for (size_t i = 0; i < frame->field_count; i++) {
        size_t field = field_of(frame->fields[i].key, lettered);
        if (field < FIELD_LIMIT) f.values[field] = frame->fields[i].value;
    }
    header->group = f.values[FIELD_GROUP];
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

#define PROPERTY_TRANSACTIONAL SLICE("TRAN_MSG")
#define PROPERTY_SENT_PRIORITY SLICE("_SYS_MSG_PRIORITY_")

/* A client that sends a consumed message on sends these with it. */
static CRK_INLINE bool is_brokers(struct slice key) {
    return slice_equal(key, PROPERTY_TRAILER) || slice_equal(key, SLICE("POP_CK")) ||
           slice_equal(key, PROPERTY_CLUSTER) || slice_equal(key, PROPERTY_REGION) ||
           slice_equal(key, PROPERTY_TRACE_ON) || slice_equal(key, PROPERTY_REAL_TOPIC) ||
           slice_equal(key, PROPERTY_REAL_QUEUE) || slice_equal(key, PROPERTY_TIMER_SLOT) ||
           slice_equal(key, PROPERTY_TIMER_DUE) || slice_equal(key, SLICE("TIMER_ENQUEUE_MS")) ||
           slice_equal(key, SLICE("TIMER_DEQUEUE_MS")) ||
           slice_equal(key, SLICE("TIMER_ROLL_TIMES")) || slice_equal(key, PROPERTY_HALF_ID) ||
           slice_equal(key, SLICE("TRANSACTION_CHECK_TIMES")) ||
           slice_equal(key, SLICE("TRAN_PREPARED_QUEUE_OFFSET")) ||
           slice_equal(key, PROPERTY_TIMER_CARRIED) || slice_equal(key, PROPERTY_SET_ASIDE_CAUSE);
}

static struct slice *place_for(struct send_properties *p, struct slice key) {
    if (slice_equal(key, PROPERTY_UNIQUE_KEY)) return &p->unique_key;
    if (slice_equal(key, PROPERTY_WAIT)) return &p->wait;
    if (slice_equal(key, PROPERTY_TRANSACTIONAL)) return &p->transactional;
    if (slice_equal(key, PROPERTY_DELAY_LEVEL)) return &p->delay_level;
    if (slice_equal(key, PROPERTY_TIMER_DELAY_S)) return &p->timer_delay_s;
    if (slice_equal(key, PROPERTY_TIMER_DELAY_MS)) return &p->timer_delay_ms;
    if (slice_equal(key, PROPERTY_TIMER_DELIVER_MS)) return &p->timer_deliver_ms;
    if (slice_equal(key, SLICE("TIMER_DEL_UNIQKEY"))) return &p->timer_delete_key;
    if (slice_equal(key, SLICE("__SHARDINGKEY"))) return &p->sharding_key;
    if (slice_equal(key, PROPERTY_SENT_PRIORITY)) return &p->priority;
    return NULL;
}

void send_properties_parse(struct slice all, struct send_properties *properties) {
    *properties = (struct send_properties){.all = all};
    for (struct slice key, value; properties_next(&all, &key, &value);) {
        struct slice *place = place_for(properties, key);
        if (place != NULL) {
            *place = value;
        } else if (is_brokers(key)) {
            properties->drops |= DROP_BROKERS;
            if (slice_equal(key, PROPERTY_TIMER_SLOT)) properties->drops |= DROP_RELATIVE_TIMER;
        }
    }
    if ((properties->drops & DROP_RELATIVE_TIMER) != 0)
        properties->timer_delay_s = properties->timer_delay_ms = SLICE_NONE;
}

static unsigned reasons_to_drop(struct slice key) {
    if (slice_equal(key, PROPERTY_TIMER_DELAY_S) || slice_equal(key, PROPERTY_TIMER_DELAY_MS))
        return DROP_RELATIVE_TIMER | DROP_HOLDS;
    if (slice_equal(key, PROPERTY_TIMER_DELIVER_MS) || slice_equal(key, PROPERTY_DELAY_LEVEL) ||
        slice_equal(key, PROPERTY_TRANSACTIONAL))
        return DROP_HOLDS;
    if (slice_equal(key, PROPERTY_SENT_PRIORITY)) return DROP_PRIORITY;
    return is_brokers(key) ? DROP_BROKERS : 0;
}

struct slice send_properties_fresh(const struct send_properties *properties, struct buf *scratch) {
    if (properties->drops == 0) return properties->all;
    scratch->size = 0;
    for (struct slice rest = properties->all, key, value; properties_next(&rest, &key, &value);)
        if ((reasons_to_drop(key) & properties->drops) == 0) properties_add(scratch, key, value);
    return buf_slice(scratch);
}
