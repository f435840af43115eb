#include "store/retention/retention.h"

#include <stdlib.h>

#include "common/base/log.h"
#include "store/retention/expire.h"
#include "store/retention/reserve.h"
#include "store/retention/survey.h"

/* Between rounds while there is more to delete, or while sends wait for space. */
enum { ROUND_PAUSE_MS = 1000 };

struct retention {
    struct store *store;
    struct retention_rules rules;
    struct retention_rules *_Atomic next_rules; /* Owned; the next round takes them. */
    struct retention_holder holders[RETENTION_HOLDERS_MAX];
    size_t holder_count;
    struct survey survey;
    struct chore *chore;
    _Atomic bool expiry_requested, sweep_due;
};

#define FOR_EACH_HOLDER(holder, r)                                                                 \
    for (const struct retention_holder *holder = (r)->holders;                                     \
         (holder) < (r)->holders + (r)->holder_count; (holder)++)

static int64_t lowest_needed(const struct retention_holder *holder) {
    return holder->lowest_needed != NULL ? holder->lowest_needed(holder->context) : INT64_MAX;
}

static int64_t min_after(const struct retention *r, size_t count) {
    return count > 0 ? r->survey.old[count - 1].next_base : r->store->min;
}

/* Tells the holders of the plan. Returns how many segments go, and whether any had to wait. */
static size_t consult_holders(struct retention *r, const struct retention_plan *plan, bool *waits) {
    size_t count = MAX(plan->expired, plan->forced);
    bool wants_time[RETENTION_HOLDERS_MAX] = {0};
    if (count == 0) return 0;
    FOR_EACH_HOLDER(holder, r) {
        if (holder->let_go != NULL && !holder->let_go(holder->context, min_after(r, count)))
            *waits = wants_time[holder - r->holders] = true;
    }
    if (*waits) count = plan->forced;
    int64_t log_min = min_after(r, count);
    FOR_EACH_HOLDER(holder, r) {
        if (count > 0 && holder->overruled != NULL &&
            (wants_time[holder - r->holders] || lowest_needed(holder) < log_min))
            holder->overruled(holder->context, log_min);
    }
    return count;
}

static int expire_segments(struct retention *r, const struct retention_plan *plan, size_t count,
                           crk_error *err) {
    struct expired_ranges ranges = {0};
    int64_t log_min = min_after(r, count);
    int status = expire_raise_min(r->store, log_min, &ranges, err);
    if (status == CRK_OK && count > plan->expired)
        log_warn("deleting %zu segments, up to log offset %jd, whatever their age: %s", count,
                 (intmax_t)log_min, plan->forced_by);
    else if (status == CRK_OK)
        log_info("deleting %zu expired segments, up to log offset %jd", count, (intmax_t)log_min);
    FOR_EACH_HOLDER(holder, r) {
        if (holder->expired != NULL && ranges.count > 0)
            holder->expired(holder->context, ranges.items, ranges.count);
    }
    free(ranges.items);
    r->sweep_due = true;
    return status;
}

static int clean(struct retention *r, bool *more, crk_error *err) {
    struct retention_figures *figures = &r->survey.figures;
    survey_take(&r->survey, r->store, &r->rules);
    figures->requested = atomic_exchange(&r->expiry_requested, false);
    figures->held_from = INT64_MAX;
    FOR_EACH_HOLDER(holder, r) {
        int64_t needed = lowest_needed(holder);
        figures->held_from = MIN(figures->held_from, needed);
    }
    struct retention_plan plan = policy_plan(&r->rules, figures);
    size_t count = consult_holders(r, &plan, more);
    *more = *more || count >= RETENTION_BATCH_MAX;
    if (*more && figures->requested) r->expiry_requested = true;
    int status = count > 0 ? expire_segments(r, &plan, count, err) : CRK_OK;
    if (status == CRK_OK) status = expire_remove_segments(r->store, err);
    if (status == CRK_OK && atomic_exchange(&r->sweep_due, false)) {
        status = expire_remove_derived(r->store, err);
        if (status != CRK_OK) r->sweep_due = true;
    }
    return status;
}

/* Returns whether sends are refused. */
static bool guard_space(struct retention *r) {
    struct store *store = r->store;
    survey_take(&r->survey, store, &r->rules);
    reserve_fill(store, &r->survey.figures.root.space);
    crk_error cause;
    bool was_refusing = store->obstacles[OBSTACLE_SPACE].present;
    bool refusing = policy_admit(&r->rules, &r->survey.figures, was_refusing, &cause) != CRK_OK;
    if (refusing)
        obstacle_raise(store, OBSTACLE_SPACE, &cause);
    else if (was_refusing)
        obstacle_lift(store, OBSTACLE_SPACE);
    return refusing;
}

static void take_next_rules(struct retention *r) {
    struct retention_rules *next = atomic_exchange(&r->next_rules, NULL);
    if (next != NULL) r->rules = *next;
    free(next);
}

int retention_run_round(struct retention *r, bool *more, crk_error *err) {
    take_next_rules(r);
    *more = false;
    /* Segments that a crash or a failure left behind go first, or they would count as a reason to
     * delete more. */
    int status = expire_remove_segments(r->store, err);
    if (status == CRK_OK) status = clean(r, more, err);
    if (guard_space(r)) *more = true;
    return status;
}

static uint64_t run_when_due(void *context) {
    struct retention *r = context;
    bool more;
    crk_error err;
    int status = retention_run_round(r, &more, &err);
    if (status != CRK_OK) log_limited(LOG_LEVEL_ERROR, "cannot delete old files: %s", err.message);
    bool soon = more || status == CRK_ENOSPC;
    return (uint64_t)(soon ? MIN(r->rules.interval_ms, ROUND_PAUSE_MS) : r->rules.interval_ms);
}

struct retention *retention_create(struct store *store, const struct retention_rules *rules) {
    struct retention *r = mem_alloc(sizeof *r);
    r->store = store;
    r->rules = *rules;
    r->sweep_due = true; /* A crash may have cut the last one short. */
    policy_clamp(&r->rules);
    r->chore = chore_start("store-retain", run_when_due, r);
    return r;
}

void retention_add_holder(struct retention *r, const struct retention_holder *holder) {
    CRK_ASSERT(r->holder_count < RETENTION_HOLDERS_MAX);
    r->holders[r->holder_count++] = *holder;
}

void retention_start(struct retention *r) {
    guard_space(r);
    pressure_watch_space(r->store, r->chore);
    chore_request(r->chore, 0);
}

void retention_stop(struct retention *r) {
    pressure_watch_space(r->store, NULL);
    chore_stop(r->chore);
}

void retention_free(struct retention *r) {
    if (r == NULL) return;
    retention_stop(r);
    chore_free(r->chore);
    free(r->next_rules);
    survey_free(&r->survey);
    free(r);
}

void retention_set_rules(struct retention *r, const struct retention_rules *rules) {
    struct retention_rules *next = mem_alloc(sizeof *next);
    *next = *rules;
    policy_clamp(next);
    free(atomic_exchange(&r->next_rules, next));
    pressure_note_space(r->store);
}

void retention_request_expiry(struct retention *r) {
    r->expiry_requested = true;
    pressure_note_space(r->store);
}

void retention_request_sweep(struct retention *r) {
    r->sweep_due = true;
    pressure_note_space(r->store);
}
