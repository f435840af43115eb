#include "java_text.h"

#include <stdio.h>
#include <time.h>

enum { NESTING_MAX = 4 };

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than NESTING_MAX. */
static void add_nested(struct buf *out, const struct json *value, int depth) {
    if (value == NULL || value->type == JSON_NULL) {
        buf_add_text(out, "null");
        return;
    }
    bool map = value->type == JSON_OBJECT;
    if ((!map && value->type != JSON_ARRAY) || depth == NESTING_MAX) {
        buf_add(out, value->text);
        return;
    }
    buf_add_u8(out, map ? '{' : '[');
    JSON_FOR_EACH (child, value) {
        if (out->size > (size_t)64 * MIB) break; /* References can make a short reply huge. */
        if (map) buf_printf(out, "%.*s=", SLICE_ARG(child->key->text));
        add_nested(out, child, depth + 1);
        if (child->next != NULL) buf_add_text(out, ", ");
    }
    buf_add_u8(out, map ? '}' : ']');
}

void java_add_value(struct buf *out, const struct json *value) {
    add_nested(out, value, 0);
}

static void add_typed(struct buf *out, const char *prefix, const char *type,
                      const struct json *value) {
    buf_printf(out, "%s%s", prefix, value != NULL ? type : "");
    java_add_value(out, value);
}

static void add_group_field(struct buf *out, const struct json *config, const char *key) {
    const struct json *value = json_get(config, key);
    if (value == NULL || strcmp(key, "groupRetryPolicy") != 0) {
        java_add_value(out, value);
        return;
    }
    add_typed(out, "GroupRetryPolicy{type=", "", json_get(value, "type"));
    add_typed(out, ", exponentialRetryPolicy=", "ExponentialRetryPolicy",
              json_get(value, "exponentialRetryPolicy"));
    add_typed(out, ", customizedRetryPolicy=", "CustomizedRetryPolicy",
              json_get(value, "customizedRetryPolicy"));
    buf_add_u8(out, '}');
}

static const char *const group_fields[] = {"groupName",
                                           "consumeEnable",
                                           "consumeFromMinEnable",
                                           "consumeBroadcastEnable",
                                           "consumeMessageOrderly",
                                           "retryQueueNums",
                                           "retryMaxTimes",
                                           "groupRetryPolicy",
                                           "brokerId",
                                           "whichBrokerWhenConsumeSlowly",
                                           "notifyConsumerIdsChangedEnable",
                                           "groupSysFlag",
                                           "consumeTimeoutMinute",
                                           "subscriptionDataSet",
                                           "attributes"};

void java_add_group(struct buf *out, const struct json *config) {
    for (size_t i = 0; i < ARRAY_SIZE(group_fields); i++) {
        buf_printf(out, "%s%s=", i == 0 ? "SubscriptionGroupConfig{" : ", ", group_fields[i]);
        add_group_field(out, config, group_fields[i]);
    }
    buf_add_text(out, "}\n");
}

void java_add_group_lines(struct buf *out, const struct json *config) {
    for (size_t i = 0; i < ARRAY_SIZE(group_fields); i++) {
        buf_printf(out, "%-40s=  ", group_fields[i]);
        if (json_get(config, group_fields[i]) != NULL)
            add_group_field(out, config, group_fields[i]);
        buf_add_u8(out, '\n');
    }
}

struct time_text java_time_digits(int64_t time_ms) {
    struct time_text time = {"N/A"};
    struct tm parts;
    if (time_ms < 0 || localtime_r(&(time_t){time_ms / 1000}, &parts) == NULL) return time;
    size_t size = strftime(time.text, sizeof time.text, "%Y%m%d%H%M%S", &parts);
    snprintf(time.text + size, sizeof time.text - size, "%03d", (int)(time_ms % 1000));
    return time;
}
