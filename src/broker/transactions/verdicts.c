/* The two requests. A loop parses one and queues it, the chore acts, and the loop replies. */
#include <stdlib.h>

#include "broker/commit_wait.h"
#include "broker/metrics/traffic.h"
#include "broker/permissions/message.h"
#include "broker/transactions/internal.h"
#include "common/base/log.h"
#include "common/protocol/properties.h"
#include "store/office.h"

enum { PRODUCER_GROUP_MAX = 255, VERDICTS_PER_BATCH = 1024 };
enum verdict_kind { VERDICT_COMMIT, VERDICT_ROLLBACK, VERDICT_RESUME };

struct verdict {
    struct task task;
    struct transactions *t;
    struct loop *loop;
    struct reply_to reply_to;
    enum verdict_kind kind;
    int64_t log_offset, queue_offset;
    int64_t end;        /* To be readable before the reply. */
    crk_error *failure; /* Or NULL. */
    struct permit *permit;
    size_t group_size;
    uint8_t group[];
};

static void verdict_free(struct verdict *v) {
    v->t->verdict_count--;
    free(v->failure);
    permit_free(v->permit);
    free(v);
}

static void reply_on_loop(struct task *task) {
    struct verdict *v = CONTAINER_OF(task, struct verdict, task);
    if (v->failure != NULL)
        reply_error(v->loop, &v->reply_to, v->failure);
    else
        commit_wait_reply(v->t->needs.commit_wait, v->loop, &v->reply_to, v->end);
    verdict_free(v);
}

void verdict_finish(struct verdict *v, int64_t end, const crk_error *failure) {
    if (v->reply_to.oneway) {
        verdict_free(v);
        return;
    }
    v->end = end;
    if (failure != NULL) v->failure = memcpy(mem_alloc(sizeof *failure), failure, sizeof *failure);
    v->task.run = reply_on_loop;
    loop_post(v->loop, &v->task);
}

static int submit(struct transactions *t, const struct request *request,
                  const struct verdict *fields, struct slice group, crk_error *err) {
    struct verdict *v = mem_alloc(sizeof *v + group.size);
    *v = *fields;
    v->t = t;
    v->loop = request->loop;
    v->reply_to = request->reply_to;
    v->permit = permit_keep(request->permit);
    v->group_size = group.size;
    if (group.size > 0) memcpy(v->group, group.data, group.size);
    bool has_room = ++t->verdict_count <= VERDICTS_WAITING_MAX;
    uv_mutex_lock(&t->inbox_lock);
    bool accepted = t->accepting && has_room, was_empty = t->inbox.first == NULL;
    if (accepted) task_queue_push(&t->inbox, &v->task);
    uv_mutex_unlock(&t->inbox_lock);
    if (accepted) {
        if (was_empty) chore_request(t->chore, 0);
        return CRK_OK;
    }
    verdict_free(v);
    if (has_room) return crk_fail(err, CRK_EBUSY, "the transaction service is not running");
    error_set(err, CRK_EBUSY, "%d verdicts are waiting for the store; this one is left to a check",
              VERDICTS_WAITING_MAX);
    log_limited(LOG_LEVEL_WARN, "%s", err->message);
    return CRK_EBUSY;
}

int transactions_handle_end(void *service, struct request *request, crk_error *err) {
    struct args a = {request->frame, err, CRK_OK};
    struct verdict v = {0};
    struct slice group = args_text(&a, "producerGroup");
    v.queue_offset = args_int(&a, "tranStateTableOffset", 0, INT64_MAX);
    v.log_offset = args_int(&a, "commitLogOffset", 0, INT64_MAX);
    int64_t state = args_int(&a, "commitOrRollback", INT32_MIN, INT32_MAX);
    if (a.status != CRK_OK) return a.status;
    if (group.size > PRODUCER_GROUP_MAX)
        return crk_fail(err, CRK_EINVAL, "producerGroup is over %d bytes long", PRODUCER_GROUP_MAX);
    if (state == 0) {
        reply_ok(request->loop, &request->reply_to, SLICE_NONE);
        return CRK_OK;
    }
    if (state != SYS_FLAG_COMMIT && state != SYS_FLAG_ROLLBACK)
        return crk_fail(err, CRK_EINVAL,
                        "commitOrRollback must be 8 (commit), 12 (rollback) or 0 (unknown)");
    v.kind = state == SYS_FLAG_COMMIT ? VERDICT_COMMIT : VERDICT_ROLLBACK;
    return submit(service, request, &v, group, err);
}

