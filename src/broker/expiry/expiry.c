#include "broker/expiry/expiry.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "broker/commit_wait.h"
#include "broker/config.h"
#include "broker/offsets/offset_row.h"
#include "broker/offsets/offsets.h"
#include "broker/role.h"
#include "common/base/log.h"
#include "common/base/table.h"
#include "store/confirm.h"
#include "store/office.h"
#include "store/retention/retention.h"

enum { MS_PER_HOUR = 3600 * 1000, LOSSES_LOGGED_MAX = 1000 };

struct master_holder {
    const struct expiry *expiry;
    struct retention_holder holder;
};

struct expiry {
    struct store *store;
    struct offsets *offsets;
    struct retention *retention;
    struct role *role;
    /* As of this round's beginning. Retention's thread. */
    bool leading;
    uint64_t office;
    struct master_holder master_holders[RETENTION_HOLDERS_MAX];
    size_t master_holder_count;
    _Atomic int64_t unconsumed_total;
};

struct losses {
    struct store *store;
    struct table ranges; /* By the queue's address. */
    struct buf lines;    /* Logged afterwards, since rows are visited under a lock. */
    size_t row_count;
    int64_t total;
};

static void count_row(void *context, struct slice topic, struct slice group,
                      const struct offset_row *row) {
    struct losses *losses = context;
    int64_t count = 0;
    for (int32_t id = 0; (size_t)id < row->count; id++) {
        int64_t offset = offset_row_get(row, id);
        if (offset == OFFSET_NONE) continue;
        const struct queue *queue = store_find_queue(losses->store, topic, id);
        const struct expired_range *gone =
            table_get(&losses->ranges, slice_of(&queue, sizeof queue));
        if (gone != NULL && offset < gone->to) count += gone->to - MAX(offset, gone->from);
    }
    losses->total += count;
    if (count > 0 && losses->row_count++ < LOSSES_LOGGED_MAX)
        buf_printf(&losses->lines,
                   "deleted %jd messages of topic %.*s that group %.*s had not consumed\n",
                   (intmax_t)count, SLICE_ARG(topic), SLICE_ARG(group));
}

static void count_unconsumed(void *context, const struct expired_range *ranges, size_t count) {
    struct expiry *expiry = context;
    struct losses losses = {.store = expiry->store};
    for (const struct expired_range *range = ranges; range < ranges + count; range++)
        table_put(&losses.ranges, slice_of(&range->queue, sizeof range->queue), (void *)range);
    offsets_for_each(expiry->offsets, count_row, &losses);
    for (struct slice rest = buf_slice(&losses.lines), line; slice_split(&rest, '\n', &line);)
        if (line.size > 0) log_warn("%.*s", SLICE_ARG(line));
    if (losses.row_count > LOSSES_LOGGED_MAX)
        log_warn("%zu more pairs of a topic and a group lost unconsumed messages",
                 losses.row_count - LOSSES_LOGGED_MAX);
    expiry->unconsumed_total += losses.total;
    buf_free(&losses.lines);
    table_free(&losses.ranges, NULL);
}

/* Asked first in each round. The role is noted for all of it: a round that planned as a master and
 * went on as a slave would delete timers that nobody had carried forward. */
static int64_t begin_round(void *context) {
    struct expiry *expiry = context;
    expiry->office = store_office(expiry->store);
    expiry->leading = role_may_write(expiry->role);
    if (expiry->leading) return INT64_MAX;
    return role_master_min_offset(expiry->role, store_readable_offset(expiry->store));
}

static struct retention_rules rules_of(const struct broker_config *config) {
    struct retention_rules rules = {
        .reserved_ms = config->reserved_hours * MS_PER_HOUR,
        .clean_percent = config->disk_clean_percent,
        .force_percent = config->disk_force_percent,
        .full_percent = config->disk_full_percent,
        .may_force = config->clean_forcibly,
        .size_max = config->store_size_max,
        .free_min = config->disk_free_min,
        .interval_ms = config->clean_interval_ms,
    };
    crk_error err; /* The setting's own check has passed. */
    CRK_ASSERT(policy_parse_hours(slice_text(config->delete_when), &rules.hours, &err) == CRK_OK);
    return rules;
}

