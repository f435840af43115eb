#include "broker/topics/topic_json.h"

#include "broker/catalog/config_json.h"

const struct attribute_rule topic_attribute_rules[] = {
    {.name = "cleanup.policy", .choices = "DELETE", .unsupported = "COMPACTION"},
    {.name = MESSAGE_TYPE_ATTRIBUTE,
     .choices = "NORMAL|FIFO|DELAY|TRANSACTION|PRIORITY|MIXED|UNSPECIFIED",
     .unsupported = "LITE"},
    {.name = "queue.type", .choices = "SimpleCQ", .unsupported = "BatchCQ"},
    {.name = "reserve.time", .min = -1, .max = INT64_MAX},
    {0},
};

static const char *const message_types[] = {
    [MESSAGE_TYPE_NORMAL] = "NORMAL",
    [MESSAGE_TYPE_FIFO] = "FIFO",
    [MESSAGE_TYPE_DELAY] = "DELAY",
    [MESSAGE_TYPE_TRANSACTION] = "TRANSACTION",
    [MESSAGE_TYPE_PRIORITY] = "PRIORITY",
    [MESSAGE_TYPE_MIXED] = "MIXED",
    [MESSAGE_TYPE_UNSPECIFIED] = "UNSPECIFIED",
};

int topic_filter_type_read(struct slice text, bool *multi_tag, crk_error *err) {
    *multi_tag = slice_is(text, "MULTI_TAG");
    if (*multi_tag || text.size == 0 || slice_is(text, "SINGLE_TAG")) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "topicFilterType \"%.*s\" is not SINGLE_TAG or MULTI_TAG",
                    SLICE_ARG(text));
}

int topic_json_read(const struct json *json, struct topic_config *config, crk_error *err) {
    struct members m = {json, err, CRK_OK};
    config->read_queues =
        (int32_t)members_int(&m, "readQueueNums", 0, TOPIC_QUEUES_MAX, TOPIC_QUEUES_DEFAULT);
    config->write_queues =
        (int32_t)members_int(&m, "writeQueueNums", 0, TOPIC_QUEUES_MAX, TOPIC_QUEUES_DEFAULT);
    config->perm = (int32_t)members_int(&m, "perm", 0, TOPIC_PERM_MAX, PERM_READ | PERM_WRITE);
    config->sys_flag = (int32_t)members_int(&m, "topicSysFlag", INT32_MIN, INT32_MAX, 0);
    config->order = members_bool(&m, "order", false);
    config->message_type =
        (enum message_type)json_enum(json_get(json_get(json, "attributes"), MESSAGE_TYPE_ATTRIBUTE),
                                     message_types, ARRAY_SIZE(message_types), MESSAGE_TYPE_NORMAL);
    if (m.status != CRK_OK) return m.status;
    return topic_filter_type_read(json_text(json_get(json, "topicFilterType")), &config->multi_tag,
                                  err);
}

void topic_json_begin(struct json_writer *w, struct slice name, const struct topic_config *config) {
    json_begin_object(w, NULL);
    json_add(w, "topicName", name);
    json_add_int(w, "readQueueNums", config->read_queues);
    json_add_int(w, "writeQueueNums", config->write_queues);
    json_add_int(w, "perm", config->perm);
    json_add_text(w, "topicFilterType", config->multi_tag ? "MULTI_TAG" : "SINGLE_TAG");
    json_add_int(w, "topicSysFlag", config->sys_flag);
    json_add_bool(w, "order", config->order);
}

void topic_json_write(struct buf *out, struct slice name, const struct topic_config *config) {
    struct json_writer w = {.out = out};
    topic_json_begin(&w, name, config);
    json_add_raw(&w, "attributes", SLICE("{}"));
    json_end_object(&w);
}
