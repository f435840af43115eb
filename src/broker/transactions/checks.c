/* Rounds over the open halves, which ask producers for verdicts and give up on hopeless halves. */
#include "broker/clients/clients.h"
#include "broker/config.h"
#include "broker/transactions/internal.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/protocol/properties.h"

#define PROPERTY_IMMUNITY SLICE("CHECK_IMMUNITY_TIME_IN_SECONDS")

enum { SECOND_MS = 1000, HOUR_MS = 3600 * SECOND_MS };
/* A Java producer drops checks once 2,000 are queued, so a round is paced. */
enum { STEP_HALVES = 128, STEP_BYTES = MIB, STEP_PAUSE_MS = 25 };

static int64_t number_in(const struct record *half, struct slice key, int64_t absent) {
    int64_t value;
    bool valid = slice_to_i64(properties_get(half->properties, key), &value) && value >= 0;
    return valid ? MIN(value, INT32_MAX) : absent;
}

/* By our clock, which a producer's may be far from; but a copy is as old as its original. */
static int64_t age_ms(const struct record *half) {
    bool is_copy = properties_get(half->properties, PROPERTY_CHECKS).size > 0;
    int64_t since = is_copy ? MIN(MAX(half->born_ms, 0), half->store_ms) : half->store_ms;
    return clock_wall_ms() - since;
}

static int64_t age_limit_ms(const struct broker_config *config) {
    return MAX(config->reserved_hours * HOUR_MS, config->transaction_timeout_ms);
}

static int64_t immunity_ms(const struct broker_config *config, const struct record *half) {
    int64_t seconds = number_in(half, PROPERTY_IMMUNITY, -1);
    if (seconds < 0) return config->transaction_timeout_ms;
    return MIN(seconds * SECOND_MS, age_limit_ms(config));
}

/* The half as its producer sent it, in the place where it is stored. */
static int encode_for_producer(const struct record *half, int64_t checks, struct buf *out,
                               crk_error *err) {
    const struct slice replaced[] = {PROPERTY_TRAILER, PROPERTY_CHECKS};
    struct buf properties = {0}, count = {0};
    properties_add_except(&properties, half->properties, replaced, ARRAY_SIZE(replaced));
    buf_add_decimal(&count, checks);
    properties_add(&properties, PROPERTY_CHECKS, buf_slice(&count));
    struct record draft = *half;
    draft.topic = properties_get(half->properties, PROPERTY_REAL_TOPIC);
    draft.queue_id = (int32_t)number_in(half, PROPERTY_REAL_QUEUE, 0);
    draft.properties = buf_slice(&properties);
    size_t start = out->size;
    int status = record_encode(out, &draft, SLICE_NONE, err);
    if (status == CRK_OK)
        record_seal(out->data + start, half->queue_offset, half->log_offset, half->store_ms);
    buf_free(&properties);
    buf_free(&count);
    return status;
}

static int send_check(struct transactions *t, const struct record *half, int64_t checks,
                      const struct client_link *producer, crk_error *err) {
    char id[MESSAGE_ID_SIZE_MAX];
    struct slice offset_id =
        slice_of(id, message_id_format(id, &half->store_host, half->log_offset));
    struct slice key = properties_get(half->properties, PROPERTY_UNIQUE_KEY);
    struct buf out = {0};
    struct frame_writer w;
    frame_begin(&w, &out,
                &(struct frame_head){.code = REQ_CHECK_TRANSACTION_STATE,
                                     .flag = FRAME_FLAG_ONEWAY,
                                     .binary = producer->binary});
    frame_add_int(&w, "tranStateTableOffset", half->queue_offset);
    frame_add_int(&w, "commitLogOffset", half->log_offset);
    frame_add(&w, "msgId", key.size > 0 ? key : offset_id);
    frame_add(&w, "transactionId", key.size > 0 ? key : offset_id);
    frame_add(&w, "offsetMsgId", offset_id);
    frame_add(&w, "topic", properties_get(half->properties, PROPERTY_REAL_TOPIC));
    frame_add_text(&w, "bname", t->needs.config->broker_name);
    frame_body(&w);
    int status = encode_for_producer(half, checks, &out, err);
    if (status == CRK_OK) {
        frame_end(&w, 0);
        conn_post(t->needs.loops, producer->conn, &out);
    }
    buf_free(&out);
    return status;
}

