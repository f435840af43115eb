/* Converts between the library's values and the tests' JSON. */
#include "driver.h"

#include <stdlib.h>

static crk_status add_keys(crk_message *message, struct slice keys) {
    crk_status status = CRK_OK;
    for (struct slice key; status == CRK_OK && slice_split(&keys, ' ', &key);) {
        char *text = slice_dup(key);
        status = crk_message_add_key(message, text);
        free(text);
    }
    return status;
}

static crk_status set_fields(struct command *c, const struct json *spec, crk_message *message) {
    const char *tag = text_of(c, json_get(spec, "tag"));
    const char *order_key = text_of(c, json_get(spec, "order_key"));
    int level = (int)json_int(json_get(spec, "delay_level"), 0);
    int64_t time_ms = json_int(json_get(spec, "delivery_time"), 0);
    crk_status status = add_keys(message, json_text(json_get(spec, "keys")));
    if (status == CRK_OK && tag != NULL) status = crk_message_set_tag(message, tag);
    if (status == CRK_OK && order_key != NULL)
        status = crk_message_set_order_key(message, order_key);
    if (status == CRK_OK && level != 0) status = crk_message_set_delay_level(message, level);
    if (status == CRK_OK && time_ms != 0) status = crk_message_set_delivery_time(message, time_ms);
    JSON_FOR_EACH (property, json_get(spec, "properties")) {
        if (status != CRK_OK) break;
        status = crk_message_set_property(message, text_of(c, property->key), text_of(c, property));
    }
    return status;
}

crk_status message_from_spec(struct command *c, const struct json *spec, crk_message **out) {
    struct slice body = json_text(json_get(spec, "body"));
    *out = crk_message_new(text_of(c, json_get(spec, "topic")), body.data, body.size);
    crk_status status = set_fields(c, spec, *out);
    if (status != CRK_OK) {
        crk_message_free(*out);
        *out = NULL;
    }
    return status;
}

/* The other drivers give "" for what is absent. */
static void add_optional(struct json_writer *w, const char *key, const char *text) {
    json_add_text(w, key, text != NULL ? text : "");
}

static void describe_place(struct json_writer *w, const crk_queue *queue) {
    json_add_text(w, "broker", crk_queue_broker(queue));
    json_add_int(w, "queue", crk_queue_id(queue));
}

void describe_message_members(struct json_writer *w, const crk_message *message) {
    size_t size;
    const void *body = crk_message_body(message, &size);
    add_optional(w, "id", crk_message_id(message));
    add_optional(w, "topic", crk_message_topic(message));
    json_add(w, "body", slice_of(body, size));
    add_optional(w, "tag", crk_message_tag(message));
    add_optional(w, "keys", crk_message_keys(message));
    json_begin_object(w, "properties");
    const char *name, *value;
    for (size_t i = 0; crk_message_property_at(message, i, &name, &value); i++) {
        json_key(w, slice_text(name));
        json_add_text(w, NULL, value);
    }
    json_end_object(w);
    if (crk_message_queue(message) != NULL) describe_place(w, crk_message_queue(message));
    json_add_int(w, "offset", crk_message_offset(message));
    json_add_int(w, "retries", crk_message_retries(message));
    json_add_int(w, "born_time", crk_message_born_time(message));
    json_add_int(w, "store_time", crk_message_store_time(message));
}

void describe_receipt_members(struct json_writer *w, const crk_receipt *receipt) {
    static const char *const durabilities[] = {"SEND_OK", "FLUSH_DISK_TIMEOUT",
                                               "FLUSH_SLAVE_TIMEOUT", "SLAVE_NOT_AVAILABLE"};
    json_add_text(w, "id", crk_receipt_id(receipt));
    json_add_text(w, "durability", durabilities[crk_receipt_durability(receipt)]);
    json_add_text(w, "topic", crk_queue_topic(crk_receipt_queue(receipt)));
    describe_place(w, crk_receipt_queue(receipt));
    json_add_int(w, "offset", crk_receipt_offset(receipt));
    add_optional(w, "recall_handle", crk_receipt_recall_handle(receipt));
}

void describe_message(struct json_writer *w, const crk_message *message) {
    json_begin_object(w, NULL);
    describe_message_members(w, message);
    json_end_object(w);
}

void describe_receipt(struct json_writer *w, const crk_receipt *receipt) {
    json_begin_object(w, NULL);
    describe_receipt_members(w, receipt);
    json_end_object(w);
}

void describe_messages(struct json_writer *w, const crk_messages *messages) {
    json_begin_array(w, NULL);
    for (size_t i = 0; i < crk_messages_count(messages); i++)
        describe_message(w, crk_messages_at(messages, i));
    json_end_array(w);
}

void describe_queues(struct json_writer *w, const crk_queues *queues) {
    json_begin_array(w, NULL);
    for (size_t i = 0; i < crk_queues_count(queues); i++) {
        json_begin_object(w, NULL);
        json_add_text(w, "topic", crk_queue_topic(crk_queues_at(queues, i)));
        describe_place(w, crk_queues_at(queues, i));
        json_end_object(w);
    }
    json_end_array(w);
}
