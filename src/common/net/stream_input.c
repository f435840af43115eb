#include <errno.h>

#include "common/net/stream_internal.h"

/* A remainder up to this size is copied in front of the next read. A larger one is read onto, so
 * that a big frame is not copied again with each piece. */
enum { CARRY_MAX = 32 * KIB };

/* `bytes` is the loop's buffer or the stream's own. */
static void offer(struct stream *stream, uint8_t *bytes, size_t size) {
    stream->offering = true;
    size_t taken = stream->handlers->received(stream, bytes, size);
    stream->offering = false;
    stream_flush_if_large(stream);
    if (stream->state >= STREAM_CLOSING) taken = size;
    bool begins_anew = taken > 0 || stream->input.size == 0 || stream->input_held;
    if (bytes != stream->input.data || taken > 0) {
        struct buf rest = {0};
        buf_add(&rest, slice_of(bytes + taken, size - taken));
        buf_free(&stream->input);
        stream->input = rest;
    }
    if (taken < size && begins_anew) {
        stream->held[STREAM_INPUT].since_ms = loop_now_ms(stream->loop);
        stream_watch_deadlines(stream);
    }
    stream->input_held = taken < size && !stream_is_reading(stream);
    stream_report_memory(stream);
}

void stream_offer_held(struct stream *stream) {
    offer(stream, stream->input.data, stream->input.size);
}

const char *stream_failure_text(const struct stream *stream) {
    const char *text = transport_failure(&stream->transport);
    if (text != NULL) return text;
    return stream->failure != 0 ? strerror(stream->failure) : "closed by the peer";
}

static void note_end(struct stream *stream, int cause) {
    if (cause == EAGAIN) return;
    if (stream->failure == 0) stream->failure = cause;
    stream_finish(stream, stream_failure_text(stream));
}

bool stream_read(struct stream *stream) {
    struct buf *input = &stream->input;
    size_t kept = input->size, room = LOOP_READ_SIZE - MIN(kept, CARRY_MAX);
    uint8_t *bytes = stream->loop->read_buffer;
    if (kept > CARRY_MAX) {
        room = MIN(room, 2 * kept); /* Memory follows what has come, not what a header claims. */
        bytes = buf_reserve(input, room) - kept;
    }
    ssize_t count = stream->transport.ops->read(&stream->transport, bytes + kept, room);
    if (count <= 0) {
        note_end(stream, (int)-count);
        return false;
    }
    if (kept > CARRY_MAX) {
        input->size += (size_t)count;
    } else if (kept > 0) {
        memcpy(bytes, input->data, kept);
    }
    stream->active_ms = loop_now_ms(stream->loop);
    offer(stream, bytes, kept + (size_t)count);
    return true;
}
