/* producer.c: a producer's life. */
#include "client/producer/producer.h"

#include <stdlib.h>

#include "client/producer/courier.h"
#include "client/producer/encoder.h"
#include "client/producer/request.h"
#include "client/producer/transaction_checks.h"
#include "common/base/clock.h"

/* The outermost producer that this thread is inside. Closing it from there, as a selector or
 * `execute` could, would wait for itself. */
static _Thread_local struct {
    const crk_producer *producer;
    size_t depth;
} inside;

int producer_enter(crk_producer *p, crk_error *err) {
    if (p == NULL) return crk_fail(err, CRK_EINVAL, "the producer is NULL");
    int status = outbox_enter(p->outbox, err);
    if (status == CRK_OK && inside.depth++ == 0) inside.producer = p;
    return status;
}

void producer_leave(crk_producer *p) {
    if (--inside.depth == 0) inside.producer = NULL;
    outbox_leave(p->outbox);
}

static int take_request(void *context, struct request *request, crk_error *err) {
    crk_producer *p = context;
    switch (request->frame->code) {
    case REQ_CHECK_TRANSACTION_STATE: return checks_take(p->checks, request, err);
    case REQ_PUSH_REPLY_MESSAGE_TO_CLIENT: return requests_take_reply(p->requests, request, err);
    default: return CRK_ENOTSUP;
    }
}

static int open_parts(crk_producer *p, const char *name_servers, const char *group,
                      crk_error *err) {
    const crk_options *options = p->options;
    struct session_role role = {.kind = SESSION_PRODUCER, .request = take_request, .context = p};
    int status = session_open(name_servers, group, options, &role, &p->session, err);
    if (status != CRK_OK) return status;
    status = outbox_create((size_t)options->send_buffer_count, (size_t)options->send_buffer_size,
                           &p->outbox, err);
    if (status != CRK_OK) {
        session_free(p->session);
        return status;
    }
    p->tracer =
        tracer_open(name_servers, options, (const char *)session_client_id(p->session).data);
    p->encoder = encoder_create(options, session_group(p->session));
    p->courier = courier_create(p->session, options, p->outbox, p->tracer);
    p->requests = requests_new();
    return CRK_OK;
}

crk_status crk_producer_open(const char *name_servers, const char *group,
                             const crk_options *options, crk_producer **out) {
    if (out == NULL) return status_invalid("`out` is NULL");
    crk_error err;
    crk_producer *p = mem_alloc(sizeof *p);
    p->options = options_copy(options);
    int status = open_parts(p, name_servers, group, &err);
    if (status != CRK_OK) {
        crk_options_free(p->options);
        free(p);
    } else {
        status = checks_start(p->session, p->options, p->tracer, &p->checks, &err);
        if (status == CRK_OK)
            checks_invite(p->checks);
        else
            crk_producer_close(p, 0);
    }
    *out = status == CRK_OK ? p : NULL;
    return status_report(status, &err);
}

crk_status crk_producer_flush(crk_producer *producer, int64_t timeout_ms) {
    if (producer != NULL && outbox_is_calling_back(producer->outbox))
        return status_invalid("a callback cannot flush its own producer");
    crk_error err;
    int status = producer_enter(producer, &err);
    if (status == CRK_OK) {
        status = outbox_flush(producer->outbox, (uint64_t)MAX(timeout_ms, 0), &err);
        producer_leave(producer);
    }
    return status_report(status, &err);
}

static uint64_t left_ms(uint64_t deadline_ms) {
    uint64_t now_ms = clock_monotonic_ms();
    return deadline_ms > now_ms ? deadline_ms - now_ms : 0;
}

crk_status crk_producer_close(crk_producer *producer, int64_t timeout_ms) {
    crk_producer *p = producer;
    if (p == NULL) return CRK_OK;
    if (p == inside.producer || outbox_is_calling_back(p->outbox) ||
        checks_is_calling_back(p->checks))
        return status_invalid("a callback cannot close its own producer");
    uint64_t deadline_ms = clock_monotonic_ms() + (uint64_t)MIN(MAX(timeout_ms, 0), INT32_MAX);
    crk_error err;
    outbox_shut(p->outbox);
    requests_close(p->requests);
    int status = outbox_flush(p->outbox, left_ms(deadline_ms), &err);
    courier_abort(p->courier);
    checks_stop(p->checks);
    if (left_ms(deadline_ms) > 0) session_leave(p->session, left_ms(deadline_ms));
    session_stop(p->session);
    outbox_drain(p->outbox);
    session_free(p->session);
    tracer_close(p->tracer, (int64_t)left_ms(deadline_ms));

    checks_free(p->checks);
    requests_free(p->requests);
    courier_free(p->courier);
    outbox_free(p->outbox);
    encoder_free(p->encoder);
    crk_options_free(p->options);
    free(p);
    return status_report(status, &err);
}
