/* request.h: a request being handled, and its reply, now or later. A one-way request's reply is
 * written to nowhere, so handlers need not care.
 * Thread: the connection's loop, unless a function says "any thread". */
#ifndef CROCKET_COMMON_NET_REQUEST_H
#define CROCKET_COMMON_NET_REQUEST_H

#include "common/net/conn.h"
#include "common/protocol/codes.h"

/* All that a later reply needs. A plain value. */
struct reply_to {
    conn_id conn;
    int32_t opaque;
    bool oneway, binary;
    /* For the reply observer: */
    bool has_waited; /* It was a long poll that found nothing at first. */
    int32_t code;
    uint64_t received_ns; /* 0 unless there was an observer. */
    uint32_t ticket;      /* For the reply witness; 0 if it need not hear of this reply. */
};

struct request {
    struct loop *loop;
    struct conn *conn;
    const struct frame *frame;
    struct reply_to reply_to;
    /* The rest is zero without access control, and lasts until the handler returns. */
    struct slice user; /* Whose signature it bears; empty if its address alone admitted it. */
    bool is_admin;
    const struct permit *permit; /* See access/gate.h. */
};

/* `service` is the feature that the request table names. Returns CRK_OK having replied, or having
 * arranged to. Otherwise it has not, and the dispatcher answers with reply_error. */
typedef int request_handler(void *service, struct request *request, crk_error *err);

struct request request_of(struct conn *conn, const struct frame *frame);

/* Begins the reply; the caller adds to `w` and calls frame_end before returning to the loop.
 * Returns the connection, or NULL if the reply goes nowhere. `remark` may be NULL. */
struct conn *reply_begin(struct frame_writer *w, struct loop *loop, const struct reply_to *to,
                         int32_t result, const char *remark);

/* Whole replies without fields. A body too large for a frame becomes an error that says so. */
void reply_ok(struct loop *loop, const struct reply_to *to, struct slice body);
/* A positive code is the result itself. CRK_EINVAL gives RESULT_INVALID_PARAMETER, CRK_ENOTSUP
 * RESULT_NOT_SUPPORTED, CRK_EBUSY and CRK_ENOSPC RESULT_SERVICE_NOT_AVAILABLE, and any other
 * RESULT_SYSTEM_ERROR. */
void reply_error(struct loop *loop, const struct reply_to *to, const crk_error *err);
/* In Apache's words, and then the feature that is missing if it is one of Apache's. */
void reply_not_supported(const struct request *request);

/* Any thread. As reply_begin, into `out`, which then goes to conn_post unless `to` is one-way. */
void reply_begin_in(struct frame_writer *w, struct buf *out, const struct reply_to *to,
                    int32_t result, const char *remark);

/* Hears of each reply that a loop begins, anywhere in the process. Any thread may set it. */
typedef void reply_observer(const struct reply_to *to, int32_t result);
void reply_observe(reply_observer *observer);
/* Tells it of a reply that was made with reply_begin_in. */
void reply_report(const struct reply_to *to, int32_t result);

/* Hears the result of each reply with a ticket, on the thread that begins that reply. */
typedef void reply_witness(uint32_t ticket, int32_t result);
void reply_set_witness(reply_witness *witness); /* Before any ticket is given. */
/* Tells it of a reply that was begun without its ticket, as it might have been taken back. */
void reply_testify(const struct reply_to *to, int32_t result);

#endif
