/* pending.c: the listings of messages that brokers hold back. */
#include "admin/pending.h"

#include "../output.h"
#include "admin/clusters.h"
#include "admin/message_json.h"
#include "admin/plain_json.h"
#include "show.h"

enum { LISTED_MAX = 1000000 };

struct rows {
    struct pending_listing listing;
    const char *broker;
};

static struct slice text_of(const struct json *item, const char *key) {
    struct slice text = json_text(json_get(item, key));
    return text.size > 0 ? text : SLICE("-");
}

static void write_item(const char *broker, const struct json *item) {
    struct json_writer *w = json_out();
    json_begin_object(w, NULL);
    json_add_text(w, "brokerName", broker);
    json_add(w, "tags", json_text(json_get(item, "tags")));
    message_keys_write_json(w, json_text(json_get(item, "keys")));
    JSON_FOR_EACH (member, item) {
        struct slice key = json_text(member->key);
        if (slice_is(key, "tags") || slice_is(key, "keys")) continue;
        json_key(w, key);
        json_add_value(w, NULL, member);
    }
    json_end_object(w);
}

static void show_item(void *context, const struct json *item) {
    const struct rows *rows = context;
    bool timer = rows->listing.kind == PENDING_TIMERS;
    struct slice topic = text_of(item, "topic"), id = text_of(item, "msgId");
    struct slice keys = text_of(item, "keys"), group = text_of(item, "producerGroup");
    struct slice number = text_of(item, timer ? "delayLevel" : "checkTimes");
    int64_t time_ms = json_int(json_get(item, timer ? "deliverTimestamp" : "storeTimestamp"), 0);
    print("%-16s  %-24.*s  %-32.*s  %-23s  %-7.*s  ", rows->broker, SLICE_ARG(topic), SLICE_ARG(id),
          time_text(time_ms).text, SLICE_ARG(number));
    if (!timer) print("%-24.*s  ", SLICE_ARG(group));
    print("%.*s\n", SLICE_ARG(keys));
    write_item(rows->broker, item);
}

static int list_on(const struct invocation *in, const struct route_broker *broker,
                   struct rows *rows, crk_error *err) {
    const char *master = route_broker_master(broker);
    if (master == NULL) return crk_fail(err, CRK_ENOTFOUND, "it has no master");
    rows->broker = broker->name;
    return admin_pending_list(in->remoting, master, &rows->listing, err);
}

static int list_pending(const struct invocation *in, enum pending_kind kind, crk_error *err) {
    struct route brokers;
    int status = clusters_fetch_brokers(in->remoting, flag_text(in, 'c'), &brokers, err);
    if (status != CRK_OK) return status;
    struct rows rows = {
        .listing = {kind, flag_slice(in, 't'), show_item, &rows, .left = flag_number(in, 'm')}};
    struct failures failures = {0};
    bool timers = kind == PENDING_TIMERS;
    print("%-16s  %-24s  %-32s  %-23s  %-7s  %s#Keys\n", "#Broker Name", "#Topic", "#Message ID",
          timers ? "#Deliver Time" : "#Store Time", timers ? "#Level" : "#Checks",
          timers ? "" : "#Producer Group           ");
    json_begin_array(json_out(), "messages");
    for (size_t i = 0; i < brokers.broker_count && !rows.listing.truncated; i++) {
        const struct route_broker *broker = &brokers.brokers[i];
        if (flag_given(in, 'b') && strcmp(flag_text(in, 'b'), broker->name) != 0) continue;
        failures_note(&failures, list_on(in, broker, &rows, err), broker->name, err);
    }
    json_end_array(json_out());
    json_add_bool(json_out(), "truncated", rows.listing.truncated);
    route_free(&brokers);
    if (rows.listing.truncated) print_problem("there are more; -m sets the limit");
    if (failures.attempts == 0) return crk_fail(err, CRK_ENOTFOUND, "no such broker is registered");
    return failures_verdict(&failures, "brokers", err);
}

static int list_timers(const struct invocation *in, crk_error *err) {
    return list_pending(in, PENDING_TIMERS, err);
}

static int list_transactions(const struct invocation *in, crk_error *err) {
    return list_pending(in, PENDING_TRANSACTIONS, err);
}

static const struct flag pending_flags[] = {
    {'t', "topic", FLAG_TEXT, .help = "Only messages for this topic."},
    {'c', "clusterName", FLAG_TEXT, .help = "Only this cluster."},
    {'b', "brokerName", FLAG_TEXT, .help = "Only this broker."},
    {'m', "maxNum", FLAG_INT, "The most to list.", "100", .min = 1, .max = LISTED_MAX},
};

const struct command list_timers_command = {
    "listTimers",
    "Lists timed and delayed messages that are not yet due.",
    list_timers,
    COMMAND_FLAGS(pending_flags),
    .example = "-t Orders\n-t %RETRY%billing",
    .details = "Retries that wait are among them, under their group's retry topic."};

const struct command list_transactions_command = {
    "listTransactions", "Lists transactions that are neither committed nor rolled back.",
    list_transactions, COMMAND_FLAGS(pending_flags), .example = "-t Orders"};
