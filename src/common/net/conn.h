/* conn.h: a connection that carries frames both ways, over a transport that TLS can fill.
 * Output is buffered and written once a turn. While more than CONN_BACKLOG_MAX is unsent to an
 * accepted peer, nothing is read from it and frames already read wait. A bad frame closes it.
 * Thread: its loop, unless a function says "any thread". A pointer is good until the end of the
 * turn; anything that waits longer keeps the id. */
#ifndef CROCKET_COMMON_NET_CONN_H
#define CROCKET_COMMON_NET_CONN_H

#include "common/net/loop.h"
#include "common/protocol/frame.h"
#include "common/protocol/record.h"

enum {
    CONN_BACKLOG_MAX = 4 * MIB,
    /* With more than this unsent, calls are refused. */
    CONN_BACKLOG_LIMIT = 256 * MIB,
    CONN_CALLS_MAX = 65536,
};

struct conn;
typedef uint64_t conn_id; /* Never 0, and never reused. */

struct conn_handlers {
    /* A request has arrived. Its bytes last only for the call. NULL answers "not supported". */
    void (*request)(void *context, struct conn *conn, const struct frame *frame);
    /* Called once, at the end of a turn and so never from inside another call. May be NULL. */
    void (*closed)(void *context, struct conn *conn);
    void *context;
};

conn_id conn_get_id(const struct conn *conn);
struct loop *conn_loop(const struct conn *conn);
struct loop *conn_id_loop(struct loops *loops, conn_id id); /* Any thread. */
struct conn *conn_find(struct loop *loop, conn_id id);      /* NULL once it is closing. */
const struct host *conn_peer(const struct conn *conn);      /* A v4-mapped peer is IPv4. */
const char *conn_name(const struct conn *conn);             /* The peer as "ip:port". */
bool conn_speaks_binary(const struct conn *conn); /* The encoding of the peer's last request. */
size_t conn_backlog(const struct conn *conn);     /* Unsent bytes. */
void conn_close(struct conn *conn, const char *reason);

/* The buffer to append whole frames to. Asking for it schedules the write. */
struct buf *conn_output(struct conn *conn);
/* Sends `parts` after the output so far. They are borrowed for this call only: large ones may go
 * straight to the socket, and the rest is copied. No frame may be half
 * written to another connection, which this can evict for the memory that it holds. */
void conn_write_parts(struct conn *conn, const struct slice *parts, size_t count);
/* Any thread. Takes over `frames`, leaving it empty; drops them if the connection has gone. */
void conn_post(struct loops *loops, conn_id id, struct buf *frames);

/* Called exactly once, and never from inside the call that began it. Either `reply`, whose bytes
 * last only for the call, or `err` (CRK_ETIMEOUT, CRK_ENET, CRK_ELIMIT) is NULL. */
typedef void reply_callback(void *context, const struct frame *reply, const crk_error *err);

/* Begins a request in the connection's output; the caller adds to `w` and calls frame_end.
 * Without a callback the request is one-way. */
void conn_call(struct conn *conn, struct frame_writer *w, int32_t code, uint64_t timeout_ms,
               reply_callback *done, void *context);
/* Likewise, in the given encoding rather than that of the peer's last request. */
void conn_call_as(struct conn *conn, struct frame_writer *w, int32_t code, bool binary,
                  uint64_t timeout_ms, reply_callback *done, void *context);

#endif
