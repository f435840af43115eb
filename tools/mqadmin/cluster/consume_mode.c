/* consume_mode.c: the command that chooses between pull and POP. */
#include "../command.h"
#include "../masters.h"
#include "../output.h"
#include "common/protocol/json_writer.h"

static int set_at(struct remoting *r, const char *address, void *call, crk_error *err) {
    int status = remoting_ask(r, address, call, NULL, err);
    if (status != CRK_OK) return status;
    print("set consume mode to %s success.\n", address);
    json_add_text(json_out(), NULL, address);
    return CRK_OK;
}

static int set_consume_mode(const struct invocation *in, crk_error *err) {
    struct slice mode = flag_slice(in, 'm');
    if (!slice_is(mode, "PULL") && !slice_is(mode, "POP"))
        return crk_fail(err, CRK_EINVAL, "-m: \"%.*s\" is neither PULL nor POP", SLICE_ARG(mode));
    struct buf body = {0};
    struct json_writer w = {.out = &body};
    json_begin_object(&w, NULL);
    json_add(&w, "topic", flag_slice(in, 't'));
    json_add(&w, "consumerGroup", flag_slice(in, 'g'));
    json_add(&w, "mode", mode);
    json_add_int(&w, "popShareQueueNum", flag_number(in, 'q'));
    json_end_object(&w);
    struct call call = {.code = REQ_SET_MESSAGE_REQUEST_MODE, .body = buf_slice(&body)};
    json_begin_array(json_out(), "updated");
    int status = masters_visit(in, set_at, &call, err);
    buf_free(&body);
    if (status == CRK_OK)
        print("topic[%s] group[%s] consume mode[%s] popShareQueueNum[%d]\n", flag_text(in, 't'),
              flag_text(in, 'g'), flag_text(in, 'm'), (int)flag_number(in, 'q'));
    return status;
}

static const struct flag flags[] = {
    {'t', "topicName", FLAG_TEXT, "The topic.", .required = true},
    {'g', "groupName", FLAG_TEXT, "The consumer group.", .required = true},
    {'m', "mode", FLAG_TEXT, "PULL or POP.", .required = true},
    MASTERS_FLAGS,
    {'q', "popShareQueueNum", FLAG_INT,
     "Each consumer also pops the queues of so many others; 0 or less means of all.", "0",
     .min = INT32_MIN, .max = INT32_MAX},
};

const struct command set_consume_mode_command = {
    "setConsumeMode", "Chooses whether a group pulls or pops a topic.", set_consume_mode,
    COMMAND_FLAGS(flags), .example = "-c DefaultCluster -t orders -g billing -m POP"};
