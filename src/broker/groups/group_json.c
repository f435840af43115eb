#include "broker/groups/group_json.h"

#include "broker/catalog/attributes.h"
#include "broker/catalog/config_json.h"

#define GROUP_FLAGS(X) /* field, key, default */                                                   \
    X(consume_enable, "consumeEnable", true)                                                       \
    X(consume_from_min_enable, "consumeFromMinEnable", true)                                       \
    X(consume_broadcast_enable, "consumeBroadcastEnable", true)                                    \
    X(consume_message_orderly, "consumeMessageOrderly", false)                                     \
    X(notify_consumer_ids_changed_enable, "notifyConsumerIdsChangedEnable", true)

#define GROUP_NUMBERS(X) /* type, field, key, min, max, default */                                 \
    X(int32_t, retry_queue_nums, "retryQueueNums", 0, STORE_QUEUES_PER_TOPIC_MAX, 1)               \
    X(int32_t, retry_max_times, "retryMaxTimes", INT32_MIN, INT32_MAX, 16)                         \
    X(int64_t, broker_id, "brokerId", INT64_MIN, INT64_MAX, 0)                                     \
    X(int64_t, which_broker_when_consume_slowly, "whichBrokerWhenConsumeSlowly", INT64_MIN,        \
      INT64_MAX, 1)                                                                                \
    X(int32_t, sys_flag, "groupSysFlag", INT32_MIN, INT32_MAX, 0)                                  \
    X(int32_t, consume_timeout_minutes, "consumeTimeoutMinute", INT32_MIN, INT32_MAX, 15)

#define PRIORITY_FACTOR "priority.factor"
enum { PRIORITY_FACTOR_MAX = 100 };

static const struct attribute_rule attribute_rules[] = {
    {.name = PRIORITY_FACTOR, .min = 0, .max = PRIORITY_FACTOR_MAX},
    {0},
};

int group_json_read(const struct json *json, struct group_config *config, crk_error *err) {
    memset(config, 0, sizeof *config); /* The catalog compares the padding too. */
    struct members m = {json, err, CRK_OK};
#define READ_FLAG(field, key, initial) config->field = members_bool(&m, key, initial);
#define READ_NUMBER(type, field, ...) config->field = (type)members_int(&m, __VA_ARGS__);
    GROUP_FLAGS(READ_FLAG)
    GROUP_NUMBERS(READ_NUMBER)
    config->priority_factor = (int32_t)json_int(
        json_get(json_get(json, "attributes"), PRIORITY_FACTOR), PRIORITY_FACTOR_MAX);
    return m.status;
}

/* These are stored as they come, but Apache could not load an export in which one had another type.
 */
static int check_type(const struct json *json, const char *key, enum json_type type,
                      crk_error *err) {
    const struct json *member = json_get(json, key);
    if (member == NULL || member->type == type) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "%s is not %s", key,
                    type == JSON_OBJECT ? "an object" : "a list");
}

static int write_config(struct buf *out, struct slice name, const struct json *json,
                        const struct json *stored, const struct json *edits, crk_error *err) {
    struct group_config config;
    struct attributes attributes = {.rules = attribute_rules,
                                    .stored = json_get(stored, "attributes")};
    int status = group_json_read(json, &config, err);
    if (status == CRK_OK) status = check_type(json, "groupRetryPolicy", JSON_OBJECT, err);
    if (status == CRK_OK) status = check_type(json, "subscriptionDataSet", JSON_ARRAY, err);
    if (status == CRK_OK) status = attributes_edit_map(&attributes, edits, err);
    if (status != CRK_OK) return status;

    struct json_writer w = {.out = out};
    json_begin_object(&w, NULL);
    json_add(&w, "groupName", name);
#define WRITE_FLAG(field, key, initial) json_add_bool(&w, key, config.field);
#define WRITE_NUMBER(type, field, key, ...) json_add_int(&w, key, config.field);
    GROUP_FLAGS(WRITE_FLAG)
    GROUP_NUMBERS(WRITE_NUMBER)
    if (json_get(json, "groupRetryPolicy") == NULL)
        json_add_raw(&w, "groupRetryPolicy", SLICE("{\"type\":\"CUSTOMIZED\"}"));
    attributes_write(&attributes, &w);
    return config_json_end(&w, json, err);
}

int group_json_write(struct buf *out, struct slice name, const struct json *json,
                     const struct json *stored, crk_error *err) {
    return write_config(out, name, json, stored, json_get(json, "attributes"), err);
}

int group_json_copy(struct buf *out, struct slice name, const struct json *json, crk_error *err) {
    return write_config(out, name, json, json, NULL, err);
}
