/* conn_internal.h: what servers and peers, which make connections, know of them. */
#ifndef CROCKET_COMMON_NET_CONN_INTERNAL_H
#define CROCKET_COMMON_NET_CONN_INTERNAL_H

#include "common/net/address.h"
#include "common/net/calls.h"
#include "common/net/seats.h"

struct conn {
    struct stream stream;
    conn_id id;
    struct conn_handlers handlers;
    struct calls calls;
    struct host peer;
    bool binary, established;
    struct seat *seat; /* Of an accepted connection, which gives it up on closing. */
    size_t frame_size_max, header_size_max;
    size_t unwanted;  /* Bytes of a refused frame that are still to come. */
    struct list link; /* In its maker's list, until it has closed. */
    char name[ADDRESS_TEXT_SIZE];
};

/* Not on a loop that is stopping. It frees itself once closed. Calls wait for conn_establish. */
struct conn *conn_create(struct loop *loop, const char *name, const struct conn_handlers *handlers,
                         const struct stream_limits *limits);
/* Takes over a connected socket. Only after this is `handlers.closed` ever called. */
void conn_establish(struct conn *conn, struct transport transport, const struct host *peer);
/* Fails the calls of a connection that is closing, without waiting for the end of the turn. */
void conn_fail_calls(struct conn *conn);
/* The stream's `received`. */
size_t conn_receive(struct stream *stream, uint8_t *bytes, size_t size);

static inline bool conn_is_closing(const struct conn *conn) {
    return conn->stream.state >= STREAM_CLOSING;
}

#endif
