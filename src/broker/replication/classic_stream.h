/* classic_stream.h: turns what Apache's master sends (offset:8, size:4, log bytes, cut anywhere)
 * back into a run of its log. Does no I/O. Thread: one at a time. */
#ifndef CROCKET_BROKER_REPLICATION_CLASSIC_STREAM_H
#define CROCKET_BROKER_REPLICATION_CLASSIC_STREAM_H

#include "common/base/buf.h"
#include "common/base/error.h"

enum { CLASSIC_STREAM_HEADER_SIZE = 12 };

struct classic_stream {
    int64_t offset;   /* Where `bytes` begins: the end of the copy. */
    struct buf bytes; /* Received, and not yet stored. */
    int64_t received; /* The offset of the next byte to arrive. Below `offset` in padding. */
    uint32_t frame_left;
    size_t header_size;
    uint8_t header[CLASSIC_STREAM_HEADER_SIZE];
};

void classic_stream_init(struct classic_stream *stream, int64_t copy_end);
void classic_stream_free(struct classic_stream *stream);

/* CRK_EPROTO for a frame that is not the next. */
int classic_stream_feed(struct classic_stream *stream, struct slice input, crk_error *err);
/* The copy now ends at `copy_end`, which may be beyond what has arrived: a segment's end. */
void classic_stream_advance(struct classic_stream *stream, int64_t copy_end);
/* What to tell the master. The first report also chooses where the stream begins. */
int64_t classic_stream_report(const struct classic_stream *stream);

#endif
