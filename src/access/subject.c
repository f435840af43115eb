/* subject.c: what a change is about. Only places that are known to hold names are read, as any
 * other may hold a secret. */
#include "access/audit.h"
#include "access/gate_internal.h"
#include "common/protocol/json.h"

enum { LISTED_MAX = 4 }; /* Of the names in a list, which is also counted. */

static const char *const name_keys[] = {
    "topic",     "topicName",  "group",     "groupName", "consumerGroup", "srcGroup",
    "destGroup", "name",       "username",  "subject",   "resource",      "accessKey",
    "msgId",     "brokerName", "namespace", "key",
};

/* Leaves out what the header of `described`, which may be NULL, has said already. */
static void describe_object(const struct json *object, const struct frame *described,
                            struct buf *out) {
    for (size_t i = 0; i < ARRAY_SIZE(name_keys); i++) {
        struct slice value = json_text(json_get(object, name_keys[i]));
        if (described != NULL && slice_equal(value, frame_field(described, name_keys[i]))) continue;
        if (value.size > 0) audit_add(out, name_keys[i], value);
    }
}

static void describe_list(const struct json *list, struct buf *out) {
    if (list == NULL) return;
    buf_printf(out, " count=%zu", json_count(list));
    size_t listed = 0;
    JSON_FOR_EACH (item, list)
        if (listed++ < LISTED_MAX) describe_object(item, NULL, out);
}

static void describe_json(const struct frame *frame, struct buf *out) {
    struct json *root;
    crk_error err;
    if (frame->body.size == 0 || json_parse(frame->body, &root, &err) != CRK_OK) return;
    describe_object(root, frame, out);
    describe_list(json_get(root, "topicConfigList"), out);
    describe_list(json_get(root, "groupConfigList"), out);
    json_free(root);
}

/* The keys alone. A line that continues a value is part of that value. */
static void describe_settings(struct slice body, struct buf *out) {
    struct buf keys = {0};
    for (struct slice line; keys.size < AUDIT_VALUE_MAX && slice_split(&body, '\n', &line);) {
        line = slice_trim(line);
        size_t size = 0;
        while (size < line.size && strchr("=: \t\f\r", line.data[size]) == NULL) size++;
        if (size > 0 && size < line.size && line.data[0] != '#') {
            if (keys.size > 0) buf_add_u8(&keys, ',');
            buf_add(&keys, slice_of(line.data, MIN(size, (size_t)AUDIT_VALUE_MAX)));
        }
        while (line.size > 0 && line.data[line.size - 1] == '\\' && slice_split(&body, '\n', &line))
            line = slice_trim(line);
    }
    audit_add(out, "settings", buf_slice(&keys));
    buf_free(&keys);
}

void subject_describe(const struct frame *frame, struct buf *out) {
    for (size_t i = 0; i < ARRAY_SIZE(name_keys); i++) {
        struct slice value = frame_field(frame, name_keys[i]);
        if (value.size > 0) audit_add(out, name_keys[i], value);
    }
    if (frame->code == REQ_UPDATE_BROKER_CONFIG || frame->code == REQ_UPDATE_NAMESRV_CONFIG)
        describe_settings(frame->body, out);
    else
        describe_json(frame, out);
}
