/* A consumer's report on itself, in the sections and columns of Apache's mqadmin. */
#include "java_text.h"
#include "members.h"

static void pad(struct buf *out, struct slice text, int width) {
    buf_printf(out, "%-*.*s", width, SLICE_ARG(text));
}

static void add_map(struct buf *out, const struct json *map) {
    JSON_FOR_EACH (entry, map) {
        pad(out, json_text(entry->key), 40);
        buf_add_text(out, ": ");
        java_add_value(out, entry);
        buf_add_u8(out, '\n');
    }
}

static void add_subscriptions(struct buf *out, const struct topic_subscriptions *subscriptions) {
    buf_add_text(out, "\n\n#Consumer Subscription#\n");
    for (size_t i = 0; i < subscriptions->count; i++)
        buf_printf(out, "%03zu Topic: %-40s ClassFilter: %-8s SubExpression: %s\n", i + 1,
                   subscriptions->items[i].topic, "false", subscriptions->items[i].expression);
}

static int64_t number_at(const struct json *detail, const char *key) {
    return json_int(json_get(detail, key), 0);
}

static const char *truth_at(const struct json *detail, const char *key) {
    return json_bool(json_get(detail, key), false) ? "true" : "false";
}

static void add_offset(struct buf *out, const struct json *detail) {
    buf_add_decimal(out, number_at(detail, "commitOffset"));
}

static void add_detail(struct buf *out, const struct json *detail) {
    static const struct {
        const char *key;
        enum { NUMBER, TRUTH, TIME } type;
    } fields[] = {{"commitOffset", NUMBER},
                  {"cachedMsgMinOffset", NUMBER},
                  {"cachedMsgMaxOffset", NUMBER},
                  {"cachedMsgCount", NUMBER},
                  {"cachedMsgSizeInMiB", NUMBER},
                  {"transactionMsgMinOffset", NUMBER},
                  {"transactionMsgMaxOffset", NUMBER},
                  {"transactionMsgCount", NUMBER},
                  {"locked", TRUTH},
                  {"tryUnlockTimes", NUMBER},
                  {"lastLockTimestamp", TIME},
                  {"droped", TRUTH},
                  {"lastPullTimestamp", TIME},
                  {"lastConsumeTimestamp", TIME}};
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
        const char *key = fields[i].key;
        buf_printf(out, "%s%s=", i == 0 ? "ProcessQueueInfo [" : ", ", key);
        if (fields[i].type == NUMBER) buf_add_decimal(out, number_at(detail, key));
        if (fields[i].type == TRUTH) buf_add_text(out, truth_at(detail, key));
        if (fields[i].type == TIME)
            buf_add_text(out, java_time_digits(number_at(detail, key)).text);
    }
    buf_add_u8(out, ']');
}

static void add_pop_detail(struct buf *out, const struct json *detail) {
    buf_printf(out, "PopProcessQueueInfo [waitAckCount:%jd, droped:%s, lastPopTimestamp:%jd]",
               (intmax_t)number_at(detail, "waitAckCount"), truth_at(detail, "droped"),
               (intmax_t)number_at(detail, "lastPopTimestamp"));
}

static const struct queue_section {
    const char *title, *column;
    bool popped;
    void (*add)(struct buf *out, const struct json *detail);
} queue_sections[] = {{"Offset", "#Consumer Offset", false, add_offset},
                      {"MQ Detail", "#ProcessQueueInfo", false, add_detail},
                      {"Pop Detail", "#ProcessQueueInfo", true, add_pop_detail}};

static void add_queues(struct buf *out, const struct running_info *info,
                       const struct queue_section *section) {
    buf_printf(out, "\n\n#Consumer %s#\n%-64s  %-32s  %-4s  %s\n", section->title, "#Topic",
               "#Broker Name", "#QID", section->column);
    for (size_t i = 0; i < info->queue_count; i++) {
        const struct held_queue *held = &info->queues[i];
        if (held->popped != section->popped) continue;
        buf_printf(out, "%-64.*s  %-32.*s  %-4d  ", SLICE_ARG(held->queue.topic),
                   SLICE_ARG(held->queue.broker_name), held->queue.queue_id);
        section->add(out, held->detail);
        buf_add_u8(out, '\n');
    }
}

static double real_at(const struct json *rates, const char *key) {
    return json_real(json_get(rates, key), 0);
}

static void add_rates(struct buf *out, const struct json *table) {
    buf_printf(out, "\n\n#Consumer RT&TPS#\n%-64s  %14s %14s %14s %14s %18s %25s\n", "#Topic",
               "#Pull RT", "#Pull TPS", "#Consume RT", "#ConsumeOK TPS", "#ConsumeFailed TPS",
               "#ConsumeFailedMsgsInHour");
    JSON_FOR_EACH (rates, table) {
        pad(out, json_text(rates->key), 64);
        buf_printf(out, "  %14.2f %14.2f %14.2f %14.2f %18.2f %25jd\n", real_at(rates, "pullRT"),
                   real_at(rates, "pullTPS"), real_at(rates, "consumeRT"),
                   real_at(rates, "consumeOKTPS"), real_at(rates, "consumeFailedTPS"),
                   (intmax_t)number_at(rates, "consumeFailedMsgs"));
    }
}

void running_info_format(const struct running_info *info, struct buf *out) {
    const struct json *root = info->document.root;
    buf_add_text(out, "#Consumer Properties#\n");
    add_map(out, json_get(root, "properties"));
    add_subscriptions(out, &info->subscriptions);
    for (size_t i = 0; i < ARRAY_SIZE(queue_sections); i++)
        add_queues(out, info, &queue_sections[i]);
    add_rates(out, json_get(root, "statusTable"));
    buf_add_text(out, "\n\n#User Consume Info#\n");
    add_map(out, json_get(root, "userConsumerInfo"));
    struct slice stacks = json_text(json_get(root, "jstack"));
    if (stacks.size > 0) buf_printf(out, "\n\n#Consumer jstack#\n%.*s\n", SLICE_ARG(stacks));
}
