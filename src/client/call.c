#include "client/call.h"

#define RESULT_NAME(name)                                                                          \
    { RESULT_##name, #name }

static const struct {
    int32_t result;
    const char *name;
} result_names[] = {
    RESULT_NAME(SYSTEM_ERROR),
    RESULT_NAME(SYSTEM_BUSY),
    {RESULT_NOT_SUPPORTED, "REQUEST_CODE_NOT_SUPPORTED"},
    RESULT_NAME(FLUSH_DISK_TIMEOUT),
    RESULT_NAME(SLAVE_NOT_AVAILABLE),
    RESULT_NAME(FLUSH_SLAVE_TIMEOUT),
    RESULT_NAME(MESSAGE_ILLEGAL),
    RESULT_NAME(SERVICE_NOT_AVAILABLE),
    RESULT_NAME(NO_PERMISSION),
    RESULT_NAME(TOPIC_NOT_EXIST),
    RESULT_NAME(PULL_NOT_FOUND),
    RESULT_NAME(PULL_RETRY_IMMEDIATELY),
    RESULT_NAME(PULL_OFFSET_MOVED),
    RESULT_NAME(QUERY_NOT_FOUND),
    RESULT_NAME(SUBSCRIPTION_PARSE_FAILED),
    RESULT_NAME(SUBSCRIPTION_NOT_EXIST),
    RESULT_NAME(SUBSCRIPTION_NOT_LATEST),
    {RESULT_GROUP_NOT_EXIST, "SUBSCRIPTION_GROUP_NOT_EXIST"},
    RESULT_NAME(INVALID_PARAMETER),
    RESULT_NAME(CONSUMER_NOT_ONLINE),
    RESULT_NAME(CONSUME_MSG_TIMEOUT),
    RESULT_NAME(NO_MESSAGE),
    RESULT_NAME(POLLING_FULL),
    RESULT_NAME(POLLING_TIMEOUT),
    RESULT_NAME(FLOW_CONTROL),
    RESULT_NAME(ILLEGAL_OPERATION),
    RESULT_NAME(GO_AWAY),
    RESULT_NAME(CONTROLLER_BROKER_METADATA_NOT_EXIST),
    RESULT_NAME(CONTROLLER_MASTER_STILL_EXIST),
    RESULT_NAME(CONTROLLER_ELECT_MASTER_FAILED),
    RESULT_NAME(CONTROLLER_BROKER_ID_INVALID),
};

void call_write_fields(const struct call *call, struct frame_writer *w) {
    for (size_t i = 0; i < call->field_count; i++) {
        const struct call_field *field = &call->fields[i];
        if (field->is_number)
            frame_add_int(w, field->key, field->number);
        else if (field->text.data != NULL)
            frame_add(w, field->key, field->text);
    }
}

void call_start(const struct call *call, struct peer *peer, reply_callback *done, void *context) {
    uint64_t timeout_ms = call->timeout_ms != 0 ? call->timeout_ms : CALL_TIMEOUT_DEFAULT_MS;
    struct frame_writer w;
    peer_call_as(peer, &w, call->code, call->binary, timeout_ms, done, context);
    call_write_fields(call, &w);
    frame_body(&w);
    buf_add(w.out, call->body);
    frame_end(&w, 0);
}

const char *call_result_name(int32_t result) {
    for (size_t i = 0; i < ARRAY_SIZE(result_names); i++)
        if (result_names[i].result == result) return result_names[i].name;
    return NULL;
}

/* ACL 1.0 denies with the result that otherwise means "try again". */
static int32_t result_of(const struct frame *reply) {
    struct slice mark = SLICE("AclException");
    bool denied = reply->code == RESULT_SYSTEM_ERROR && reply->remark.size > 0 &&
                  memmem(reply->remark.data, reply->remark.size, mark.data, mark.size) != NULL;
    return denied ? RESULT_NO_PERMISSION : reply->code;
}

int call_refused(const struct frame *reply, crk_error *err) {
    /* A peer's number must not pass for success, or for one of our own codes. */
    if (reply->code <= 0) return crk_fail(err, CRK_EPROTO, "unexpected result %d", reply->code);
    int32_t result = result_of(reply);
    const char *name = call_result_name(result);
    struct slice remark = reply->remark.size > 0 ? reply->remark : SLICE("no reason was given");
    if (name == NULL) return crk_fail(err, result, "result %d: %.*s", result, SLICE_ARG(remark));
    return crk_fail(err, result, "%s: %.*s", name, SLICE_ARG(remark));
}

int call_check(const struct frame *reply, crk_error *err) {
    return reply->code == RESULT_OK ? CRK_OK : call_refused(reply, err);
}

int call_malformed(crk_error *err) {
    err->code = CRK_EPROTO;
    return error_wrap(err, "malformed reply");
}
