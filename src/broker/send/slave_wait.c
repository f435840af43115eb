#include "broker/send/slave_wait.h"

#include "broker/config.h"
#include "broker/replication/replicas.h"
#include "store/confirm.h"

static size_t slaves_in_sync(const struct send_needs *needs, int64_t end) {
    return replicas_in_sync(needs->replicas, end, config_in_sync_gap(needs->config));
}

static size_t slaves_needed(const struct send_needs *needs, int64_t end) {
    const struct broker_config *config = needs->config;
    size_t asked = (size_t)config->in_sync_replicas - 1;
    if (!config->auto_in_sync_replicas) return asked;
    size_t available = slaves_in_sync(needs, end);
    return MAX(MIN(asked, available), (size_t)config->in_sync_replicas_min - 1);
}

static int check_slaves(void *context, const struct commit_waiter *waiter, crk_error *err) {
    const struct send_needs *needs = context;
    size_t needed = slaves_needed(needs, waiter->end);
    if (waiter->end <= replicas_held_offset(needs->replicas, needed)) return CRK_OK;
    size_t available = slaves_in_sync(needs, waiter->end);
    if (available >= needed) return CRK_EBUSY;
    return crk_fail(err, RESULT_SLAVE_NOT_AVAILABLE,
                    "stored on the master, but it has %zu of the %zu slaves that it needs in sync",
                    available, needed);
}

static void on_replicas_changed(void *wait) {
    commit_wait_progress(wait);
}

struct commit_wait *slave_wait_create(struct loops *loops, struct send_needs *needs) {
    if (needs->config->broker_role != BROKER_SYNC_MASTER || store_is_confirming(needs->store))
        return NULL;
    struct commit_goal goal = {.check = check_slaves,
                               .context = needs,
                               .state = "copied by enough slaves",
                               .timeout_key = "slaveTimeout",
                               .timeout_ms = (uint64_t)needs->config->slave_timeout_ms,
                               .timeout_code = CRK_ETIMEOUT};
    struct commit_wait *wait = commit_wait_create_for(loops, needs->store, &goal);
    replicas_observe(needs->replicas, on_replicas_changed, wait);
    return wait;
}
