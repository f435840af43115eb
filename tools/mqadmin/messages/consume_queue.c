/* consume_queue.c: queryCq. */
#include "../output.h"
#include "admin/document.h"
#include "admin/plain_json.h"
#include "show.h"

#define RULE "======================================\n"

static void print_entry(int64_t index, const struct json *entry) {
    struct slice extension = text_or_null(json_text(json_get(entry, "extendDataJson")));
    struct slice bits = text_or_null(json_text(json_get(entry, "bitMap")));
    struct slice remark = text_or_null(json_text(json_get(entry, "msg")));
    print("idx: %jd\nConsumeQueueData{physicOffset=%jd, physicSize=%jd, tagsCode=%jd, "
          "extendDataJson='%.*s', bitMap='%.*s', eval=%s, msg='%.*s'}\n" RULE,
          (intmax_t)index, (intmax_t)json_int(json_get(entry, "physicOffset"), 0),
          (intmax_t)json_int(json_get(entry, "physicSize"), 0),
          (intmax_t)json_int(json_get(entry, "tagsCode"), 0), SLICE_ARG(extension), SLICE_ARG(bits),
          json_bool(json_get(entry, "eval"), false) ? "true" : "false", SLICE_ARG(remark));
}

static void show_entries(const struct json *root, int64_t index) {
    const struct json *subscription = json_get(root, "subscriptionData");
    const struct json *filter = json_get(root, "filterData");
    if (subscription != NULL)
        print("Subscription data: \n%.*s\n" RULE, SLICE_ARG(subscription->text));
    if (filter != NULL) print("Filter data: \n%.*s\n" RULE, SLICE_ARG(filter->text));
    print("Queue data: \nmax: %jd, min: %jd\n" RULE,
          (intmax_t)json_int(json_get(root, "maxQueueIndex"), 0),
          (intmax_t)json_int(json_get(root, "minQueueIndex"), 0));
    JSON_FOR_EACH (entry, json_get(root, "queueData")) print_entry(index++, entry);
    json_add_value(json_out(), "queue", root);
}

static int query_at(const struct invocation *in, const char *address, crk_error *err) {
    struct call_field fields[] = {
        CALL_TEXT("topic", flag_slice(in, 't')), CALL_INT("queueId", flag_number(in, 'q')),
        CALL_INT("index", flag_number(in, 'i')), CALL_INT("count", flag_number(in, 'c')),
        CALL_TEXT("consumerGroup", flag_slice(in, 'g'))};
    struct call call = {.code = REQ_QUERY_CONSUME_QUEUE, CALL_FIELDS(fields)};
    struct frame *reply;
    struct document d = {0};
    int status = remoting_ask(in->remoting, address, &call, &reply, err);
    if (status != CRK_OK) return status;
    d.reply = reply;
    /* Brokers report an index outside the queue as a success with only a remark. */
    status = reply->body.size > 0 ? json_parse(reply->body, &d.root, err)
                                  : crk_fail(err, CRK_ENOTFOUND, "%.*s", SLICE_ARG(reply->remark));
    if (status == CRK_OK) show_entries(d.root, flag_number(in, 'i'));
    document_free(&d);
    return status;
}

static int query_queue(const struct invocation *in, crk_error *err) {
    if (flag_given(in, 'b')) return query_at(in, flag_text(in, 'b'), err);
    struct route route;
    int status = route_fetch(in->remoting, flag_slice(in, 't'), &route, err);
    if (status != CRK_OK) return status;
    status = route.broker_count > 0 && route.brokers[0].member_count > 0
                 ? query_at(in, route.brokers[0].members[0].address, err)
                 : crk_fail(err, CRK_ENOTFOUND, "no broker has topic %s", flag_text(in, 't'));
    route_free(&route);
    return status;
}

static const struct flag query_queue_flags[] = {
    {'t', "topic", FLAG_TEXT, "The topic.", .required = true},
    {'q', "queue", FLAG_INT, "The queue.", .required = true, .max = INT32_MAX},
    {'i', "index", FLAG_INT, "The offset to start at.", .required = true, .max = INT64_MAX / 2},
    {'c', "count", FLAG_INT, "How many entries to show.", "10", .min = 1, .max = INT32_MAX},
    {'b', "broker", FLAG_TEXT, .help = "A broker's address; by default the topic's first."},
    {'g', "consumer", FLAG_TEXT, .help = "Also shows this group's subscription."},
};

const struct command query_cq_command = {
    "queryCq", "Shows a queue's entries: where each message lies in the log.", query_queue,
    COMMAND_FLAGS(query_queue_flags), .example = "-t Orders -q 0 -i 1200 -c 5"};
