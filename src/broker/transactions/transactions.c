/* The service's life, its chore, and its stake in old segments. */
#include <stdlib.h>

#include "broker/expiry/expiry.h"
#include "broker/transactions/internal.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "store/retention/retention.h"

enum { SAVE_DELAY_MS = 1000, BUSY_RETRY_MS = 5, FAILURE_RETRY_MS = 1000 };

static void advance(struct transactions *t) {
    int64_t min = queue_min_offset(t->halves), lost = 0;
    for (int64_t at = 0; (at = ledger_next_open(&t->ledger, at)) < min; at++) lost++;
    if (lost > 0)
        log_error("%jd undecided half messages were deleted to free disk space", (intmax_t)lost);
    ledger_advance(&t->ledger, min);
    t->held_from = t->ledger.cursor;
    t->closed = t->ledger.cursor + (int64_t)t->ledger.closed_count;
}

int64_t transactions_open_count(struct transactions *t) {
    int64_t closed = t->closed;
    return MAX(queue_max_offset(t->halves) - closed, 0);
}

/* With an empty batch. False if it is to be tried again. */
static bool save(struct transactions *t) {
    advance(t);
    if (!closing_pay_owed(t)) return false;
    crk_error err;
    if (cursors_save(t, &err) == CRK_OK) return true;
    if (err.code != CRK_EREADONLY) log_limited(LOG_LEVEL_ERROR, "%s", err.message);
    return false;
}

static uint64_t save_when_due(struct transactions *t, uint64_t now_ms) {
    if (!cursors_are_unsaved(t)) return CHORE_IDLE;
    if (t->save_due_ms == 0) t->save_due_ms = now_ms + SAVE_DELAY_MS;
    if (now_ms < t->save_due_ms) return t->save_due_ms - now_ms;
    t->save_due_ms = 0;
    return save(t) ? CHORE_IDLE : FAILURE_RETRY_MS;
}

static uint64_t step(struct transactions *t) {
    if (!closing_append(t, true)) return BUSY_RETRY_MS;
    bool paid = closing_pay_owed(t);
    bool more = verdicts_take(t);
    if (!closing_append(t, true)) return BUSY_RETRY_MS;
    advance(t);
    uint64_t now_ms = clock_monotonic_ms(), check_ms = checks_step(t, now_ms);
    if (!closing_append(t, true)) return BUSY_RETRY_MS;
    advance(t);
    uint64_t save_ms = save_when_due(t, now_ms);
    /* While a round is planned, new halves are no news. */
    t->wake_beyond = check_ms == CHORE_IDLE ? t->ledger.cursor : INT64_MAX;
    transactions_progress(t);
    if (!paid) save_ms = MIN(save_ms, FAILURE_RETRY_MS);
    return more ? 0 : MIN(check_ms, save_ms);
}

static uint64_t run(void *context) {
    struct transactions *t = context;
    uint64_t delay_ms = CHORE_IDLE;
    uv_mutex_lock(&t->run_lock);
    if (t->started) {
        delay_ms = step(t);
        store_reader_release(t->reader);
    }
    uv_mutex_unlock(&t->run_lock);
    return delay_ms;
}

void transactions_progress(struct transactions *t) {
    int64_t seen = t->wake_beyond;
    if (queue_max_offset(t->halves) > seen &&
        atomic_compare_exchange_strong(&t->wake_beyond, &seen, INT64_MAX))
        chore_request(t->chore, 0);
}

int transactions_list_open(struct transactions *t, int64_t from, struct open_half *halves,
                           size_t *count, crk_error *err) {
    int64_t end = queue_max_offset(t->halves);
    size_t found = 0;
    uv_mutex_lock(&t->run_lock);
    bool started = t->started;
    for (; started && found < *count && (from = ledger_next_open(&t->ledger, from)) < end; from++)
        halves[found++] = (struct open_half){from, ledger_get(&t->ledger, from)};
    uv_mutex_unlock(&t->run_lock);
    *count = found;
    return started ? CRK_OK : crk_fail(err, CRK_EBUSY, "the transaction service is stopped");
}

