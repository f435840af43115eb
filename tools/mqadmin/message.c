/* message.c: the commands that send and show messages. */
#include <stdlib.h>

#include "admin/messages.h"
#include "command.h"
#include "common/net/address.h"
#include "common/protocol/body.h"
#include "common/protocol/properties.h"
#include "output.h"

static struct queue_choice chosen_queues(const struct invocation *in) {
    return (struct queue_choice){flag_slice(in, 'b'),
                                 flag_given(in, 'i') ? (int32_t)flag_number(in, 'i') : ANY_QUEUE};
}

static int send_message(const struct invocation *in, crk_error *err) {
    if (flag_number(in, 'm')) return crk_fail(err, CRK_ENOTSUP, "-m: tracing is not supported");
    struct message message = {.topic = flag_slice(in, 't'),
                              .body = flag_slice(in, 'p'),
                              .tags = flag_slice(in, 'c'),
                              .keys = flag_slice(in, 'k')};
    struct sent_message sent;
    int status = admin_message_send(in->remoting, &message, chosen_queues(in), &sent, err);
    if (status != CRK_OK) return status;
    print("%-32s  %-4s  %-20s    %s\n", "#Broker Name", "#QID", "#Send Result", "#MsgId");
    print("%-32s  %-4d  %-20s    %s\n", sent.broker, sent.queue_id, send_status_name(sent.status),
          sent.unique_key);
    free(sent.broker);
    if (sent.status == RESULT_OK) return CRK_OK;
    return crk_fail(err, sent.status, "the broker has the message, but answered %s",
                    send_status_name(sent.status));
}

static const struct flag send_message_flags[] = {
    {'t', "topic", FLAG_TEXT, "The topic.", .required = true},
    {'p', "body", FLAG_EXACT, "The body.", .required = true},
    {'k', "key", FLAG_TEXT, .help = "Keys, separated by spaces."},
    {'c', "tags", FLAG_TEXT, .help = "The tag."},
    {'b', "broker", FLAG_TEXT, .help = "The name of the broker to send to."},
    {'i', "qid", FLAG_INT, "The queue to send to.", .needs = 'b', .max = INT32_MAX},
    {'m', "msgTraceEnable", FLAG_BOOL, "Tracing; only false is supported.", .initial = "false"},
};

const struct command send_message_command = {"sendMessage", "Sends one message.", send_message,
                                             COMMAND_FLAGS(send_message_flags)};

struct listing {
    struct buf scratch;
    struct failures failures;
};

static void print_properties(struct slice properties) {
    struct slice key, value;
    for (bool first = true; properties_next(&properties, &key, &value); first = false)
        print("%s%.*s=%.*s", first ? "" : ", ", SLICE_ARG(key), SLICE_ARG(value));
}

/* In the form of Java's MessageExt, without its list of the body's bytes as numbers. */
static void print_header(const char *broker, const struct record *r, struct slice offset_id) {
    char born[ADDRESS_TEXT_SIZE], stored[ADDRESS_TEXT_SIZE];
    print("MessageExt [brokerName=%s, queueId=%d, storeSize=%zu, queueOffset=%jd, sysFlag=%d, "
          "bornTimestamp=%jd, bornHost=/%s, storeTimestamp=%jd, storeHost=/%s, msgId=%.*s, "
          "commitLogOffset=%jd, bodyCRC=%u, reconsumeTimes=%d, preparedTransactionOffset=%jd, "
          "toString()=Message{topic='%.*s', flag=%d, properties={",
          broker, r->queue_id, r->bytes.size, (intmax_t)r->queue_offset, r->sys_flag,
          (intmax_t)r->born_ms, host_format(&r->born_host, born), (intmax_t)r->store_ms,
          host_format(&r->store_host, stored), SLICE_ARG(offset_id), (intmax_t)r->log_offset,
          r->body_crc, r->reconsume_times, (intmax_t)r->prepared_offset, SLICE_ARG(r->topic),
          r->flag);
    print_properties(r->properties);
    print("}}]");
}

static bool print_message(void *context, const struct route_queue *queue, const struct record *record) {
    struct listing *listing = context;
    char id[MESSAGE_ID_SIZE_MAX];
    struct slice offset_id =
        slice_of(id, message_id_format(id, &record->store_host, record->log_offset));
    struct slice unique_key = properties_get(record->properties, PROPERTY_UNIQUE_KEY);
    struct slice body = SLICE_NONE;
    crk_error err;
    int status = body_unpack(record, BODY_SIZE_MAX_DEFAULT, &listing->scratch, &body, &err);
    print("MSGID: %.*s ", SLICE_ARG(unique_key.size > 0 ? unique_key : offset_id));
    print_header(queue->broker->name, record, offset_id);
    print(" BODY: ");
    if (status == CRK_OK) print_bytes(body);
    print("\n");
    failures_note(&listing->failures, status, "cannot show that body", &err);
    return true;
}

static int consume_messages(const struct invocation *in, crk_error *err) {
    struct listing listing = {0};
    struct browse browse = {.topic = flag_slice(in, 't'),
                            .group = flag_slice(in, 'g'),
                            .choice = chosen_queues(in),
                            .offset = flag_number(in, 'o'),
                            .begin_ms = flag_number(in, 's'),
                            .end_ms = flag_number(in, 'e'),
                            .count_max = flag_number(in, 'c'),
                            .visit = print_message,
                            .context = &listing};
    if (browse.end_ms > 0 && browse.begin_ms > browse.end_ms)
        return crk_fail(err, CRK_EINVAL, "-s is later than -e");
    int status = admin_messages_browse(in->remoting, &browse, err);
    buf_free(&listing.scratch);
    if (status != CRK_OK) return status;
    if (listing.failures.attempts == 0) print_problem("no messages");
    if ((int64_t)listing.failures.attempts == browse.count_max && !flag_given(in, 'c'))
        print_problem("stopped after %jd messages; -c sets the limit", (intmax_t)browse.count_max);
    return failures_verdict(&listing.failures, "messages", err);
}

static const struct flag consume_message_flags[] = {
    {'t', "topic", FLAG_TEXT, "The topic.", .required = true},
    {'b', "brokerName", FLAG_TEXT, .help = "Only this broker."},
    {'i', "queueId", FLAG_INT, "Only this queue.", .needs = 'b', .max = INT32_MAX},
    {'o', "offset", FLAG_INT, "The offset to start at.", .needs = 'i', .max = INT64_MAX},
    {'s', "beginTimestamp", FLAG_TIME, .help = "Only messages stored at this time or later."},
    {'e', "endTimestamp", FLAG_TIME, .help = "Only messages stored at this time or earlier."},
    {'c', "MessageNumber", FLAG_INT, "The most to print.", "128", .min = 1, .max = INT64_MAX},
    {'g', "consumerGroup", FLAG_TEXT, "The group to read as.", .initial = "TOOLS_CONSUMER"},
};

const struct command consume_message_command = {
    "consumeMessage", "Prints a topic's messages, without moving any group's offsets.",
    consume_messages, COMMAND_FLAGS(consume_message_flags)};
