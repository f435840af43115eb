/* recall.c: cancelling a timer. Its handle names the broker that has it. */
#include <stdlib.h>

#include "client/core/master.h"
#include "client/producer/producer.h"
#include "client/trace/trace.h"
#include "common/protocol/names.h"
#include "common/protocol/recall_handle.h"

static int ask(crk_producer *p, struct slice text, const struct recall_handle *handle,
               crk_error *err) {
    struct slice group = session_group(p->session);
    struct call_field fields[] = {
        CALL_TEXT("producerGroup", group), CALL_TEXT("topic", handle->topic),
        CALL_TEXT("recallHandle", text), CALL_TEXT("bname", handle->broker_name)};
    struct call call = {.code = REQ_RECALL_MESSAGE,
                        .timeout_ms = (uint64_t)p->options->send_timeout_ms,
                        CALL_FIELDS(fields)};
    int status = master_ask(p->session, handle->topic, handle->broker_name, &call, NULL, err);
    if (status == CRK_OK) trace_recalled(p->tracer, group, handle->topic, handle->unique_key);
    return status;
}

static int recall(crk_producer *p, struct slice user_topic, struct slice text, crk_error *err) {
    if (name_check_topic(user_topic, err) != CRK_OK) return err->code;
    char room[NAMESPACE_NAME_SIZE];
    struct slice topic = namespace_wrap(session_namespace(p->session), user_topic, room);
    struct buf decoded = {0};
    struct recall_handle handle;
    int status;
    if (!recall_handle_decode(text, &decoded, &handle))
        status = crk_fail(err, CRK_EINVAL, "the recall handle is not one that a send has given");
    else if (!slice_equal(handle.topic, topic))
        status = crk_fail(err, CRK_EINVAL, "the recall handle is of another topic than %.*s",
                          SLICE_ARG(topic));
    else
        status = ask(p, text, &handle, err);
    buf_free(&decoded);
    return status;
}

crk_status crk_producer_recall(crk_producer *producer, const char *topic,
                               const char *recall_handle) {
    crk_error err;
    int status = producer_enter(producer, &err);
    if (status != CRK_OK) return status_report(status, &err);
    status = recall(producer, slice_text(topic), slice_text(recall_handle), &err);
    producer_leave(producer);
    return status_report(status, &err);
}