int transactions_handle_resume(void *service, struct request *request, crk_error *err) {
    struct args a = {request->frame, err, CRK_OK};
    struct slice id = args_text(&a, "msgId");
    if (a.status != CRK_OK) return a.status;
    struct verdict v = {.kind = VERDICT_RESUME};
    struct host host;
    if (!message_id_parse(id, &host, &v.log_offset))
        return crk_fail(err, CRK_EINVAL, "msgId must be an offset message id");
    return submit(service, request, &v, SLICE_NONE, err);
}

static int read_from_topic(struct transactions *t, int64_t log_offset, const char *topic,
                           struct record *record, crk_error *err) {
    /* A send can be answered before its sync: after a timeout, or if it asked not to wait. */
    bool unsynced = log_offset >= store_readable_offset(t->store) &&
                    log_offset < store_appended_offset(t->store);
    int status = unsynced ? store_await_appended(t->store, COMMIT_BLOCK_MS_MAX, err) : CRK_OK;
    if (status == CRK_OK) status = store_read_at(t->reader, log_offset, record, err);
    if (status != CRK_OK) return status;
    if (slice_is(record->topic, topic) && record->queue_id == 0) return CRK_OK;
    return crk_fail(err, CRK_ENOTFOUND, "the message at log offset %jd is not in %s",
                    (intmax_t)log_offset, topic);
}

static int decide(struct transactions *t, struct verdict *v, crk_error *err) {
    struct record half;
    if (read_from_topic(t, v->log_offset, HALF_TOPIC, &half, err) != CRK_OK ||
        permit_check_message(v->permit, &half, err) != CRK_OK)
        return err->code;
    if (!slice_equal(properties_get(half.properties, PROPERTY_GROUP),
                     slice_of(v->group, v->group_size)))
        return crk_fail(err, RESULT_SYSTEM_ERROR, "producerGroup is not the half message's group");
    if (half.queue_offset != v->queue_offset)
        return crk_fail(err, RESULT_SYSTEM_ERROR,
                        "tranStateTableOffset is not the half message's queue offset");
    if (!ledger_is_open(&t->ledger, half.queue_offset))
        return crk_fail(err, RESULT_ILLEGAL_OPERATION,
                        "half message %jd is already decided, discarded or stored again",
                        (intmax_t)half.queue_offset);
    if (half.queue_offset - t->ledger.cursor >= LEDGER_SPAN_MAX)
        return crk_fail(err, CRK_EBUSY,
                        "an undecided half lies over %d before this one, which is left to a check",
                        LEDGER_SPAN_MAX);
    traffic_count_verdict(&half, v->kind == VERDICT_COMMIT);
    if (v->kind == VERDICT_COMMIT)
        closing_commit(t, &half, v);
    else
        closing_drop(t, half.queue_offset, v);
    return CRK_OK;
}

static int resume(struct transactions *t, struct verdict *v, crk_error *err) {
    closing_append(t, false);
    struct record discarded;
    if (read_from_topic(t, v->log_offset, DISCARD_TOPIC, &discarded, err) != CRK_OK ||
        permit_check_message(v->permit, &discarded, err) != CRK_OK)
        return err->code;
    if (cursors_was_resumed(t, v->log_offset))
        return crk_fail(err, RESULT_ILLEGAL_OPERATION, "that message has been resumed already");
    if (closing_add_copy(t, &discarded, SLICE(HALF_TOPIC), 0, err) != CRK_OK) return err->code;
    int status = store_append(t->store, &t->relay.batch);
    if (status != CRK_OK) *err = t->relay.batch.error;
    append_batch_truncate(&t->relay.batch, 0);
    if (status == CRK_OK) status = cursors_note_resumed(t, v->log_offset, err);
    if (status == CRK_OK) verdict_finish(v, store_appended_offset(t->store), NULL);
    return status;
}

bool verdicts_take(struct transactions *t) {
    for (size_t i = 0; i < VERDICTS_PER_BATCH && !relay_is_full(&t->relay); i++) {
        uv_mutex_lock(&t->inbox_lock);
        struct task *task = task_queue_pop(&t->inbox);
        uv_mutex_unlock(&t->inbox_lock);
        if (task == NULL) return false;
        struct verdict *v = CONTAINER_OF(task, struct verdict, task);
        crk_error err;
        if ((v->kind == VERDICT_RESUME ? resume : decide)(t, v, &err) == CRK_OK) continue;
        /* Most verdicts are one-way, so the log is the only place where this can show. */
        if (err.code != RESULT_ILLEGAL_OPERATION)
            log_limited(LOG_LEVEL_WARN, "a transaction request is refused: %s", err.message);
        verdict_finish(v, 0, &err);
    }
    return true;
}
