/* readiness.c: whether a running broker can serve its role. */
#include "broker/metrics/monitor.h"
#include "broker/registration/registration.h"
#include "broker/replication/master.h"
#include "broker/role.h"
#include "store/append.h"

/* A disk that is merely behind holds sends for a moment, which is no reason to turn traffic away.
 * Nor is a missing slave: it may be waiting for this master to be ready before it starts. */
static int test_master(const struct monitored *broker, crk_error *err) {
    int status = store_pressure(broker->store, 1, err);
    if (status == CRK_OK || status == CRK_EBUSY) return CRK_OK;
    return error_wrap(err, "the store refuses messages");
}

static int test_slave(const struct monitored *broker, crk_error *err) {
    struct master_view master;
    master_look(broker->master, &master);
    if (master.state == FOLLOW_COPYING) return CRK_OK;
    if (master.state == FOLLOW_DIVERGED)
        return crk_fail(err, CRK_EBUSY,
                        "this slave has diverged from its master: run mqadmin reseedSlave");
    if (role_is_in_group(broker->role)) {
        role_refuse(broker->role, CRK_EBUSY, err);
        return error_wrap(err, "not copying from a master");
    }
    return crk_fail(err, CRK_EBUSY, "not copying from a master: %s",
                    master.problem[0] != '\0' ? master.problem : "none has been found yet");
}

int readiness_test(const struct monitored *broker, crk_error *err) {
    if (store_health(broker->store, err) != CRK_OK) return error_wrap(err, "the store has failed");
    int status = role_may_write(broker->role) ? test_master(broker, err) : test_slave(broker, err);
    if (status != CRK_OK || registration_is_known(broker->registration)) return status;
    return crk_fail(err, CRK_EBUSY,
                    "not registered with any NameServer, so clients cannot find it");
}