/* Ops follow their halves in the log, so this keeps them too. */
static int64_t lowest_needed(void *context) {
    struct transactions *t = context;
    int64_t from = t->held_from, end = queue_max_offset(t->halves), lowest = INT64_MAX;
    if (from >= end) return lowest;
    struct store_reader *reader = store_reader_create(t->store, true);
    for (from = MAX(from, queue_min_offset(t->halves)); from < end && lowest == INT64_MAX; from++) {
        struct record half;
        crk_error err;
        int status = store_read_one(reader, t->halves, from, &half, &err);
        if (status != CRK_ENOTFOUND) lowest = status == CRK_OK ? half.log_offset : 0;
    }
    store_reader_free(reader);
    return lowest;
}

struct transactions *transactions_create(const struct transaction_needs *needs) {
    struct transactions *t = mem_alloc(sizeof *t);
    t->needs = *needs;
    t->store = needs->relay.store;
    t->relay.needs = needs->relay;
    t->halves = store_queue(t->store, SLICE(HALF_TOPIC), 0);
    t->ops = store_queue(t->store, SLICE(OP_TOPIC), 0);
    t->wake_beyond = INT64_MAX;
    t->reader = store_reader_create(t->store, true);
    CRK_ASSERT(uv_mutex_init(&t->inbox_lock) == 0 && uv_mutex_init(&t->run_lock) == 0);
    t->chore = chore_start("transactions", run, t);
    expiry_add_master_holder(
        needs->expiry, &(struct retention_holder){.lowest_needed = lowest_needed, .context = t});
    return t;
}

static void set_accepting(struct transactions *t, bool accepting) {
    uv_mutex_lock(&t->inbox_lock);
    t->accepting = accepting;
    uv_mutex_unlock(&t->inbox_lock);
}

static void forget(struct transactions *t) {
    store_reader_release(t->reader);
    ledger_free(&t->ledger);
    table_free(&t->resumed, NULL);
    t->owed_count = 0;
    t->save_due_ms = t->pass_due_ms = 0;
    t->pass_offset = t->pass_end = 0;
    t->started = false;
}

/* Each damaged queue file that a pass meets is rebuilt, and costs one more pass. */
static int recover_past_damage(struct transactions *t, crk_error *err) {
    enum { PASSES_MAX = 64 };
    int status = recover_ledger(t, err);
    for (int pass = 1; status == CRK_ECORRUPT && pass < PASSES_MAX; pass++) {
        forget(t);
        status = store_await_rebuild(t->store, err);
        if (status == CRK_OK) status = recover_ledger(t, err);
    }
    return status;
}

int transactions_start(struct transactions *t, crk_error *err) {
    uv_mutex_lock(&t->run_lock);
    CRK_ASSERT(!t->started);
    int status = recover_past_damage(t, err);
    if (status == CRK_OK) {
        save(t); /* A full disk must not stop the start: the chore tries again. */
        store_reader_release(t->reader);
        t->started = true;
        set_accepting(t, true);
        chore_request(t->chore, 0);
    } else {
        forget(t);
    }
    uv_mutex_unlock(&t->run_lock);
    return status;
}

void transactions_stop(struct transactions *t) {
    set_accepting(t, false);
    uv_mutex_lock(&t->run_lock);
    if (t->started) {
        for (bool more = true; more; closing_append(t, false)) more = verdicts_take(t);
        save(t);
        forget(t);
    }
    uv_mutex_unlock(&t->run_lock);
}

void transactions_free(struct transactions *t) {
    if (t == NULL) return;
    chore_free(t->chore);
    forget(t);
    store_reader_free(t->reader);
    relay_free(&t->relay);
    free(t->closings);
    free(t->owed);
    uv_mutex_destroy(&t->inbox_lock);
    uv_mutex_destroy(&t->run_lock);
    free(t);
}
