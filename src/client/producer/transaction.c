/* transaction.c: a transactional send: the half message, the local transaction, and the verdict. */
#include "client/producer/encoder.h"
#include "client/producer/producer.h"
#include "client/producer/transaction_checks.h"
#include "client/producer/transaction_verdict.h"
#include "client/trace/trace.h"
#include "common/base/clock.h"
#include "common/protocol/properties.h"

static int check_sendable(const crk_producer *p, const crk_message *message, crk_error *err) {
    static const char *const delays[] = {"DELAY", "TIMER_DELIVER_MS", "TIMER_DELAY_MS",
                                         "TIMER_DELAY_SEC"};
    /* It would reach its requester at once, whatever the verdict. */
    if (slice_is(slice_text(crk_message_property(message, "MSG_TYPE")), "reply"))
        return crk_fail(err, CRK_EINVAL, "a reply cannot be a transaction's message");
    if (p->checks == NULL)
        return crk_fail(err, CRK_EINVAL, "a transaction needs crk_options_set_checker");
    for (size_t i = 0; i < ARRAY_SIZE(delays); i++)
        if (crk_message_property(message, delays[i]) != NULL)
            return crk_fail(err, CRK_EINVAL, "a transaction's message cannot be delayed");
    return CRK_OK;
}

static int send_half(crk_producer *p, const crk_message *message, struct slice id,
                     struct stored *stored, crk_error *err) {
    struct buf properties = {0};
    properties_add(&properties, SLICE("TRAN_MSG"), SLICE("true"));
    properties_add(&properties, SLICE("PGROUP"), session_group(p->session));
    struct send_extras extras = {
        .properties = buf_slice(&properties), .id = id, .sys_flag = SYS_FLAG_PREPARED};
    int status = producer_send(p, message, &extras, stored, err);
    buf_free(&properties);
    return status;
}

static void conclude(crk_producer *p, const crk_message *message, const struct stored *stored,
                     crk_verdict verdict) {
    char room[NAMESPACE_NAME_SIZE];
    struct half half = {.topic =
                            namespace_wrap(session_namespace(p->session), message->topic, room),
                        .id = slice_text(stored->receipt->id),
                        .broker_name = slice_text(stored->receipt->queue.broker),
                        .queue_offset = stored->receipt->offset,
                        .log_offset = stored->log_offset,
                        .address = stored->address};
    verdict_send(p->session, &half, verdict);
    trace_verdict(p->tracer, session_group(p->session), message, stored->address, verdict, false);
}

/* Were the half lost after the local commit, nothing would ever be delivered or checked. */
static int decide(crk_producer *p, const crk_message *message, const struct stored *stored,
                  crk_verdict_fn *execute, void *context, crk_error *err) {
    if (stored->log_offset < 0)
        return crk_fail(err, CRK_EPROTO, "%s did not say where it stored the message",
                        stored->address);
    struct slice id = slice_text(stored->receipt->id);
    bool is_safe = stored->receipt->durability == CRK_SEND_OK;
    crk_message *sent = crk_message_copy(message);
    message_put_property(sent, PROPERTY_UNIQUE_KEY, id);
    conclude(p, sent, stored, is_safe ? execute(context, sent) : CRK_ROLLBACK);
    crk_message_free(sent);
    if (is_safe) return CRK_OK;
    return crk_fail(err, CRK_EBUSY, "%s could not %s the message in time, so it was rolled back",
                    stored->address,
                    stored->receipt->durability == CRK_FLUSH_DISK_TIMEOUT ? "flush" : "replicate");
}

/* A check can overtake a slow reply to the half. The checker would find no local transaction and
 * roll back a message that is about to be committed, so the hold begins before the send. */
static int transact(crk_producer *p, const crk_message *message, crk_verdict_fn *execute,
                    void *context, struct stored *stored, crk_error *err) {
    char room[UNIQUE_KEY_SIZE];
    struct slice id = encoder_next_id(p->encoder, clock_wall_ms(), room);
    checks_hold(p->checks, id);
    int status = send_half(p, message, id, stored, err);
    if (status == CRK_OK) status = decide(p, message, stored, execute, context, err);
    checks_release(p->checks, id);
    return status;
}

crk_status crk_producer_send_transaction(crk_producer *producer, const crk_message *message,
                                         crk_verdict_fn *execute, void *context,
                                         crk_receipt **out) {
    if (out != NULL) *out = NULL;
    if (message == NULL || execute == NULL)
        return status_invalid("the message or `execute` is NULL");
    crk_error err;
    int status = producer_enter(producer, &err);
    if (status != CRK_OK) return status_report(status, &err);
    struct stored stored = {0};
    status = check_sendable(producer, message, &err);
    if (status == CRK_OK) status = transact(producer, message, execute, context, &stored, &err);
    producer_leave(producer);
    if (status == CRK_OK && out != NULL)
        *out = stored.receipt;
    else
        crk_receipt_free(stored.receipt);
    return status_report(status, &err);
}
