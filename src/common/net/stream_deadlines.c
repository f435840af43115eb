/* stream_deadlines.c: a stream's one timer, which serves all of its time limits. */
#include "common/net/stream_internal.h"

#define NEVER UINT64_MAX

struct deadline {
    uint64_t due_ms;
    const char *reason;
    bool is_fault;
};

static struct deadline first_deadline(const struct stream *stream) {
    const struct stream_limits *limits = &stream->limits;
    struct deadline first = {NEVER, "it was idle for too long", false};
    if (limits->idle_timeout_ms > 0) first.due_ms = stream->active_ms + limits->idle_timeout_ms;
    uint64_t frame_due_ms = stream->held[STREAM_INPUT].since_ms + limits->unfinished_ms;
    if (limits->unfinished_ms > 0 && stream->input.size > 0 && frame_due_ms < first.due_ms)
        first = (struct deadline){frame_due_ms, "a frame took longer than maxUnfinishedFrameMillis",
                                  true};
    if (stream->handshake_due_ms != 0 && stream->handshake_due_ms < first.due_ms)
        first =
            (struct deadline){stream->handshake_due_ms, "the TLS handshake took too long", true};
    return first;
}

static void follow_handshake(struct stream *stream) {
    if (stream->watch == NULL || !transport_is_handshaking(&stream->transport)) {
        stream->handshake_due_ms = 0;
    } else if (stream->handshake_due_ms == 0) {
        uint64_t allowed_ms = TRANSPORT_HANDSHAKE_TIMEOUT_MS;
        if (stream->limits.unfinished_ms > 0)
            allowed_ms = MIN(allowed_ms, stream->limits.unfinished_ms);
        stream->handshake_due_ms = loop_now_ms(stream->loop) + allowed_ms;
    }
}

void stream_watch_deadlines(struct stream *stream) {
    if (stream->state != STREAM_OPEN) return;
    follow_handshake(stream);
    uint64_t due_ms = first_deadline(stream).due_ms, now_ms = loop_now_ms(stream->loop);
    if (due_ms < (stream->timer.loop != NULL ? stream->timer.due_ms : NEVER))
        timer_start(&stream->timer, stream->loop, due_ms - MIN(due_ms, now_ms));
}

void stream_check_deadlines(struct timer *timer) {
    struct stream *stream = CONTAINER_OF(timer, struct stream, timer);
    if (stream->state != STREAM_OPEN) {
        stream_close(stream, "its last output was not read in time");
        return;
    }
    uint64_t now_ms = loop_now_ms(stream->loop);
    /* A peer cannot finish a frame that we do not read. */
    if (!stream_is_reading(stream)) stream->held[STREAM_INPUT].since_ms = now_ms;
    follow_handshake(stream);
    struct deadline first = first_deadline(stream);
    if (first.due_ms > now_ms) {
        stream_watch_deadlines(stream);
    } else {
        stream->at_fault = first.is_fault;
        stream_close(stream, first.reason);
    }
}
