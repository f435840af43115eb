/* What users may set on a message, and read from it. */
#include "client/core/message.h"
#include "client/core/status.h"
#include "common/protocol/properties.h"

#define PROPERTY_DELAY_LEVEL SLICE("DELAY")
#define PROPERTY_DELIVERY_TIME SLICE("TIMER_DELIVER_MS")

/* What a record can hold, less room for what the producer adds. A broker may take fewer. */
enum { USER_PROPERTIES_MAX = RECORD_PROPERTIES_MAX - KIB };

/* Clients and brokers act on these. */
static const char reserved_names[] =
    "TAGS KEYS WAIT DELAY UNIQ_KEY EXTEND_UNIQ_INFO RETRY_TOPIC REAL_TOPIC REAL_QID MIN_OFFSET "
    "MAX_OFFSET ORIGIN_MESSAGE_ID RECONSUME_TIME MAX_RECONSUME_TIMES CONSUME_START_TIME "
    "DLQ_ORIGIN_TOPIC DLQ_ORIGIN_MESSAGE_ID TRAN_MSG PGROUP TRAN_PREPARED_QUEUE_OFFSET MSG_REGION "
    "TRACE_ON CLUSTER INSTANCE_ID CORRELATION_ID REPLY_TO_CLIENT TTL ARRIVE_TIME PUSH_REPLY_TIME "
    "MSG_TYPE POP_CK POP_CK_OFFSET 1ST_POP_TIME INNER_MULTI_QUEUE_OFFSET TIMER_DELAY_MS "
    "TIMER_DELAY_SEC TIMER_DELIVER_MS TIMER_ENQUEUE_MS TIMER_DEQUEUE_MS TIMER_ROLL_TIMES "
    "TIMER_OUT_MS TIMER_DEL_UNIQKEY TIMER_DELAY_LEVEL __BORNHOST BORN_TIMESTAMP __CRC32#";

static bool is_reserved(const char *name) {
    size_t size = strlen(name);
    if (strchr(name, ' ') != NULL) return false;
    for (const char *at = strstr(reserved_names, name); at != NULL; at = strstr(at + 1, name))
        if ((at == reserved_names || at[-1] == ' ') && (at[size] == ' ' || at[size] == '\0'))
            return true;
    return false;
}

static crk_status check_text(const crk_message *message, const char *what, const char *text) {
    if (message == NULL) return status_invalid("the message is NULL");
    if (text == NULL || text[0] == '\0') return status_invalid("the %s is empty", what);
    if (strpbrk(text, "\x01\x02") == NULL) return CRK_OK;
    return status_invalid("the %s has a byte 0x01 or 0x02, which separate properties", what);
}

static crk_status put(crk_message *m, struct slice name, struct slice value) {
    struct slice old = properties_get(m->properties, name);
    size_t size =
        m->properties.size + value.size + (old.data == NULL ? name.size + 2 : 0) - old.size;
    if (size > USER_PROPERTIES_MAX)
        return status_invalid("the tag, keys and properties would take %zu bytes; the limit is %d",
                              size, USER_PROPERTIES_MAX);
    message_put_property(m, name, value);
    return CRK_OK;
}

crk_status crk_message_set_tag(crk_message *message, const char *tag) {
    crk_status status = check_text(message, "tag", tag);
    return status != CRK_OK ? status : put(message, PROPERTY_TAGS, slice_text(tag));
}

crk_status crk_message_add_key(crk_message *message, const char *key) {
    crk_status status = check_text(message, "key", key);
    if (status != CRK_OK) return status;
    if (strchr(key, ' ') != NULL)
        return status_invalid("the key \"%s\" has a space, which separates keys", key);
    struct slice earlier = properties_get(message->properties, PROPERTY_KEYS);
    if (earlier.data == NULL) return put(message, PROPERTY_KEYS, slice_text(key));
    struct buf keys = {0};
    buf_add(&keys, earlier);
    buf_printf(&keys, " %s", key);
    status = put(message, PROPERTY_KEYS, buf_slice(&keys));
    buf_free(&keys);
    return status;
}

