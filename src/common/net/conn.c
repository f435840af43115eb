#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/net/conn_internal.h"
#include "common/net/loop_internal.h"

/* An id is, from its low bits up: the loop, the slot, and how often the slot has been used. */
enum { SLOT_BITS = 24, GENERATION_SHIFT = LOOP_INDEX_BITS + SLOT_BITS };

static size_t slot_index(conn_id id) {
    return (id >> LOOP_INDEX_BITS) & ((1U << SLOT_BITS) - 1);
}

static conn_id take_slot(struct loop *loop, struct conn *conn) {
    struct conn_slots *all = &loop->conns;
    if (all->first_free == 0) {
        CRK_ASSERT(all->count < 1U << SLOT_BITS);
        ARRAY_RESERVE(all->slots, all->capacity, all->count + 1);
        all->slots[all->count++] = (struct conn_slot){0};
        all->first_free = all->count;
    }
    size_t index = all->first_free - 1;
    struct conn_slot *slot = &all->slots[index];
    all->first_free = slot->next_free;
    slot->conn = conn;
    return ++slot->generation << GENERATION_SHIFT | index << LOOP_INDEX_BITS | loop->index;
}

static void free_slot(struct conn_slots *all, size_t index) {
    struct conn_slot *slot = &all->slots[index];
    slot->conn = NULL;
    if (slot->generation == UINT64_MAX >> GENERATION_SHIFT) return; /* Its ids are used up. */
    slot->next_free = all->first_free;
    all->first_free = index + 1;
}

struct conn *conn_find(struct loop *loop, conn_id id) {
    size_t index = slot_index(id);
    struct conn *conn = index < loop->conns.count ? loop->conns.slots[index].conn : NULL;
    return conn != NULL && conn->id == id && !conn_is_closing(conn) ? conn : NULL;
}

struct loop *conn_id_loop(struct loops *loops, conn_id id) {
    return loops_at(loops, id & (LOOPS_MAX - 1));
}

static void describe_closing(const struct conn *conn, crk_error *err) {
    error_set(err, CRK_ENET, "%s %s: %s",
              conn->established ? "lost the connection to" : "cannot connect to", conn->name,
              conn->stream.reason);
}

void conn_fail_calls(struct conn *conn) {
    crk_error err;
    describe_closing(conn, &err);
    calls_fail(&conn->calls, &err);
}

static void on_closed(struct stream *stream) {
    struct conn *conn = CONTAINER_OF(stream, struct conn, stream);
    if (conn->seat != NULL && (stream->at_fault || stream->failure == EPROTO))
        log_limited(LOG_LEVEL_WARN, "closing the connection with %s: %s", conn->name,
                    stream->reason);
    else
        log_debug("the connection with %s ended: %s", conn->name, stream->reason);
    if (conn->seat != NULL) seat_leave(conn->seat);
    conn->seat = NULL;
    free_slot(&stream->loop->conns, slot_index(conn->id));
    conn_fail_calls(conn);
    list_remove(&conn->link);
    if (conn->established && conn->handlers.closed != NULL)
        conn->handlers.closed(conn->handlers.context, conn);
}

static void on_holding(struct stream *stream) {
    struct conn *conn = CONTAINER_OF(stream, struct conn, stream);
    if (conn->seat != NULL) seat_charge(conn->seat);
}

static void on_release(struct stream *stream) {
    free(CONTAINER_OF(stream, struct conn, stream));
}

struct conn *conn_create(struct loop *loop, const char *name, const struct conn_handlers *handlers,
                         const struct stream_limits *limits) {
    static const struct stream_handlers framing = {conn_receive, on_closed, on_release, on_holding};
    struct conn *conn = mem_alloc(sizeof *conn);
    stream_init(&conn->stream, loop, &framing, limits);
    list_init(&conn->link);
    snprintf(conn->name, sizeof conn->name, "%s", name);
    conn->id = take_slot(loop, conn);
    conn->handlers = *handlers;
    conn->frame_size_max = FRAME_SIZE_MAX;
    conn->header_size_max = FRAME_HEADER_SIZE_MAX;
    conn->calls.peer_name = conn->name;
    return conn;
}

void conn_establish(struct conn *conn, struct transport transport, const struct host *peer) {
    conn->peer = *peer;
    conn->established = true;
    stream_attach(&conn->stream, transport);
}

conn_id conn_get_id(const struct conn *conn) {
    return conn->id;
}

struct loop *conn_loop(const struct conn *conn) {
    return conn->stream.loop;
}

const struct host *conn_peer(const struct conn *conn) {
    return &conn->peer;
}

const char *conn_name(const struct conn *conn) {
    return conn->name;
}

bool conn_speaks_binary(const struct conn *conn) {
    return conn->binary;
}

size_t conn_backlog(const struct conn *conn) {
    return stream_backlog(&conn->stream);
}

void conn_close(struct conn *conn, const char *reason) {
    stream_close(&conn->stream, reason);
}

struct buf *conn_output(struct conn *conn) {
    return stream_output(&conn->stream);
}

void conn_write_parts(struct conn *conn, const struct slice *parts, size_t count) {
    stream_write_parts(&conn->stream, parts, count);
}

struct parcel {
    struct task task;
    struct loop *loop;
    conn_id id;
    struct buf frames;
};

static void deliver_parcel(struct task *task) {
    struct parcel *parcel = CONTAINER_OF(task, struct parcel, task);
    struct conn *conn = conn_find(parcel->loop, parcel->id);
    struct slice frames = buf_slice(&parcel->frames);
    if (conn != NULL) conn_write_parts(conn, &frames, 1);
    buf_free(&parcel->frames);
    free(parcel);
}

void conn_post(struct loops *loops, conn_id id, struct buf *frames) {
    struct parcel *parcel = mem_alloc(sizeof *parcel);
    *parcel = (struct parcel){{.run = deliver_parcel}, conn_id_loop(loops, id), id, *frames};
    *frames = (struct buf){0};
    loop_post(parcel->loop, &parcel->task);
}

static int check_callable(const struct conn *conn, crk_error *err) {
    if (conn_is_closing(conn)) {
        describe_closing(conn, err);
        return err->code;
    }
    if (conn->calls.count >= CONN_CALLS_MAX)
        return crk_fail(err, CRK_ELIMIT, "%d requests to %s await their replies already",
                        CONN_CALLS_MAX, conn->name);
    if (conn_backlog(conn) > CONN_BACKLOG_LIMIT)
        return crk_fail(err, CRK_ELIMIT, "over %d MiB wait to be sent to %s already",
                        CONN_BACKLOG_LIMIT / MIB, conn->name);
    return CRK_OK;
}

void conn_call_as(struct conn *conn, struct frame_writer *w, int32_t code, bool binary,
                  uint64_t timeout_ms, reply_callback *done, void *context) {
    crk_error err;
    if (check_callable(conn, &err) != CRK_OK) {
        call_refuse(conn_loop(conn), w, done, context, &err);
        return;
    }
    struct frame_head head = {
        .code = code,
        .opaque = calls_add(&conn->calls, conn_loop(conn), code, timeout_ms, done, context),
        .flag = done == NULL ? FRAME_FLAG_ONEWAY : 0,
        .binary = binary && code <= INT16_MAX, /* A binary header has 16 bits for it. */
    };
    frame_begin(w, conn_output(conn), &head);
}

void conn_call(struct conn *conn, struct frame_writer *w, int32_t code, uint64_t timeout_ms,
               reply_callback *done, void *context) {
    conn_call_as(conn, w, code, conn->binary, timeout_ms, done, context);
}