void expiry_reconfigure(struct expiry *expiry, const struct broker_config *config) {
    struct retention_rules rules = rules_of(config);
    retention_set_rules(expiry->retention, &rules);
}

struct expiry *expiry_create(const struct broker_config *config, struct store *store,
                             struct offsets *offsets, struct role *role) {
    struct retention_rules rules = rules_of(config);
    struct expiry *expiry = mem_alloc(sizeof *expiry);
    *expiry = (struct expiry){.store = store,
                              .offsets = offsets,
                              .retention = retention_create(store, &rules),
                              .role = role};
    struct retention_holder own = {
        .lowest_needed = begin_round, .expired = count_unconsumed, .context = expiry};
    retention_add_holder(expiry->retention, &own);
    return expiry;
}

void expiry_add_holder(struct expiry *expiry, const struct retention_holder *holder) {
    retention_add_holder(expiry->retention, holder);
}

static int64_t master_lowest_needed(void *context) {
    const struct master_holder *m = context;
    bool asked = m->expiry->leading && m->holder.lowest_needed != NULL;
    return asked ? m->holder.lowest_needed(m->holder.context) : INT64_MAX;
}

/* A holder lets go of a record once it has appended what follows from it. A group may cut that
 * again until it is confirmed, and the record would then be needed. */
static bool outputs_will_last(const struct expiry *expiry) {
    struct store *store = expiry->store;
    if (!expiry->leading || !store_is_confirming(store)) return true;
    crk_error err;
    return store_await_readable(store, expiry->office, store_appended_offset(store),
                                COMMIT_BLOCK_MS_MAX, &err) == CRK_OK;
}

static bool master_let_go(void *context, int64_t log_min) {
    const struct master_holder *m = context;
    bool asked = m->expiry->leading && m->holder.let_go != NULL;
    return (!asked || m->holder.let_go(m->holder.context, log_min)) && outputs_will_last(m->expiry);
}

static void master_overruled(void *context, int64_t log_min) {
    const struct master_holder *m = context;
    if (m->holder.overruled == NULL) return;
    m->holder.overruled(m->holder.context, log_min);
    if (!outputs_will_last(m->expiry))
        log_warn("space is short, so the log below offset %jd goes before the group has confirmed "
                 "what was carried forward from it",
                 (intmax_t)log_min);
}

void expiry_add_master_holder(struct expiry *expiry, const struct retention_holder *holder) {
    CRK_ASSERT(expiry->master_holder_count < RETENTION_HOLDERS_MAX && holder->expired == NULL);
    struct master_holder *m = &expiry->master_holders[expiry->master_holder_count++];
    *m = (struct master_holder){expiry, *holder};
    expiry_add_holder(expiry, &(struct retention_holder){master_lowest_needed, master_let_go,
                                                         master_overruled, NULL, m});
}

void expiry_start(struct expiry *expiry) {
    retention_start(expiry->retention);
}

void expiry_stop(struct expiry *expiry) {
    retention_stop(expiry->retention);
}

void expiry_free(struct expiry *expiry) {
    retention_free(expiry->retention);
    free(expiry);
}

int64_t expiry_unconsumed_total(const struct expiry *expiry) {
    return expiry->unconsumed_total;
}

int expiry_handle_delete_segments(void *service, struct request *request, crk_error *err) {
    (void)err;
    retention_request_expiry(((struct expiry *)service)->retention);
    reply_ok(request->loop, &request->reply_to, SLICE_NONE);
    return CRK_OK;
}

int expiry_handle_clean_queues(void *service, struct request *request, crk_error *err) {
    (void)err;
    retention_request_sweep(((struct expiry *)service)->retention);
    reply_ok(request->loop, &request->reply_to, SLICE_NONE);
    return CRK_OK;
}
