/* send.c: sendMessage. */
#include <stdlib.h>

#include "../output.h"
#include "client/trace/trace.h"
#include "show.h"

enum { TRACE_FLUSH_MS = 5000 };

static struct tracer *open_tracer(const struct invocation *in) {
    const char *name_servers = flag_given(in, 'n') ? flag_text(in, 'n') : getenv("NAMESRV_ADDR");
    if (!flag_number(in, 'm') || name_servers == NULL) return NULL;
    crk_options *options = crk_options_new();
    crk_options_set_bool(options, "enableTrace", true);
    struct tracer *tracer = tracer_open(name_servers, options, "mqadmin");
    crk_options_free(options);
    return tracer;
}

static void on_sent(void *tracer, const struct trace_send *send, const struct frame *reply) {
    trace_sent(tracer, send, reply);
}

static int send_message(const struct invocation *in, crk_error *err) {
    struct message message = {.topic = flag_slice(in, 't'),
                              .body = flag_slice(in, 'p'),
                              .tags = flag_slice(in, 'c'),
                              .keys = flag_slice(in, 'k')};
    struct queue_choice choice = {flag_slice(in, 'b'),
                                  flag_given(in, 'i') ? (int32_t)flag_number(in, 'i') : ANY_QUEUE};
    struct sent_message sent;
    struct tracer *tracer = open_tracer(in);
    struct send_observer observer = {on_sent, tracer};
    int status = admin_message_send_traced(in->remoting, &message, choice, &observer, &sent, err);
    tracer_close(tracer, TRACE_FLUSH_MS);
    if (status != CRK_OK) return status;
    print("%-32s  %-4s  %-20s    %s\n", "#Broker Name", "#QID", "#Send Result", "#MsgId");
    print("%-32s  %-4d  %-20s    %s\n", sent.broker, sent.queue_id, send_status_name(sent.status),
          sent.unique_key);
    sent_message_write_json(json_out(), "sent", &sent);
    free(sent.broker);
    return check_send_status(&sent, err);
}

static const struct flag send_message_flags[] = {
    {'t', "topic", FLAG_TEXT, "The topic.", .required = true},
    {'p', "body", FLAG_EXACT, "The body.", .required = true},
    {'k', "key", FLAG_TEXT, .help = "Keys, separated by spaces."},
    {'c', "tags", FLAG_TEXT, .help = "The tag."},
    {'b', "broker", FLAG_TEXT, .help = "The name of the broker to send to."},
    {'i', "qid", FLAG_INT, "The queue to send to.", .needs = 'b', .max = INT32_MAX},
    {'m', "msgTraceEnable", FLAG_BOOL, "Records the send in the trace topic.", .initial = "false"},
};

const struct command send_message_command = {
    "sendMessage", "Sends one message.", send_message, COMMAND_FLAGS(send_message_flags),
    .example = "-t Orders -p 'order 17 is paid' -k order-17 -c paid"};