crk_status crk_message_set_property(crk_message *message, const char *name, const char *value) {
    crk_status status = check_text(message, "property's name", name);
    if (status == CRK_OK) status = check_text(message, "property's value", value);
    if (status != CRK_OK) return status;
    if (is_reserved(name)) return status_invalid("the property %s is RocketMQ's own", name);
    return put(message, slice_text(name), slice_text(value));
}

crk_status crk_message_set_order_key(crk_message *message, const char *key) {
    if (message == NULL || key == NULL)
        return status_invalid("the message and the order key must not be NULL");
    message->has_order_key = true;
    message->order_hash = java_hash(0, slice_text(key));
    return CRK_OK;
}

/* A message has one delay, of the kind that was set last, and 0 is none. */
static crk_status set_delay(crk_message *message, struct slice name, int64_t value) {
    if (message == NULL) return status_invalid("the message is NULL");
    message_put_property(message, PROPERTY_DELAY_LEVEL, SLICE_NONE);
    message_put_property(message, PROPERTY_DELIVERY_TIME, SLICE_NONE);
    struct buf text = {0};
    if (value > 0) buf_add_decimal(&text, value);
    message_put_property(message, name, buf_slice(&text));
    buf_free(&text);
    return CRK_OK;
}

crk_status crk_message_set_delay_level(crk_message *message, int level) {
    if (level < 0) return status_invalid("the delay level %d is negative", level);
    return set_delay(message, PROPERTY_DELAY_LEVEL, level);
}

crk_status crk_message_set_delivery_time(crk_message *message, int64_t time_ms) {
    if (time_ms < 0) return status_invalid("the delivery time %jd is negative", (intmax_t)time_ms);
    return set_delay(message, PROPERTY_DELIVERY_TIME, time_ms);
}

/* `part` is a name or a value among the message's properties, or absent. */
static const char *as_text(const crk_message *m, struct slice part) {
    return part.data != NULL ? (const char *)part.data + m->properties_room : NULL;
}

static const char *get(const crk_message *m, struct slice name) {
    return m != NULL ? as_text(m, properties_get(m->properties, name)) : NULL;
}

const char *crk_message_topic(const crk_message *message) {
    return message != NULL ? (const char *)message->topic.data : NULL;
}

const void *crk_message_body(const crk_message *message, size_t *size) {
    if (size != NULL) *size = message != NULL ? message->body.size : 0;
    if (message == NULL) return NULL;
    return message->body.data != NULL ? message->body.data : (const void *)"";
}

const char *crk_message_tag(const crk_message *message) {
    return get(message, PROPERTY_TAGS);
}

const char *crk_message_keys(const crk_message *message) {
    return get(message, PROPERTY_KEYS);
}

const char *crk_message_property(const crk_message *message, const char *name) {
    return name != NULL && name[0] != '\0' ? get(message, slice_text(name)) : NULL;
}

bool crk_message_property_at(const crk_message *message, size_t index, const char **name,
                             const char **value) {
    if (message == NULL) return false;
    struct slice rest = message->properties, found_name, found_value;
    do {
        if (!properties_next(&rest, &found_name, &found_value)) return false;
    } while (index-- > 0);
    if (name != NULL) *name = as_text(message, found_name);
    if (value != NULL) *value = as_text(message, found_value);
    return true;
}

const char *crk_message_id(const crk_message *message) {
    if (message != NULL && message->place_id != NULL) return message->place_id;
    return get(message, PROPERTY_UNIQUE_KEY);
}

const crk_queue *crk_message_queue(const crk_message *message) {
    return message != NULL && message->queue.topic != NULL ? &message->queue : NULL;
}

int64_t crk_message_offset(const crk_message *message) {
    return message != NULL ? message->offset : -1;
}

int64_t crk_message_born_time(const crk_message *message) {
    return message != NULL ? message->born_ms : -1;
}

int64_t crk_message_store_time(const crk_message *message) {
    return message != NULL ? message->store_ms : -1;
}

int crk_message_retries(const crk_message *message) {
    return message != NULL ? message->retries : -1;
}
