/* Appends what closes a half: its copy, if it has one, joined to its op. A copy names the half in
 * its prepared offset, so that recovery can write an op that a crash has cut off. */
#include <stdio.h>

#include "broker/metrics/traffic.h"
#include "broker/transactions/internal.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/protocol/properties.h"

enum { DECIMAL_SIZE = 24, OWED_BATCH = 1024 };

static struct slice decimal(char text[DECIMAL_SIZE], int64_t value) {
    return slice_of(text, (size_t)snprintf(text, DECIMAL_SIZE, "%jd", (intmax_t)value));
}

/* One bare offset an op is the form that every version of Apache reads. */
static void add_op(struct transactions *t, int64_t offset, bool joined) {
    char text[DECIMAL_SIZE];
    struct record op = {
        .topic = SLICE(OP_TOPIC), .body = decimal(text, offset), .born_ms = clock_wall_ms()};
    struct relay_edit tag = {PROPERTY_TAGS, OP_TAG};
    crk_error err;
    if (joined && relay_add(&t->relay, &op, &tag, 1, true, &err) == CRK_OK) return;
    CRK_ASSERT(relay_add(&t->relay, &op, &tag, 1, false, &err) == CRK_OK);
}

/* The half's copy, if it has one, is the batch's item number `first`. */
static void close_half(struct transactions *t, int64_t offset, size_t first,
                       struct verdict *verdict) {
    add_op(t, offset, t->relay.batch.count > first);
    ARRAY_RESERVE(t->closings, t->closing_capacity, t->closing_count + 1);
    t->closings[t->closing_count++] =
        (struct closing){offset, ledger_get(&t->ledger, offset), first, verdict};
    ledger_set(&t->ledger, offset, LEDGER_CLOSED);
}

void closing_drop(struct transactions *t, int64_t offset, struct verdict *verdict) {
    close_half(t, offset, t->relay.batch.count, verdict);
}

void closing_commit(struct transactions *t, const struct record *half, struct verdict *verdict) {
    size_t first = t->relay.batch.count;
    struct record copy = *half;
    copy.sys_flag = (half->sys_flag & ~SYS_FLAG_TRANSACTION_MASK) | SYS_FLAG_COMMIT;
    copy.prepared_offset = half->log_offset;
    relay_release(&t->relay, &copy, NULL, 0);
    close_half(t, half->queue_offset, first, verdict);
}

void closing_set_aside(struct transactions *t, const struct record *half, const crk_error *cause) {
    size_t first = t->relay.batch.count;
    struct record copy = *half;
    copy.prepared_offset = half->log_offset;
    relay_set_aside(&t->relay, &copy, cause);
    close_half(t, half->queue_offset, first, NULL);
}

int closing_add_copy(struct transactions *t, const struct record *source, struct slice topic,
                     int64_t checks, crk_error *err) {
    char count[DECIMAL_SIZE], origin[DECIMAL_SIZE];
    struct record copy = *source;
    copy.topic = topic;
    copy.queue_id = 0;
    copy.prepared_offset = source->log_offset;
    /* Apache would take the op of the first offset for this half's own. */
    struct relay_edit edits[] = {{PROPERTY_CHECKS, decimal(count, checks)},
                                 {PROPERTY_FIRST_OFFSET, SLICE_NONE},
                                 {PROPERTY_RENEWED_FROM, SLICE_NONE}};
    if (slice_is(topic, HALF_TOPIC)) edits[2].value = decimal(origin, source->log_offset);
    return relay_add(&t->relay, &copy, edits, ARRAY_SIZE(edits), false, err);
}

void closing_move(struct transactions *t, const struct record *half, struct slice topic,
                  int64_t checks) {
    size_t first = t->relay.batch.count;
    crk_error err;
    if (closing_add_copy(t, half, topic, checks, &err) == CRK_OK)
        close_half(t, half->queue_offset, first, NULL);
    else
        closing_set_aside(t, half, &err);
}

void closing_owe(struct transactions *t, int64_t offset) {
    ledger_set(&t->ledger, offset, LEDGER_CLOSED);
    ARRAY_RESERVE(t->owed, t->owed_capacity, t->owed_count + 1);
    t->owed[t->owed_count++] = offset;
}

/* `refusal` is set if the batch never reached the store. */
static void settle(struct transactions *t, const struct closing *c, const crk_error *refusal) {
    const struct append_batch *batch = &t->relay.batch;
    const struct append_item *item = &batch->items[c->item];
    if (refusal == NULL && item->status == CRK_OK) {
        /* A copy that fills a segment has its op in the next, and a write of its own. */
        const struct append_item *op = item->queue == t->ops ? item : item + 1;
        if (op->status != CRK_OK) closing_owe(t, c->offset);
        if (c->verdict != NULL) verdict_finish(c->verdict, store_appended_offset(t->store), NULL);
        return;
    }
    crk_error cause = refusal != NULL ? *refusal : batch->error;
    if (refusal == NULL && item->status == CRK_ENOTFOUND)
        error_set(&cause, RESULT_TOPIC_NOT_EXIST, "its topic has just been deleted");
    error_wrap(&cause, "half message %jd stays undecided", (intmax_t)c->offset);
    log_limited(LOG_LEVEL_WARN, "%s", cause.message);
    ledger_set(&t->ledger, c->offset, c->state_before);
    if (c->verdict != NULL) verdict_finish(c->verdict, 0, &cause);
}

bool closing_append(struct transactions *t, bool may_wait) {
    struct append_batch *batch = &t->relay.batch;
    if (batch->count == 0) return true;
    crk_error err;
    int pressure = store_pressure(t->store, batch->bytes.size, &err);
    if (pressure == CRK_EBUSY && may_wait) return false;
    bool refused = pressure != CRK_OK && pressure != CRK_EBUSY;
    if (!refused) {
        store_append(t->store, batch);
        traffic_count_appended(SERIES_STORED, batch);
    }
    for (size_t i = 0; i < t->closing_count; i++) settle(t, &t->closings[i], refused ? &err : NULL);
    t->closing_count = 0;
    append_batch_truncate(batch, 0);
    return true;
}

bool closing_pay_owed(struct transactions *t) {
    struct append_batch *batch = &t->relay.batch;
    CRK_ASSERT(batch->count == 0);
    while (t->owed_count > 0) {
        size_t count = MIN(t->owed_count, OWED_BATCH);
        for (size_t i = t->owed_count - count; i < t->owed_count; i++) add_op(t, t->owed[i], false);
        int status = store_append(t->store, batch);
        append_batch_truncate(batch, 0);
        if (status != CRK_OK) {
            log_limited(LOG_LEVEL_ERROR, "cannot store transaction ops: %s", batch->error.message);
            return false;
        }
        t->owed_count -= count;
    }
    return true;
}
