#include "client/pop/ack.h"

#include <stdlib.h>

#include "client/core/master.h"
#include "client/core/message.h"
#include "client/core/options.h"

enum { NO_TIME = -1 };

/* With NO_TIME an ack, and otherwise a change of invisible time. */
static int ask(crk_consumer *c, struct slice topic, const struct pop_handle *handle,
               int64_t invisible_ms, struct frame **reply, crk_error *err) {
    char *text = pop_handle_format(handle);
    char *stored_topic = pop_handle_topic(handle, slice_text(c->group), topic);
    struct call_field fields[] = {CALL_TEXT("consumerGroup", slice_text(c->group)),
                                  CALL_TEXT("topic", slice_text(stored_topic)),
                                  CALL_TEXT("bname", handle->broker_name),
                                  CALL_INT("queueId", handle->queue_id),
                                  CALL_INT("offset", handle->offset),
                                  CALL_TEXT("extraInfo", slice_text(text)),
                                  CALL_INT("invisibleTime", invisible_ms)};
    struct call call = {.code = REQ_CHANGE_MESSAGE_INVISIBLETIME,
                        .timeout_ms = (uint64_t)c->options->request_timeout_ms,
                        CALL_FIELDS(fields)};
    if (invisible_ms == NO_TIME) {
        call.code = REQ_ACK_MESSAGE;
        call.field_count--;
    }
    int status = master_ask(c->session, topic, handle->broker_name, &call, reply, err);
    free(stored_topic);
    free(text);
    return status;
}

int pop_acknowledge(crk_consumer *c, struct slice topic, const struct pop_handle *handle,
                    crk_error *err) {
    if (ask(c, topic, handle, NO_TIME, NULL, err) == CRK_OK) return CRK_OK;
    return error_wrap(err, "cannot acknowledge a message of %.*s", SLICE_ARG(topic));
}

static int handle_of(crk_consumer *c, const crk_message *message, struct pop_handle *handle,
                     crk_error *err) {
    int status = consumer_check(c, CONSUMER_POP, err);
    if (status != CRK_OK) return status;
    if (message != NULL && pop_handle_parse(slice_text(message->pop_handle), handle)) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "the message did not come from crk_consumer_receive");
}

crk_status crk_consumer_ack(crk_consumer *consumer, const crk_message *message) {
    crk_error err;
    struct pop_handle handle;
    int status = handle_of(consumer, message, &handle, &err);
    if (status == CRK_OK) status = pop_acknowledge(consumer, message->stored_topic, &handle, &err);
    return status_report(status, &err);
}

static int change(crk_consumer *c, crk_message *message, struct pop_handle handle,
                  int64_t invisible_ms, crk_error *err) {
    struct frame *reply = NULL;
    int status = ask(c, message->stored_topic, &handle, invisible_ms, &reply, err);
    if (status == CRK_OK) status = pop_handle_read_lease(&handle, reply, err);
    free(reply);
    if (status != CRK_OK) return error_wrap(err, "cannot change the invisible time");
    handle.start = handle.offset;
    char *renewed = pop_handle_format(&handle);
    free(message->pop_handle);
    message->pop_handle = renewed;
    return CRK_OK;
}

crk_status crk_consumer_change_invisible_time(crk_consumer *consumer, const crk_message *message,
                                              int64_t invisible_ms) {
    if (invisible_ms < 0) return status_invalid("the invisible time is negative");
    crk_error err;
    struct pop_handle handle;
    int status = handle_of(consumer, message, &handle, &err);
    /* No message is made const, and its handle is no part of what the program sees. */
    if (status == CRK_OK)
        status = change(consumer, (crk_message *)message, handle, invisible_ms, &err);
    return status_report(status, &err);
}
