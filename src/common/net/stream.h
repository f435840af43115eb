/* stream.h: a buffered run of bytes both ways, with no notion of frames.
 * It reads once a turn into the loop's buffer and keeps only what its owner did not take; it writes
 * once, at the end of the turn. With nothing pending it holds no buffer.
 * Thread: its loop. Ownership: embedded in its owner, which lives until `release`. */
#ifndef CROCKET_COMMON_NET_STREAM_H
#define CROCKET_COMMON_NET_STREAM_H

#include "common/base/buf.h"
#include "common/net/transport.h"
#include "common/net/watch.h"

enum { STREAM_FINISH_TIMEOUT_MS = 10000, STREAM_REASON_SIZE = 160 };

struct stream;

struct stream_handlers {
    /* Returns how many bytes it took, which it may have changed. The rest is offered again with
     * what follows it; the owner bounds that. It stops early when stream_is_reading is false. */
    size_t (*received)(struct stream *stream, uint8_t *bytes, size_t size);
    void (*closed)(struct stream *stream);  /* Once, and never from inside another call. */
    void (*release)(struct stream *stream); /* Last of all in that turn. */
    void (*holds)(struct stream *stream);   /* `held` may have changed. May be NULL. */
};

/* Zero turns each off. */
struct stream_limits {
    size_t pause_backlog;     /* Input waits while more than this is unsent. */
    size_t close_backlog;     /* The stream closes when more than this is. */
    uint64_t idle_timeout_ms; /* It closes after so long without traffic. */
    uint64_t unfinished_ms;   /* And when the owner has had part of something for so long. */
};

enum stream_side { STREAM_INPUT, STREAM_OUTPUT, STREAM_SIDES };

/* Memory that waits for the peer: to send the rest, or to read. Small amounts count as none. */
struct stream_holding {
    size_t bytes;
    uint64_t since_ms;
};

enum stream_state {
    STREAM_OPEN,
    STREAM_FINISHING, /* Reads no more, and closes once its output is sent. */
    STREAM_CLOSING,
    STREAM_CLOSED,
};

struct stream {
    struct loop *loop;
    const struct stream_handlers *handlers;
    struct stream_limits limits;
    struct transport transport;
    struct watch *watch; /* NULL without a transport. */
    enum stream_state state;
    struct buf input, output;
    size_t sent;     /* Of `output`. */
    int failure;     /* The errno that broke the transport. */
    bool blocked;    /* The socket is full. */
    bool input_held; /* `input` may have more for the owner without another read. */
    bool deaf, scheduled;
    bool offering; /* The owner is looking at the input. */
    bool at_fault; /* It was closed for going beyond a limit. */
    uint64_t active_ms;
    uint64_t handshake_due_ms; /* 0 unless the transport is in one. */
    struct stream_holding held[STREAM_SIDES];
    size_t aging_output; /* What is still unsent of the output that `held` gives the age of. */
    struct task task;
    struct timer timer;
    struct stop_hook stop_hook;
    char reason[STREAM_REASON_SIZE]; /* Why it is no longer open. */
};

/* Not on a loop that is stopping. Output waits for stream_attach. */
void stream_init(struct stream *stream, struct loop *loop, const struct stream_handlers *handlers,
                 const struct stream_limits *limits);
/* Takes over the transport. If it cannot be polled, the stream closes. */
void stream_attach(struct stream *stream, struct transport transport);

/* The buffer to append to. Asking for it schedules the write. */
struct buf *stream_output(struct stream *stream);
/* Sends `parts` after the output so far. What the socket does not take at once is copied. */
void stream_write_parts(struct stream *stream, const struct slice *parts, size_t count);

void stream_stop_reading(struct stream *stream); /* For good. */
/* Closes once the output is sent, this turn's deferred replies included, or after the time-out. */
void stream_finish(struct stream *stream, const char *reason);
/* Closes at the end of the turn, after one last try at writing. */
void stream_close(struct stream *stream, const char *reason);
/* Likewise, but frees its buffers at once. Nobody may be in the middle of writing to it. */
void stream_abandon(struct stream *stream, const char *reason);

static inline size_t stream_backlog(const struct stream *stream) {
    return stream->output.size - stream->sent;
}

static inline bool stream_is_reading(const struct stream *stream) {
    size_t pause = stream->limits.pause_backlog;
    return stream->state == STREAM_OPEN && !stream->deaf &&
           (pause == 0 || stream_backlog(stream) <= pause);
}

#endif
