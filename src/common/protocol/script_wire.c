#include "common/protocol/script_wire.h"

#define BODY_LEFT_OUT UINT32_MAX

enum { MESSAGE_FIXED_SIZE = 16 };

static void add_sized(struct buf *out, struct slice bytes) {
    buf_add_be32(out, (uint32_t)bytes.size);
    buf_add(out, bytes);
}

static struct slice take_sized(struct cursor *c) {
    return cursor_take(c, cursor_be32(c));
}

bool script_batch_add(struct script_batch *batch, const struct record *record) {
    size_t size =
        MESSAGE_FIXED_SIZE + record->topic.size + record->properties.size + record->body.size;
    if (batch->count == SCRIPT_BATCH_COUNT_MAX) return false;
    if (batch->count > 0 && batch->bytes.size + size > SCRIPT_BATCH_SIZE_MAX) return false;
    buf_add_be32(&batch->bytes, (uint32_t)record->sys_flag);
    add_sized(&batch->bytes, record->topic);
    add_sized(&batch->bytes, record->properties);
    if (record->body.size > SCRIPT_BODY_SIZE_MAX) {
        buf_add_be32(&batch->bytes, BODY_LEFT_OUT);
    } else {
        add_sized(&batch->bytes, record->body);
    }
    batch->count++;
    return true;
}

bool script_batch_next(struct slice *rest, struct record *record) {
    struct cursor c = {*rest, false};
    *record = (struct record){.sys_flag = (int32_t)cursor_be32(&c)};
    record->topic = take_sized(&c);
    record->properties = take_sized(&c);
    uint32_t body_size = cursor_be32(&c);
    if (body_size != BODY_LEFT_OUT) record->body = cursor_take(&c, body_size);
    *rest = c.rest;
    return !c.failed;
}

void script_request_write(struct frame_writer *w, const struct script_request *request) {
    frame_add(w, "script", request->name);
    frame_body(w);
    add_sized(w->out, request->source);
    buf_add(w->out, request->batch);
    frame_end(w, 0);
}

static int count_messages(struct slice batch, size_t *count, crk_error *err) {
    struct record record;
    for (*count = 0; batch.size > 0; ++*count) {
        if (*count == SCRIPT_BATCH_COUNT_MAX)
            return crk_fail(err, CRK_ELIMIT, "a batch holds at most %d messages",
                            SCRIPT_BATCH_COUNT_MAX);
        if (!script_batch_next(&batch, &record))
            return crk_fail(err, CRK_EPROTO, "message %zu runs past the batch", *count);
    }
    return CRK_OK;
}

int script_request_read(const struct frame *frame, struct script_request *request, size_t *count,
                        crk_error *err) {
    struct cursor c = {frame->body, false};
    request->name = frame_field(frame, "script");
    request->source = take_sized(&c);
    request->batch = c.rest;
    if (request->name.size == 0 || request->name.size > SCRIPT_WIRE_NAME_MAX)
        return crk_fail(err, CRK_EINVAL, "a script's name has 1 to %d bytes", SCRIPT_WIRE_NAME_MAX);
    if (c.failed) return crk_fail(err, CRK_EPROTO, "the source runs past the request");
    if (request->source.size > SCRIPT_SOURCE_SIZE_MAX)
        return crk_fail(err, CRK_ELIMIT, "the source has %zu bytes, and at most %d are allowed",
                        request->source.size, SCRIPT_SOURCE_SIZE_MAX);
    if (count_messages(request->batch, count, err) != CRK_OK) return err->code;
    if ((*count == 0) != (frame->code == SCRIPT_REQ_CHECK))
        return crk_fail(err, CRK_EPROTO, "a run has messages, and a check has none");
    return CRK_OK;
}

int script_answer_read(const struct frame *reply, size_t count, struct script_answer *answer,
                       crk_error *err) {
    bool answered = reply->code == SCRIPT_ANSWERED;
    if (!answered && (reply->code < SCRIPT_INVALID || reply->code > SCRIPT_UNAVAILABLE))
        return crk_fail(err, CRK_EPROTO, "mqfiltersrv answered with code %d: %.*s", reply->code,
                        SLICE_ARG(reply->remark));
    size_t given = reply->body.size;
    if (given > count || (count > 0 && given == (answered ? 0 : count)))
        return crk_fail(err, CRK_EPROTO, "mqfiltersrv gave %zu verdicts on %zu messages", given,
                        count);
    for (size_t i = 0; i < given; i++)
        if (reply->body.data[i] > 1)
            return crk_fail(err, CRK_EPROTO, "mqfiltersrv gave a verdict that is not 0 or 1");
    *answer = (struct script_answer){(enum script_outcome)reply->code, reply->body, reply->remark};
    return CRK_OK;
}
