#include "admin/message_json.h"

#include "common/base/base64.h"
#include "common/base/table.h"
#include "common/base/utf8.h"
#include "common/net/address.h"
#include "common/protocol/body.h"
#include "common/protocol/names.h"
#include "common/protocol/properties.h"

struct slice message_offset_id(const struct record *record, char room[MESSAGE_ID_SIZE_MAX]) {
    return slice_of(room, message_id_format(room, &record->store_host, record->log_offset));
}

struct slice message_user_id(const struct record *record, char room[MESSAGE_ID_SIZE_MAX]) {
    struct slice key = properties_get(record->properties, PROPERTY_UNIQUE_KEY);
    return key.size > 0 ? key : message_offset_id(record, room);
}

/* What follows %RETRY%group and a separator, or SLICE_NONE. */
static struct slice popped_topic(struct slice retry_topic, struct slice group) {
    if (!slice_starts_with(retry_topic, SLICE(RETRY_TOPIC_PREFIX))) return SLICE_NONE;
    struct slice rest = slice_skip(retry_topic, strlen(RETRY_TOPIC_PREFIX));
    if (rest.size < group.size + 2 || !slice_starts_with(rest, group)) return SLICE_NONE;
    uint8_t separator = rest.data[group.size];
    return separator == '_' || separator == '+' ? slice_skip(rest, group.size + 1) : SLICE_NONE;
}

/* A letter that was given up on while in a POP retry topic names that topic as its origin. */
struct slice message_origin_topic(const struct record *record) {
    bool dead = slice_starts_with(record->topic, SLICE(DLQ_TOPIC_PREFIX));
    struct slice origin = properties_get(record->properties, PROPERTY_RETRY_TOPIC);
    if (origin.size == 0 || !(dead || slice_starts_with(record->topic, SLICE(RETRY_TOPIC_PREFIX))))
        return record->topic;
    if (!dead) return origin;
    struct slice popped = popped_topic(origin, slice_skip(record->topic, strlen(DLQ_TOPIC_PREFIX)));
    return popped.size > 0 ? popped : origin;
}

static bool is_utf8(struct slice text) {
    while (text.size > 0) {
        bool is_literal = slice_starts_with(text, SLICE("\xEF\xBF\xBD"));
        if (utf8_take(&text) == UTF8_REPLACEMENT && !is_literal) return false;
    }
    return true;
}

static void add_base64(struct json_writer *w, const char *key, struct slice bytes) {
    struct buf text = {0};
    base64_encode(&text, BASE64_STANDARD, bytes);
    json_add(w, key, buf_slice(&text));
    buf_free(&text);
}

static bool is_continuation(uint8_t byte) {
    return (byte & 0xC0) == 0x80;
}

/* As text if it is UTF-8 and there is a `text_key`. */
static void add_bytes(struct json_writer *w, const char *text_key, const char *binary_key,
                      struct slice bytes, size_t size_max) {
    if (size_max == 0) return;
    struct slice shown = slice_of(bytes.data, MIN(bytes.size, size_max));
    if (text_key != NULL && is_utf8(bytes)) {
        while (shown.size < bytes.size && is_continuation(bytes.data[shown.size])) shown.size--;
        json_add(w, text_key, shown);
    } else {
        add_base64(w, binary_key, shown);
    }
    if (shown.size < bytes.size) json_add_bool(w, "bodyTruncated", true);
}

static void add_body(struct json_writer *w, const struct record *record, size_t body_max) {
    struct buf scratch = {0};
    struct slice body;
    crk_error err;
    if (body_unpack(record, BODY_SIZE_MAX_DEFAULT, &scratch, &body, &err) == CRK_OK) {
        json_add_int(w, "bodySize", (int64_t)body.size);
        add_bytes(w, "body", "bodyBase64", body, body_max);
    } else {
        json_add_text(w, "bodyError", err.message);
        add_bytes(w, NULL, "storedBodyBase64", record->body, body_max);
    }
    buf_free(&scratch);
}

/* Of a key that is repeated, only the last value counts. */
static void add_properties(struct json_writer *w, struct slice properties) {
    struct table last = {0};
    struct slice key, value;
    for (struct slice rest = properties; properties_next(&rest, &key, &value);)
        table_put(&last, key, (void *)(uintptr_t)value.data);
    json_begin_object(w, "properties");
    while (properties_next(&properties, &key, &value)) {
        if (table_get(&last, key) != value.data || slice_equal(key, PROPERTY_TRAILER)) continue;
        json_key(w, key);
        json_add(w, NULL, value);
    }
    json_end_object(w);
    table_free(&last, NULL);
}

void message_keys_write_json(struct json_writer *w, struct slice keys) {
    json_begin_array(w, "keys");
    for (struct slice key; slice_split(&keys, ' ', &key);)
        if (key.size > 0) json_add(w, NULL, key);
    json_end_array(w);
}

void message_write_json_fields(struct json_writer *w, const char *broker,
                               const struct record *record, size_t body_max) {
    char id[MESSAGE_ID_SIZE_MAX], host[ADDRESS_TEXT_SIZE];
    json_add(w, "msgId", message_user_id(record, id));
    json_add(w, "offsetMsgId", message_offset_id(record, id));
    json_add(w, "topic", record->topic);
    json_add(w, "originTopic", message_origin_topic(record));
    json_add_text(w, "brokerName", broker);
    json_add_int(w, "queueId", record->queue_id);
    json_add_int(w, "queueOffset", record->queue_offset);
    json_add_int(w, "commitLogOffset", record->log_offset);
    json_add(w, "tags", properties_get(record->properties, PROPERTY_TAGS));
    message_keys_write_json(w, properties_get(record->properties, PROPERTY_KEYS));
    json_add_int(w, "flag", record->flag);
    json_add_int(w, "sysFlag", record->sys_flag);
    json_add_int(w, "reconsumeTimes", record->reconsume_times);
    json_add_int(w, "bornTimestamp", record->born_ms);
    json_add_text(w, "bornHost", host_format(&record->born_host, host));
    json_add_int(w, "storeTimestamp", record->store_ms);
    json_add_text(w, "storeHost", host_format(&record->store_host, host));
    json_add_int(w, "storeSize", (int64_t)record->bytes.size);
    add_properties(w, record->properties);
    add_body(w, record, body_max);
}

void message_write_json(struct json_writer *w, const char *key, const char *broker,
                        const struct record *record, size_t body_max) {
    json_begin_object(w, key);
    message_write_json_fields(w, broker, record, body_max);
    json_end_object(w);
}
