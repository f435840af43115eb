/* A message's memory: making, copying and freeing it, and the two forms of its properties. */
#include "client/core/message.h"

#include <stdlib.h>

#include "client/core/namespace.h"
#include "common/protocol/body.h"
#include "common/protocol/names.h"
#include "common/protocol/properties.h"

enum { SPARE_ROOM = 96 }; /* For a tag and a key or two, without a second allocation. */

/* Fills `room`, which has twice `room_size` bytes, and more than the properties need in each. */
static void lay_out_properties(crk_message *m, struct slice properties, uint8_t *room,
                               size_t room_size) {
    size_t size = properties.size;
    if (size > 0) memcpy(room, properties.data, size);
    if (size > 0 && room[size - 1] != PROPERTY_END) room[size++] = PROPERTY_END;
    m->properties = slice_of(room, size);
    m->properties_room = room_size;
    uint8_t *texts = memcpy(room + room_size, room, size);
    for (struct slice rest = m->properties, name, value; properties_next(&rest, &name, &value);) {
        texts[name.data + name.size - room] = '\0';
        texts[value.data + value.size - room] = '\0';
    }
}

static struct slice place(struct slice bytes, uint8_t **room) {
    if (bytes.data == NULL) return bytes;
    slice_relocate(&bytes, room);
    *(*room)++ = '\0';
    return bytes;
}

/* Gathers a message whose parts are borrowed into one allocation. */
static crk_message *assemble(const crk_message *parts, size_t spare_room) {
    struct slice texts[] = {
        parts->topic,
        parts->stored_topic,
        slice_text(parts->queue.topic),
        slice_text(parts->queue.broker),
        slice_text(parts->place_id),
    };
    size_t room_size = parts->properties.size + 1 + spare_room;
    size_t size = sizeof *parts + parts->body.size + 1 + 2 * room_size;
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) size += texts[i].size + 1;

    crk_message *m = mem_resize(NULL, 1, size);
    *m = *parts;
    uint8_t *room = (uint8_t *)(m + 1);
    m->body = place(parts->body, &room); /* First, so that it is aligned as the struct is. */
    m->topic = place(texts[0], &room);
    m->stored_topic = place(texts[1], &room);
    m->queue.topic = (const char *)place(texts[2], &room).data;
    m->queue.broker = (const char *)place(texts[3], &room).data;
    m->place_id = (const char *)place(texts[4], &room).data;
    lay_out_properties(m, parts->properties, room, room_size);
    m->spilled = NULL;
    if (parts->pop_handle != NULL) m->pop_handle = mem_strdup(parts->pop_handle);
    return m;
}

static struct slice or_empty(struct slice bytes) {
    return bytes.size > 0 ? bytes : SLICE("");
}

crk_message *crk_message_new(const char *topic, const void *body, size_t size) {
    /* No send would take such a size, which is likely a negative number. */
    bool impossible = (body == NULL && size > 0) || size > INT32_MAX;
    crk_message parts = {
        .topic = or_empty(slice_text(topic)),
        .body = impossible ? SLICE_NONE : or_empty(slice_of(body, size)),
        .offset = -1,
        .log_offset = -1,
        .born_ms = -1,
        .store_ms = -1,
        .retries = -1,
    };
    return assemble(&parts, SPARE_ROOM);
}

crk_message *crk_message_copy(const crk_message *message) {
    return message != NULL ? assemble(message, 0) : NULL;
}

void crk_message_free(crk_message *message) {
    if (message == NULL) return;
    free(message->pop_handle);
    free(message->spilled);
    free(message);
}

static bool append_in_place(crk_message *m, struct slice name, struct slice value) {
    size_t size = name.size + value.size + 2;
    if (size > m->properties_room - m->properties.size) return false;
    uint8_t *wire = (uint8_t *)(uintptr_t)m->properties.data + m->properties.size;
    struct buf added = {wire, 0, size};
    properties_add(&added, name, value);
    uint8_t *texts = memcpy(wire + m->properties_room, wire, size);
    texts[name.size] = texts[size - 1] = '\0';
    m->properties.size += size;
    return true;
}

