#include <errno.h>

#include "common/net/stream_internal.h"

enum {
    SPARE_BYTES_MAX = 2 * MIB, /* Of all the buffers that a loop keeps for its streams. */
    /* Less than this is cheaper to copy into the turn's one write than to send on its own. */
    DIRECT_WRITE_MIN = 16 * KIB,
    /* Requests that came together are answered together, up to this size: copying bytes that were
     * just read costs less than a further write, and than waking the peer once more. */
    GATHERED_MAX = 128 * KIB,
    WRITE_PARTS_MAX = 256,
};

struct buf *stream_output(struct stream *stream) {
    struct loop *loop = stream->loop;
    if (stream->output.data == NULL && loop->spare_count > 0) {
        stream->output = loop->spares[--loop->spare_count];
        loop->spare_bytes -= stream->output.capacity;
    }
    stream_schedule(stream);
    return &stream->output;
}

void stream_drop_output(struct stream *stream) {
    struct loop *loop = stream->loop;
    struct buf spare = {stream->output.data, 0, stream->output.capacity};
    stream->output = (struct buf){0};
    stream->sent = stream->aging_output = 0;
    if (spare.data != NULL && loop->spare_count < LOOP_SPARE_BUFFERS &&
        loop->spare_bytes + spare.capacity <= SPARE_BYTES_MAX) {
        loop->spares[loop->spare_count++] = spare;
        loop->spare_bytes += spare.capacity;
    } else {
        buf_free(&spare);
    }
}

static bool can_write(const struct stream *stream) {
    return stream->watch != NULL && !stream->blocked && stream->failure == 0;
}

/* Writes the output and then `parts`, in one call. Returns the bytes of `parts` that were taken. */
static size_t write_once(struct stream *stream, const struct slice *parts, size_t count) {
    struct iovec vector[WRITE_PARTS_MAX + 1];
    size_t backlog = stream_backlog(stream), total = backlog, used = 0;
    if (backlog > 0) vector[used++] = (struct iovec){stream->output.data + stream->sent, backlog};
    for (size_t i = 0; i < count; i++) {
        vector[used++] = (struct iovec){(void *)parts[i].data, parts[i].size};
        total += parts[i].size;
    }
    ssize_t result = stream->transport.ops->writev(&stream->transport, vector, used);
    if (result < 0 && result != -EAGAIN) stream->failure = (int)-result;
    size_t written = result > 0 ? (size_t)result : 0;
    if (written > 0) stream->active_ms = loop_now_ms(stream->loop);
    stream->aging_output -= MIN(written, stream->aging_output);
    stream->blocked = written < total;
    stream->sent += MIN(written, backlog);
    return written - MIN(written, backlog);
}

void stream_flush(struct stream *stream) {
    if (stream_backlog(stream) > 0 && can_write(stream)) write_once(stream, NULL, 0);
    if (stream_backlog(stream) == 0 || stream->failure != 0) {
        stream_drop_output(stream);
    } else if (stream->sent >= stream_backlog(stream)) { /* So that moving costs O(1) a byte. */
        buf_drop_front(&stream->output, stream->sent);
        stream->sent = 0;
    }
}

void stream_flush_if_large(struct stream *stream) {
    if (stream_backlog(stream) >= DIRECT_WRITE_MIN && can_write(stream)) stream_flush(stream);
}

static void write_run(struct stream *stream, const struct slice *parts, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++) size += parts[i].size;
    bool gathered = stream->offering && stream_backlog(stream) + size <= GATHERED_MAX;
    bool direct = size >= DIRECT_WRITE_MIN && !gathered && can_write(stream);
    size_t taken = direct ? write_once(stream, parts, count) : 0;
    struct buf *out = stream_output(stream);
    if (stream_backlog(stream) == 0) out->size = stream->sent = 0;
    for (size_t i = 0; i < count; i++) {
        size_t skipped = MIN(taken, parts[i].size);
        buf_add(out, slice_skip(parts[i], skipped));
        taken -= skipped;
    }
}

void stream_write_parts(struct stream *stream, const struct slice *parts, size_t count) {
    for (size_t i = 0; i < count; i += WRITE_PARTS_MAX)
        write_run(stream, parts + i, MIN(count - i, WRITE_PARTS_MAX));
    stream_report_memory(stream);
}
