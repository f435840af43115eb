/* conn_input.c: cuts a connection's input into frames, and refuses those that are too large. */
#include "common/base/log.h"
#include "common/net/conn_internal.h"
#include "common/net/request.h"

static void dispatch(struct conn *conn, const struct frame *frame) {
    if ((frame->flag & FRAME_FLAG_RESPONSE) != 0) {
        calls_answer(&conn->calls, frame);
        return;
    }
    conn->binary = frame->binary;
    if (conn->handlers.request != NULL) {
        conn->handlers.request(conn->handlers.context, conn, frame);
    } else {
        struct request request = request_of(conn, frame);
        reply_not_supported(&request);
    }
}

static size_t give_up(struct conn *conn, crk_error *err) {
    error_wrap(err, "bad frame");
    log_limited(LOG_LEVEL_WARN, "closing the connection with %s: %s", conn->name, err->message);
    stream_finish(&conn->stream, err->message);
    return 0;
}

/* Answers from the header alone, and has the body passed over as it comes. */
static size_t refuse_large(struct conn *conn, uint8_t *bytes, size_t head_size, size_t size) {
    struct frame frame;
    crk_error err;
    store_be32(bytes, (uint32_t)(head_size - FRAME_LENGTH_SIZE));
    if (frame_parse(bytes, head_size, &frame, &err) != CRK_OK) return give_up(conn, &err);
    error_set(&err, CRK_ELIMIT,
              "the frame has %zu bytes, and com.rocketmq.remoting.frameMaxLength is %zu",
              size - FRAME_LENGTH_SIZE, conn->frame_size_max);
    log_limited(LOG_LEVEL_WARN, "refused a frame from %s: %s", conn->name, err.message);
    if ((frame.flag & FRAME_FLAG_RESPONSE) == 0) {
        struct request request = request_of(conn, &frame);
        reply_error(request.loop, &request.reply_to, &err);
    }
    conn->unwanted = size - head_size;
    return head_size;
}

/* Returns the bytes that it has dealt with, or 0 if there is no whole and good frame. */
static size_t take_frame(struct conn *conn, uint8_t *bytes, size_t available) {
    crk_error err;
    size_t size = 0;
    if (frame_measure(slice_of(bytes, available), &size, &err) != CRK_OK)
        return give_up(conn, &err);
    if (available < FRAME_PREFIX_SIZE) return 0;
    size_t header_size = load_be32(bytes + FRAME_LENGTH_SIZE) & FRAME_HEADER_SIZE_MAX;
    if (header_size > conn->header_size_max) {
        error_set(&err, CRK_ELIMIT, "its header has %zu bytes, and maxFrameHeaderSize is %zu",
                  header_size, conn->header_size_max);
        return give_up(conn, &err);
    }
    if (size - FRAME_LENGTH_SIZE > conn->frame_size_max) {
        size_t head_size = MIN(FRAME_PREFIX_SIZE + header_size, size);
        return head_size > available ? 0 : refuse_large(conn, bytes, head_size, size);
    }
    if (size > available) return 0;
    struct frame frame;
    if (frame_parse(bytes, size, &frame, &err) != CRK_OK) return give_up(conn, &err);
    dispatch(conn, &frame);
    return size;
}

size_t conn_receive(struct stream *stream, uint8_t *bytes, size_t size) {
    struct conn *conn = CONTAINER_OF(stream, struct conn, stream);
    size_t taken = 0;
    while (taken < size && stream_is_reading(stream)) {
        size_t step = MIN(conn->unwanted, size - taken);
        conn->unwanted -= step;
        if (step == 0) step = take_frame(conn, bytes + taken, size - taken);
        if (step == 0) break;
        taken += step;
    }
    if (taken > 0 && conn->seat != NULL) seat_note_request(conn->seat);
    return taken;
}
