/* steer.c: which broker of the group a consumer should read from, and how a slave differs. A slave
 * serves whoever comes, whatever slaveReadEnable says, since consumers come when the master is
 * down.
 */
#include "broker/config.h"
#include "broker/pull/pull_internal.h"
#include "broker/replication/master.h"
#include "broker/role.h"
#include "store/confirm.h"

enum { SLAVE_WAIT_MS_MAX = 1000 };

static bool on_slave(const struct pull *pull) {
    return role_broker_id(pull->pulls->needs.role) != MASTER_BROKER_ID;
}

int pull_check_copy(const struct pull *pull, crk_error *err) {
    if (!on_slave(pull) || master_is_connected(pull->pulls->needs.master)) return CRK_OK;
    struct master_view master;
    master_look(pull->pulls->needs.master, &master);
    if (master.state != FOLLOW_DIVERGED) return CRK_OK;
    /* Its offsets hold other messages on the master, which a consumer would then pass over. */
    return crk_fail(err, RESULT_SERVICE_NOT_AVAILABLE,
                    "this slave has diverged from its master: run mqadmin reseedSlave");
}

int64_t pull_wait_limit_ms(const struct pull *pull, int64_t limit_ms) {
    bool master_is_better = on_slave(pull) && master_is_connected(pull->pulls->needs.master);
    return master_is_better ? MIN(limit_ms, SLAVE_WAIT_MS_MAX) : limit_ms;
}

bool pull_keeps_offset(const struct pull *pull, const struct read_result *result) {
    const struct pull_needs *needs = &pull->pulls->needs;
    if (result->outcome != READ_PAST_MAX && result->outcome != READ_BEFORE_MIN) return false;
    if (store_is_confirming(needs->store)) return !role_may_write(needs->role);
    return on_slave(pull) && !needs->config->offset_check_in_slave;
}

bool pull_needs_proof(const struct pull *pull, const struct read_result *result) {
    return result->outcome == READ_PAST_MAX && !pull->office_proven &&
           store_is_confirming(pull->pulls->needs.store);
}

int64_t pull_suggest_broker(const struct pull *pull, const struct read_result *result) {
    if (!pull->pulls->needs.config->slave_read) return MASTER_BROKER_ID;
    if (result->outcome == READ_FOUND && result->behind_bytes > pull->pulls->recent_bytes)
        return pull->slow_broker_id;
    return on_slave(pull) ? MASTER_BROKER_ID : pull->usual_broker_id;
}
