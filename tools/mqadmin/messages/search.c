/* search.c: the commands that list what the key index finds. */
#include <stdio.h>

#include "../output.h"
#include "admin/message_json.h"
#include "admin/message_trace.h"
#include "show.h"

enum { HOUR_MS = 3600 * 1000 };

/* The last column is what Apache's RocksDB index would page from. */
static void print_match(const struct message_search *search, const char *type,
                        const struct record *r) {
    char room[MESSAGE_ID_SIZE_MAX];
    struct slice id = message_user_id(r, room);
    print("%-50.*s %4d %40jd %jd@%.*s@%s@%.*s@%.*s@%jd\n", SLICE_ARG(id), r->queue_id,
          (intmax_t)r->queue_offset, (intmax_t)(r->store_ms / HOUR_MS * HOUR_MS),
          SLICE_ARG(search->topic), type, SLICE_ARG(search->key), SLICE_ARG(id),
          (intmax_t)r->log_offset);
}

static int query_by_key(const struct invocation *in, crk_error *err) {
    const char *type = flag_text(in, 'p');
    if (strcmp(type, "K") != 0 && strcmp(type, "T") != 0)
        return crk_fail(err, CRK_EINVAL, "-p is K for a key or T for a tag, not \"%s\"", type);
    if (flag_given(in, 'l'))
        return crk_fail(err, CRK_ENOTSUP, "-l is not supported: page back with an earlier -e");
    struct message_search search = {.topic = flag_slice(in, 't'),
                                    .key = flag_slice(in, 'k'),
                                    .index = type[0] == 'T' ? SEARCH_BY_TAG : SEARCH_BY_KEY,
                                    .begin_ms = flag_number(in, 'b'),
                                    .end_ms = flag_number(in, 'e'),
                                    .count_max =
                                        (int32_t)MIN(flag_number(in, 'm'), FOUND_COUNT_MAX),
                                    .cluster = flag_text(in, 'c')};
    struct found_messages found = {0};
    int status = admin_search_by_key(in->remoting, &search, &found, err);
    if (status == CRK_OK && found.count == 0)
        status = crk_fail(err, CRK_ENOTFOUND, "no message of topic %s has \"%s\" as its %s",
                          flag_text(in, 't'), flag_text(in, 'k'), type[0] == 'T' ? "tag" : "key");
    if (status == CRK_OK) {
        print("%-50s %4s %40s %s\n", "#Message ID", "#QID", "#Offset", "#IndexKey");
        for (size_t i = 0; i < found.count; i++) print_match(&search, type, &found.items[i].record);
        if (output_is_json()) found_messages_write_json(json_out(), &found, MESSAGE_WHOLE_BODY);
        warn_of_gap(&found);
        if (found.truncated) print_problem("there may be older ones; an earlier -e finds them");
    }
    found_messages_free(&found);
    return status;
}

#define TIME_FLAGS                                                                                 \
    {'b', "beginTimestamp", FLAG_TIME, .help = "Only what was stored at this time or later."}, {   \
        'e', "endTimestamp", FLAG_TIME, .help = "Only what was stored at this time or earlier."    \
    }

static const struct flag query_by_key_flags[] = {
    {'t', "topic", FLAG_TEXT, "The topic.", .required = true},
    {'k', "msgKey", FLAG_TEXT, "One of the message's keys, or its tag.", .required = true},
    {'p', "keyType", FLAG_TEXT, "K if -k is a key, or T if it is a tag.", .initial = "K"},
    TIME_FLAGS,
    {'m', "maxNum", FLAG_INT, "The most to list; brokers have a limit too.", "64", .min = 1,
     .max = INT32_MAX},
    {'c', "cluster", FLAG_TEXT, .help = "Asks only this cluster's brokers."},
    {'l', "lastKey", FLAG_TEXT, .help = "Not supported."},
};

const struct command query_msg_by_key_command = {
    "queryMsgByKey", "Lists the newest messages with a key or a tag.", query_by_key,
    COMMAND_FLAGS(query_by_key_flags), .example = "-t Orders -k order-17\n-t Orders -k paid -p T"};

#define TRACE_ROW "%-10s %-20s %-20s %-20.19s %-10s %-10s\n"

static void print_event(const char *type, const struct trace_event *event) {
    char cost[sizeof "-9223372036854775808ms"];
    snprintf(cost, sizeof cost, "%jdms", (intmax_t)event->cost_ms);
    print(TRACE_ROW, type, event->group, event->client_host, time_text(event->time_ms).text, cost,
          event->success ? "success" : "failed");
}

static bool is_delivery_to(const struct trace_event *event, const char *group) {
    return event->type == EVENT_SUB_AFTER && strcmp(event->group, group) == 0;
}

/* Prints a group's deliveries, if `first` is the first of them. */
static void print_deliveries(const struct message_trace *trace, size_t first) {
    const char *group = trace->events[first].group;
    for (size_t i = 0; i < first; i++)
        if (is_delivery_to(&trace->events[i], group)) return;
    print(TRACE_ROW, "#Type", "#ConsumerGroup", "#ClientHost", "#ConsumerTime", "#CostTimes",
          "#Status");
    for (size_t i = first; i < trace->count; i++)
        if (is_delivery_to(&trace->events[i], group)) print_event("Sub", &trace->events[i]);
    print("\n");
}

static void print_trace(const struct message_trace *trace) {
    for (size_t i = 0; i < trace->count; i++) {
        if (trace->events[i].type != EVENT_PUB) continue;
        print(TRACE_ROW, "#Type", "#ProducerGroup", "#ClientHost", "#SendTime", "#CostTimes",
              "#Status");
        print_event("Pub", &trace->events[i]);
        print("\n");
    }
    for (size_t i = 0; i < trace->count; i++)
        if (trace->events[i].type == EVENT_SUB_AFTER) print_deliveries(trace, i);
}

static int query_trace(const struct invocation *in, crk_error *err) {
    struct message_search search = {.topic = flag_slice(in, 't'),
                                    .key = flag_slice(in, 'i'),
                                    .begin_ms = flag_number(in, 'b'),
                                    .end_ms = flag_number(in, 'e'),
                                    .count_max =
                                        (int32_t)MIN(flag_number(in, 'c'), FOUND_COUNT_MAX)};
    struct message_trace trace = {0};
    int status = admin_message_trace(in->remoting, &search, &trace, err);
    if (status == CRK_OK && trace.count == 0)
        status = crk_fail(err, CRK_ENOTFOUND,
                          "there is no trace of %s; only clients that have tracing on leave one",
                          flag_text(in, 'i'));
    print_trace(&trace);
    message_trace_write_json(json_out(), "trace", &trace);
    json_add_bool(json_out(), "truncated", trace.truncated);
    if (status == CRK_OK && trace.truncated) print_problem("the trace may be incomplete");
    message_trace_free(&trace);
    return status;
}

static const struct flag query_trace_flags[] = {
    {'i', "msgId", FLAG_TEXT, "The id that the producer was given.", .required = true},
    {'t', "traceTopic", FLAG_TEXT, "Where clients record traces.", .initial = TRACE_TOPIC_DEFAULT},
    TIME_FLAGS,
    {'c', "maxNum", FLAG_INT, "The most trace messages to read.", "64", .min = 1, .max = INT32_MAX},
};

const struct command query_msg_trace_by_id_command = {
    "queryMsgTraceById", "Shows who sent a message and who consumed it, and when.", query_trace,
    COMMAND_FLAGS(query_trace_flags), .example = "-i C0A8010A3F2818B4AAC2216A1B4E0000"};
