#include "client/producer/transaction_verdict.h"

#include <stdlib.h>

#include "common/base/log.h"

struct verdict {
    struct task task;
    struct session *session;
    struct half half;
    bool commits;
    uint8_t texts[];
};

static void send_on_conn(struct conn *conn, const struct call *call) {
    if (conn == NULL) return;
    struct frame_writer w;
    conn_call(conn, &w, call->code, 0, NULL, NULL);
    call_write_fields(call, &w);
    frame_end(&w, 0);
}

static void send_on_loop(struct task *task) {
    struct verdict *v = CONTAINER_OF(task, struct verdict, task);
    const struct half *half = &v->half;
    struct call_field fields[] = {
        CALL_TEXT("producerGroup", session_group(v->session)),
        CALL_TEXT("topic", half->topic),
        CALL_TEXT("bname", half->broker_name),
        CALL_TEXT("msgId", half->id),
        CALL_TEXT("transactionId", half->id),
        CALL_INT("tranStateTableOffset", half->queue_offset),
        CALL_INT("commitLogOffset", half->log_offset),
        CALL_INT("commitOrRollback", v->commits ? SYS_FLAG_COMMIT : SYS_FLAG_ROLLBACK),
        CALL_TEXT("fromTransactionCheck", slice_text(half->conn != 0 ? "true" : "false"))};
    struct call call = {.code = REQ_END_TRANSACTION, CALL_FIELDS(fields)};
    crk_error err;
    if (half->conn != 0)
        send_on_conn(conn_find(session_loop(v->session), half->conn), &call);
    else if (remoting_call(session_remoting(v->session), half->address, &call, NULL, NULL, &err) !=
             CRK_OK)
        log_limited(LOG_LEVEL_WARN, "the verdict on message %.*s is left to a check: %s",
                    SLICE_ARG(half->id), err.message);
    free(v);
}

void verdict_send(struct session *s, const struct half *half, crk_verdict verdict) {
    if (verdict != CRK_COMMIT && verdict != CRK_ROLLBACK) return;
    struct slice address = slice_of(half->address, strlen(half->address) + 1);
    struct verdict *v = mem_alloc(sizeof *v + half->topic.size + half->id.size +
                                  half->broker_name.size + address.size);
    *v = (struct verdict){
        .task.run = send_on_loop, .session = s, .half = *half, .commits = verdict == CRK_COMMIT};
    uint8_t *room = v->texts;
    slice_relocate(&v->half.topic, &room);
    slice_relocate(&v->half.id, &room);
    slice_relocate(&v->half.broker_name, &room);
    slice_relocate(&address, &room);
    v->half.address = (const char *)address.data;
    loop_post(session_loop(s), &v->task);
}
