#include <stdlib.h>

#include "access/gate.h"
#include "broker/readers/readers.h"

struct cold_lookup {
    struct cold_read cold;
    lookup_function *function;
    void *service;
    struct frame *frame;
    struct permit *permit;
    struct reply_to reply_to;
    struct buf reply;
    int status;
    crk_error error;
};

/* Leaves a whole reply in `out` if it succeeds. */
static int compose(lookup_function *function, struct lookup lookup, const struct reply_to *to,
                   struct buf *out, crk_error *err) {
    struct frame_writer w;
    struct reply_to tentative = *to;
    tentative.ticket = 0;
    reply_begin_in(&w, out, &tentative, RESULT_OK, NULL);
    lookup.reply = &w;
    int status = function(&lookup, err);
    store_reader_release(lookup.reader);
    if (status != CRK_OK) return status;
    frame_end(&w, 0);
    if (out->size > FRAME_SIZE_MAX)
        return crk_fail(err, CRK_ELIMIT, "the reply has %zu bytes; a frame holds at most %d",
                        out->size, FRAME_SIZE_MAX);
    return CRK_OK;
}

static void deliver(struct conn *conn, const struct reply_to *to, const struct buf *reply) {
    struct slice whole = buf_slice(reply);
    reply_report(to, RESULT_OK);
    reply_testify(to, RESULT_OK);
    if (conn != NULL && !to->oneway) conn_write_parts(conn, &whole, 1);
}

static void cold_lookup_free(struct cold_lookup *c) {
    buf_free(&c->reply);
    free(c->frame);
    permit_free(c->permit);
    free(c);
}

static void read_cold(struct cold_read *cold, struct store_reader *reader) {
    struct cold_lookup *c = CONTAINER_OF(cold, struct cold_lookup, cold);
    struct lookup lookup = {
        .service = c->service, .frame = c->frame, .reader = reader, .permit = c->permit};
    c->status = compose(c->function, lookup, &c->reply_to, &c->reply, &c->error);
}

static void finish_cold(struct cold_read *cold) {
    struct cold_lookup *c = CONTAINER_OF(cold, struct cold_lookup, cold);
    struct conn *conn = conn_find(cold->loop, c->reply_to.conn);
    /* The connection's own brake cannot hold back requests that it has already let through. */
    if (conn != NULL && conn_backlog(conn) > CONN_BACKLOG_MAX && c->reply.size > KIB)
        c->status = crk_fail(&c->error, RESULT_SYSTEM_BUSY, "earlier replies are still unread");
    if (c->status == CRK_OK)
        deliver(conn, &c->reply_to, &c->reply);
    else
        reply_error(cold->loop, &c->reply_to, &c->error);
    cold_lookup_free(c);
}

int readers_look_up_cold(struct readers *readers, struct request *request,
                         lookup_function *function, void *service, crk_error *err) {
    struct frame without_body = *request->frame;
    without_body.body = SLICE_NONE;
    struct cold_lookup *c = mem_alloc(sizeof *c);
    *c = (struct cold_lookup){.cold = {.read = read_cold, .done = finish_cold},
                              .function = function,
                              .service = service,
                              .frame = frame_clone(&without_body),
                              .permit = permit_keep(request->permit),
                              .reply_to = request->reply_to};
    int status = readers_submit(readers, request->loop, &c->cold, err);
    if (status != CRK_OK) cold_lookup_free(c);
    return status;
}

int readers_look_up(struct readers *readers, struct request *request, lookup_function *function,
                    void *service, crk_error *err) {
    struct lookup lookup = {.service = service,
                            .frame = request->frame,
                            .reader = readers_of_loop(readers, request->loop),
                            .permit = request->permit};
    struct buf reply = {0};
    int status = compose(function, lookup, &request->reply_to, &reply, err);
    if (status == CRK_OK) deliver(request->conn, &request->reply_to, &reply);
    buf_free(&reply);
    if (status != CRK_EBUSY) return status;
    return readers_look_up_cold(readers, request, function, service, err);
}