void message_put_property(crk_message *m, struct slice name, struct slice value) {
    bool is_new = properties_get(m->properties, name).data == NULL;
    if (is_new && (value.size == 0 || append_in_place(m, name, value))) return;

    struct buf changed = {0};
    properties_add_except(&changed, m->properties, &name, 1);
    if (value.size > 0) properties_add(&changed, name, value);
    size_t room_size = changed.size + changed.size / 2 + SPARE_ROOM;
    m->spilled = mem_resize(m->spilled, 2, room_size);
    lay_out_properties(m, buf_slice(&changed), m->spilled, room_size);
    buf_free(&changed);
}

static struct slice original_topic(const struct record *r) {
    if (!slice_starts_with(r->topic, SLICE(RETRY_TOPIC_PREFIX))) return r->topic;
    struct slice original = properties_get(r->properties, PROPERTY_RETRY_TOPIC);
    return original.data != NULL ? original : r->topic;
}

static const char *terminate(struct slice name, char room[NAMESPACE_NAME_SIZE]) {
    size_t size = MIN(name.size, (size_t)NAMESPACE_NAME_SIZE - 1);
    if (size > 0) memmove(room, name.data, size);
    room[size] = '\0';
    return room;
}

static crk_message *assemble_received(const struct record *r, struct slice body,
                                      const struct message_source *source) {
    char topic[NAMESPACE_NAME_SIZE], queue_topic[NAMESPACE_NAME_SIZE], broker[NAMESPACE_NAME_SIZE];
    crk_message parts = {
        .topic = or_empty(namespace_strip(source->name_space, original_topic(r), topic)),
        .body = or_empty(body),
        .properties = r->properties,
        .stored_topic = or_empty(r->topic),
        .queue = {terminate(namespace_strip(source->name_space, r->topic, queue_topic),
                            queue_topic),
                  terminate(source->broker_name, broker), r->queue_id},
        .offset = r->queue_offset,
        .log_offset = r->log_offset,
        .born_ms = r->born_ms,
        .store_ms = r->store_ms,
        .retries = r->reconsume_times,
        .flag = r->flag,
        .sys_flag = r->sys_flag & ~(SYS_FLAG_COMPRESSED | SYS_FLAG_CODEC_MASK),
        .born_host = r->born_host,
        .store_host = r->store_host,
    };
    char id[MESSAGE_ID_SIZE_MAX + 1];
    if (properties_get(r->properties, PROPERTY_UNIQUE_KEY).data == NULL) {
        id[message_id_format(id, &r->store_host, r->log_offset)] = '\0';
        parts.place_id = id;
    }
    return assemble(&parts, 0);
}

int message_from_record(const struct record *record, const struct message_source *source,
                        crk_message **out, crk_error *err) {
    struct buf scratch = {0};
    struct slice body;
    int status = body_unpack(record, source->body_size_max, &scratch, &body, err);
    *out = status == CRK_OK ? assemble_received(record, body, source) : NULL;
    buf_free(&scratch);
    if (status == CRK_OK) return CRK_OK;
    return error_wrap(err, "message %jd in queue %d of %.*s on %.*s",
                      (intmax_t)record->queue_offset, record->queue_id, SLICE_ARG(record->topic),
                      SLICE_ARG(source->broker_name));
}

crk_messages *messages_new(size_t capacity) {
    crk_messages *messages = mem_alloc(sizeof *messages);
    ARRAY_RESERVE(messages->items, messages->capacity, capacity);
    return messages;
}

void messages_add(crk_messages *messages, crk_message *message) {
    ARRAY_RESERVE(messages->items, messages->capacity, messages->count + 1);
    messages->items[messages->count++] = message;
}

size_t crk_messages_count(const crk_messages *messages) {
    return messages != NULL ? messages->count : 0;
}

const crk_message *crk_messages_at(const crk_messages *messages, size_t index) {
    return messages != NULL && index < messages->count ? messages->items[index] : NULL;
}

void crk_messages_free(crk_messages *messages) {
    if (messages == NULL) return;
    for (size_t i = 0; i < messages->count; i++) crk_message_free(messages->items[i]);
    free(messages->items);
    free(messages);
}
