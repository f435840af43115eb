#include "common/net/request.h"

#include "common/base/clock.h"
#include "common/net/loop_internal.h"
#include "common/protocol/unsupported.h"

enum { PLAIN_HEADER_SIZE_MAX = 256 }; /* Of a reply with no remark and no fields. */

static reply_observer *_Atomic observing;
static reply_witness *_Atomic witnessing;

void reply_observe(reply_observer *observer) {
    observing = observer;
}

void reply_report(const struct reply_to *to, int32_t result) {
    reply_observer *observer = observing;
    if (observer != NULL && to->received_ns != 0) observer(to, result);
}

void reply_set_witness(reply_witness *witness) {
    witnessing = witness;
}

void reply_testify(const struct reply_to *to, int32_t result) {
    if (to->ticket != 0) witnessing(to->ticket, result);
}

struct request request_of(struct conn *conn, const struct frame *frame) {
    struct reply_to to = {.conn = conn_get_id(conn),
                          .opaque = frame->opaque,
                          .oneway = (frame->flag & FRAME_FLAG_ONEWAY) != 0,
                          .binary = frame->binary,
                          .code = frame->code,
                          .received_ns = observing != NULL ? clock_monotonic_ns() : 0};
    return (struct request){.loop = conn_loop(conn), .conn = conn, .frame = frame, .reply_to = to};
}

void reply_begin_in(struct frame_writer *w, struct buf *out, const struct reply_to *to,
                    int32_t result, const char *remark) {
    struct frame_head head = {result, to->opaque, FRAME_FLAG_RESPONSE, to->binary,
                              slice_text(remark)};
    reply_testify(to, result);
    frame_begin(w, out, &head);
}

struct conn *reply_begin(struct frame_writer *w, struct loop *loop, const struct reply_to *to,
                         int32_t result, const char *remark) {
    reply_report(to, result);
    struct conn *conn = to->oneway ? NULL : conn_find(loop, to->conn);
    reply_begin_in(w, conn != NULL ? conn_output(conn) : loop_discard(loop), to, result, remark);
    return conn;
}

void reply_ok(struct loop *loop, const struct reply_to *to, struct slice body) {
    if (body.size > FRAME_SIZE_MAX - PLAIN_HEADER_SIZE_MAX) {
        crk_error err;
        error_set(&err, CRK_ELIMIT, "the reply has %zu bytes, and a frame holds at most %d",
                  body.size, FRAME_SIZE_MAX);
        reply_error(loop, to, &err);
        return;
    }
    struct frame_writer w;
    struct conn *conn = reply_begin(&w, loop, to, RESULT_OK, NULL);
    frame_body(&w);
    frame_end(&w, body.size);
    if (conn != NULL) conn_write_parts(conn, &body, 1);
}

static int32_t result_of(int code) {
    switch (code) {
    case CRK_EINVAL: return RESULT_INVALID_PARAMETER;
    case CRK_ENOTSUP: return RESULT_NOT_SUPPORTED;
    case CRK_EBUSY:
    case CRK_EREADONLY:
    case CRK_ENOSPC: return RESULT_SERVICE_NOT_AVAILABLE;
    default: return code > 0 ? code : RESULT_SYSTEM_ERROR;
    }
}

void reply_error(struct loop *loop, const struct reply_to *to, const crk_error *err) {
    struct frame_writer w;
    reply_begin(&w, loop, to, result_of(err->code), err->message);
    frame_end(&w, 0);
}

void reply_not_supported(const struct request *request) {
    crk_error err;
    const char *feature = unsupported_feature(request->frame->code);
    error_set(&err, CRK_ENOTSUP, " request type %d not supported%s%s", request->frame->code,
              feature != NULL ? ": Crocket does not have " : "", feature != NULL ? feature : "");
    reply_error(request->loop, &request->reply_to, &err);
}