static void discard(struct transactions *t, const struct record *half, int64_t checks) {
    log_limited(LOG_LEVEL_WARN,
                "half message %jd of group %.*s has no verdict after %jd checks: it moves to %s",
                (intmax_t)half->queue_offset,
                SLICE_ARG(properties_get(half->properties, PROPERTY_GROUP)), (intmax_t)checks,
                DISCARD_TOPIC);
    closing_move(t, half, SLICE(DISCARD_TOPIC), checks);
}

/* Whether a check was sent. */
static bool visit(struct transactions *t, const struct record *half) {
    const struct broker_config *config = t->needs.config;
    struct slice group = properties_get(half->properties, PROPERTY_GROUP);
    struct slice topic = properties_get(half->properties, PROPERTY_REAL_TOPIC);
    uint16_t own_checks = ledger_get(&t->ledger, half->queue_offset);
    int64_t checks = number_in(half, PROPERTY_CHECKS, 0) + own_checks, age = age_ms(half);
    bool due = age >= immunity_ms(config, half);
    struct client_link producer;
    bool reachable = due && clients_pick_producer(t->needs.clients, group, topic, &producer);
    bool hopeless =
        checks >= config->transaction_check_max || (!reachable && age >= age_limit_ms(config));
    crk_error err;
    if (group.size == 0 || topic.size == 0) {
        error_set(&err, CRK_EINVAL, "it is an undecided half without PGROUP or REAL_TOPIC");
        closing_set_aside(t, half, &err);
    } else if (due && hopeless) {
        discard(t, half, checks);
    } else if (t->ledger.closed_count > CARRY_DISTANCE &&
               t->pass_end - half->queue_offset > CARRY_DISTANCE) {
        closing_move(t, half, SLICE(HALF_TOPIC), checks);
    } else if (reachable) {
        ledger_set(&t->ledger, half->queue_offset, (uint16_t)(own_checks + 1));
        t->checks_unsaved = true;
        if (send_check(t, half, checks + 1, &producer, &err) == CRK_OK) return true;
        error_wrap(&err, "it is an undecided half that cannot be checked");
        closing_set_aside(t, half, &err);
    }
    return false;
}

/* Returns the bytes sent. */
static size_t visit_offset(struct transactions *t, int64_t offset) {
    struct record half;
    crk_error err;
    int status = store_read_one(t->reader, t->halves, offset, &half, &err);
    if (status == CRK_OK) return visit(t, &half) ? half.bytes.size : 0;
    log_limited(LOG_LEVEL_ERROR, "cannot check half message %jd: %s", (intmax_t)offset,
                err.message);
    if (status == CRK_ENOTFOUND) closing_drop(t, offset, NULL);
    return 0;
}

static uint64_t continue_round(struct transactions *t) {
    /* Checks whose answers cannot be stored would be used up for nothing. */
    crk_error err;
    int pressure = store_pressure(t->store, 1, &err);
    if (pressure == CRK_EBUSY) return STEP_PAUSE_MS;
    if (pressure != CRK_OK) t->pass_offset = t->pass_end;
    size_t sent = 0;
    for (size_t i = 0; i < STEP_HALVES && sent < STEP_BYTES && !relay_is_full(&t->relay); i++) {
        t->pass_offset = ledger_next_open(&t->ledger, t->pass_offset);
        if (t->pass_offset >= t->pass_end) break;
        sent += visit_offset(t, t->pass_offset++);
    }
    return sent > 0 ? STEP_PAUSE_MS : 0;
}

uint64_t checks_step(struct transactions *t, uint64_t now_ms) {
    uint64_t interval_ms = (uint64_t)t->needs.config->transaction_check_interval_ms;
    int64_t end = queue_max_offset(t->halves);
    if (t->ledger.cursor >= end) {
        t->pass_due_ms = 0;
        t->pass_offset = t->pass_end = 0;
        return CHORE_IDLE;
    }
    if (t->pass_due_ms == 0) t->pass_due_ms = now_ms + interval_ms;
    if (now_ms < t->pass_due_ms) return t->pass_due_ms - now_ms;
    if (t->pass_offset >= t->pass_end) {
        t->pass_offset = t->ledger.cursor;
        t->pass_end = MIN(end, t->ledger.cursor + LEDGER_SPAN_MAX);
    }
    uint64_t pause_ms = continue_round(t);
    if (ledger_next_open(&t->ledger, t->pass_offset) >= t->pass_end) {
        t->pass_offset = t->pass_end;
        pause_ms = interval_ms;
    }
    t->pass_due_ms = now_ms + pause_ms;
    return pause_ms;
}
