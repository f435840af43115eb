/* stream_internal.h: between a stream's life cycle, its input and its output. */
#ifndef CROCKET_COMMON_NET_STREAM_INTERNAL_H
#define CROCKET_COMMON_NET_STREAM_INTERNAL_H

#include "common/net/loop_internal.h"
#include "common/net/stream.h"

/* Has the end of this turn write, and act on any change of state. */
void stream_schedule(struct stream *stream);

/* Why the transport has failed or ended. */
const char *stream_failure_text(const struct stream *stream);

/* The timer's handler. Traffic only notes the time, and leaves the timer alone until it fires. */
void stream_check_deadlines(struct timer *timer);
/* Brings the timer forward if a handshake or unfinished input needs that. */
void stream_watch_deadlines(struct stream *stream);

void stream_report_memory(struct stream *stream);

/* One read, which is offered to the owner. False if it gave nothing. */
bool stream_read(struct stream *stream);
void stream_offer_held(struct stream *stream);

/* One write of the output. */
void stream_flush(struct stream *stream);
/* Without waiting for the turn's end, so that its buffer serves the next stream while in cache. */
void stream_flush_if_large(struct stream *stream);
void stream_drop_output(struct stream *stream);

#endif
