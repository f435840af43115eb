#include "broker/replication/classic_stream.h"

/* To a report of 0 the master sends only its last segment. So we ask from 1, and supply the byte
 * before: the highest of a record's size, which is 0 below 16 MiB. */
void classic_stream_init(struct classic_stream *stream, int64_t copy_end) {
    *stream = (struct classic_stream){.offset = copy_end, .received = MAX(copy_end, 1)};
    if (copy_end == 0) buf_add_u8(&stream->bytes, 0);
}

void classic_stream_free(struct classic_stream *stream) {
    buf_free(&stream->bytes);
}

static int take_header(struct classic_stream *stream, struct slice *input, crk_error *err) {
    size_t size = MIN(input->size, sizeof stream->header - stream->header_size);
    memcpy(stream->header + stream->header_size, input->data, size);
    *input = slice_skip(*input, size);
    stream->header_size = (stream->header_size + size) % sizeof stream->header;
    if (stream->header_size > 0) return CRK_OK;
    int64_t offset = (int64_t)load_be64(stream->header);
    stream->frame_left = load_be32(stream->header + sizeof offset);
    if (offset == stream->received && stream->frame_left <= INT32_MAX) return CRK_OK;
    return crk_fail(err, CRK_EPROTO,
                    "the master sent %u bytes at log offset %jd, where %jd was due",
                    stream->frame_left, (intmax_t)offset, (intmax_t)stream->received);
}

static void take_body(struct classic_stream *stream, struct slice *input) {
    size_t size = MIN(input->size, (size_t)stream->frame_left);
    int64_t padding = MIN(MAX(stream->offset - stream->received, 0), (int64_t)size);
    buf_add(&stream->bytes, slice_skip(slice_of(input->data, size), (size_t)padding));
    stream->received += (int64_t)size;
    stream->frame_left -= (uint32_t)size;
    *input = slice_skip(*input, size);
}

int classic_stream_feed(struct classic_stream *stream, struct slice input, crk_error *err) {
    while (input.size > 0) {
        if (stream->frame_left > 0)
            take_body(stream, &input);
        else if (take_header(stream, &input, err) != CRK_OK)
            return err->code;
    }
    return CRK_OK;
}

void classic_stream_advance(struct classic_stream *stream, int64_t copy_end) {
    CRK_ASSERT(copy_end >= stream->offset);
    size_t done = MIN((size_t)(copy_end - stream->offset), stream->bytes.size);
    if (done > 0) buf_drop_front(&stream->bytes, done);
    stream->offset = copy_end;
}

int64_t classic_stream_report(const struct classic_stream *stream) {
    return MAX(MIN(stream->offset, stream->received), 1);
}
