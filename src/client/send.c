#include "client/send.h"

#include "common/protocol/names.h"
#include "common/protocol/properties.h"

enum {
    PROPERTIES_ADDED_MAX = 64, /* The names and values that send_build adds. */
    HEADER_ROOM = 256 * KIB,   /* Enough for the longest properties, with every byte escaped. */
    BODY_SIZE_MAX = FRAME_SIZE_MAX - HEADER_ROOM,
};

void send_builder_init(struct send_builder *b, struct slice producer_group) {
    *b = (struct send_builder){.group = producer_group};
    /* Java puts its address here, but containers often share one. */
    int status = uv_random(NULL, NULL, b->maker.ip, sizeof b->maker.ip, 0, NULL);
    CRK_ASSERT(status == 0);
}

void send_builder_free(struct send_builder *b) {
    buf_free(&b->properties);
}

static bool has_separator(struct slice text) {
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == 1 || text.data[i] == 2) return true;
    return false;
}

int message_check(const struct message *m, crk_error *err) {
    int status = name_check_topic(m->topic, err);
    if (status != CRK_OK) return status;
    if (m->body.size == 0) return crk_fail(err, CRK_EINVAL, "the message's body is empty");
    if (m->body.size > BODY_SIZE_MAX)
        return crk_fail(err, CRK_EINVAL, "a body of %zu bytes is more than the %d that fit a frame",
                        m->body.size, BODY_SIZE_MAX);
    if (has_separator(m->tags) || has_separator(m->keys))
        return crk_fail(err, CRK_EINVAL, "tags and keys cannot hold the bytes 0x01 and 0x02");
    size_t size = m->tags.size + m->keys.size + m->properties.size + PROPERTIES_ADDED_MAX;
    if (size > RECORD_PROPERTIES_MAX)
        return crk_fail(err, CRK_EINVAL, "tags, keys and properties take %zu bytes; at most %d fit",
                        size, RECORD_PROPERTIES_MAX);
    return CRK_OK;
}

struct slice send_next_unique_key(struct send_builder *b, int64_t now_wall_ms) {
    unique_key_next(&b->keys, &b->maker, now_wall_ms, b->unique_key);
    return slice_of(b->unique_key, UNIQUE_KEY_SIZE);
}

static struct slice build_properties(struct send_builder *b, const struct message *m,
                                     int64_t now_wall_ms) {
    b->properties.size = 0;
    if (m->keys.size > 0) properties_add(&b->properties, PROPERTY_KEYS, m->keys);
    properties_add(&b->properties, PROPERTY_UNIQUE_KEY, send_next_unique_key(b, now_wall_ms));
    properties_add(&b->properties, PROPERTY_WAIT, SLICE("true"));
    if (m->tags.size > 0) properties_add(&b->properties, PROPERTY_TAGS, m->tags);
    buf_add(&b->properties, m->properties);
    return buf_slice(&b->properties);
}

void send_fill_fields(struct call_field fields[SEND_FIELD_COUNT], const struct send_header *header,
                      const struct route_queue *queue) {
    struct call_field *field = fields;
    *field++ = CALL_TEXT("a", header->group);
    *field++ = CALL_TEXT("b", header->topic);
    *field++ = CALL_TEXT("c", SLICE(AUTO_CREATE_TOPIC));
    *field++ = CALL_INT("d", ROUTE_AUTO_CREATED_QUEUES);
    *field++ = CALL_INT("e", queue->id);
    *field++ = CALL_INT("f", header->sys_flag);
    *field++ = CALL_INT("g", header->born_ms);
    *field++ = CALL_INT("h", header->flag);
    *field++ = CALL_TEXT("i", header->properties);
    *field++ = CALL_INT("j", 0);               /* reconsumeTimes */
    *field++ = CALL_TEXT("k", SLICE("false")); /* unitMode */
    *field++ = CALL_TEXT("m", header->is_batch ? SLICE("true") : SLICE("false"));
    *field++ = CALL_TEXT("n", slice_text(queue->broker->name));
    CRK_ASSERT(field == fields + SEND_FIELD_COUNT);
}

struct call *send_build(struct send_builder *b, const struct message *m,
                        const struct route_queue *queue, int64_t now_wall_ms) {
    struct send_header header = {.group = b->group,
                                 .topic = m->topic,
                                 .properties = build_properties(b, m, now_wall_ms),
                                 .flag = m->flag,
                                 .born_ms = now_wall_ms};
    send_fill_fields(b->fields, &header, queue);
    b->call = (struct call){.code = REQ_SEND_MESSAGE_V2, CALL_FIELDS(b->fields), .body = m->body};
    return &b->call;
}

static bool was_stored(int32_t result) {
    return result == RESULT_OK || result == RESULT_FLUSH_DISK_TIMEOUT ||
           result == RESULT_SLAVE_NOT_AVAILABLE || result == RESULT_FLUSH_SLAVE_TIMEOUT;
}

int send_result_read(const struct frame *reply, struct send_result *result, crk_error *err) {
    if (!was_stored(reply->code)) return call_refused(reply, err);
    struct args a = {reply, err, CRK_OK};
    result->status = reply->code;
    result->queue_id = (int32_t)args_int(&a, "queueId", 0, INT32_MAX);
    result->queue_offset = args_int(&a, "queueOffset", 0, INT64_MAX);
    result->offset_id = args_text(&a, "msgId");
    return a.status == CRK_OK ? CRK_OK : call_malformed(err);
}

const char *send_status_name(int32_t status) {
    CRK_ASSERT(was_stored(status));
    return status == RESULT_OK ? "SEND_OK" : call_result_name(status);
}
