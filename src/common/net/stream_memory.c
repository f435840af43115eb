/* stream_memory.c: tells a stream's owner what it holds, and gives that up on demand. */
#include <errno.h>

#include "common/net/stream_internal.h"

/* Less goes unreported, so that ordinary traffic touches nothing shared. The first is bounded by
 * the number of connections, and the second is written at the end of the turn. */
enum { INPUT_REPORTED_MIN = 4 * KIB, FLOWING_OUTPUT_REPORTED_MIN = 32 * KIB };

void stream_report_memory(struct stream *stream) {
    size_t input = stream->input.size >= INPUT_REPORTED_MIN ? stream->input.size : 0;
    bool waits = stream->blocked || stream_backlog(stream) >= FLOWING_OUTPUT_REPORTED_MIN;
    size_t output = waits ? stream->output.capacity : 0;
    struct stream_holding *in = &stream->held[STREAM_INPUT], *out = &stream->held[STREAM_OUTPUT];
    if ((input | output | in->bytes | out->bytes) == 0 || stream->handlers->holds == NULL) return;
    /* A peer that reads steadily may never empty the buffer, but does get through what it held. */
    if (stream->aging_output == 0) {
        stream->aging_output = output > 0 ? stream_backlog(stream) : 0;
        out->since_ms = loop_now_ms(stream->loop);
    }
    in->bytes = input;
    out->bytes = output;
    stream->handlers->holds(stream);
}

void stream_abandon(struct stream *stream, const char *reason) {
    if (stream->state == STREAM_CLOSED) return;
    stream->at_fault = true;
    stream->failure = ENOBUFS; /* Nothing may follow the part of a frame that was written. */
    stream_close(stream, reason);
    stream_drop_output(stream);
    if (!stream->offering) buf_free(&stream->input);
}
