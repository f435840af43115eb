/* replicas.c: whether a master has the slaves that it needs, and whether they keep up. */
#include "admin/clusters.h"
#include "admin/doctor/exam.h"
#include "admin/replication.h"

static void check_group_size(struct exam *e, const struct route_broker *broker,
                             struct slice peers) {
    size_t expected = 0;
    for (struct slice peer; slice_split(&peers, ';', &peer);) expected += slice_trim(peer).size > 0;
    if (broker->member_count >= expected) return;
    exam_problem(
        e, "replica-missing", mem_printf("broker %s", broker->name),
        mem_printf("Only %zu of the %zu members of its failover group are registered. With fewer "
                   "than %zu it takes no sends.",
                   broker->member_count, expected, expected / 2 + 1),
        mem_strdup("Start the missing member. If it is running, its log says why it cannot join."));
}

static void check_copies(struct exam *e, const struct route_broker *broker,
                         const struct server_settings *settings) {
    bool settles = server_setting_is(settings, "enableAutoInSyncReplicas", "true");
    int64_t copies =
        server_setting_int(settings, settles ? "minInSyncReplicas" : "inSyncReplicas", 2);
    struct ha_status status;
    crk_error err;
    bool told = admin_ha_status(e->remoting, route_broker_master(broker), &status, &err) == CRK_OK;
    int64_t slaves = told ? status.in_sync_count : (int64_t)broker->member_count - 1;
    ha_status_free(&status);
    if (slaves < 0 || copies <= slaves + 1) return;
    exam_problem(
        e, "replica-missing", mem_printf("broker %s", broker->name),
        mem_printf("This SYNC_MASTER wants %jd copies of each message, its own included, but can "
                   "have only %jd. Producers do not get SEND_OK.",
                   (intmax_t)copies, (intmax_t)slaves + 1),
        mem_strdup(
            "Start the missing slave, or let it catch up; mqadmin haStatus shows the links."));
}

void exam_master(struct exam *e, const struct route_broker *broker,
                 const struct server_settings *settings) {
    if (server_setting_is(settings, "enableDLegerCommitLog", "true"))
        check_group_size(e, broker, server_setting_text(settings, "dLegerPeers"));
    else if (server_setting_is(settings, "brokerRole", "SYNC_MASTER"))
        check_copies(e, broker, settings);
}

static char *subject_of(const struct watched_slave *slave) {
    return mem_printf("slave of %s at %s", slave->broker_name, slave->address);
}

/* Only Crocket's slaves say how they stand. Returns whether that was a problem. */
static bool report_standing(struct exam *e, const struct watched_slave *slave) {
    struct ha_status status;
    crk_error err;
    if (admin_ha_status(e->remoting, slave->address, &status, &err) != CRK_OK) return false;
    const struct ha_upstream *up = &status.upstream;
    struct slice cause = up->problem.size > 0 ? up->problem : SLICE("its log has the details");
    bool diverged = slice_is(up->state, "diverged"), seeking = slice_is(up->state, "seeking");
    if (diverged)
        exam_problem(
            e, "replica-diverged", subject_of(slave),
            mem_printf("Its log differs from the master's, so it has stopped copying: %.*s.",
                       SLICE_ARG(cause)),
            mem_strdup("If the master's log is the one to keep, mqadmin reseedSlave saves what "
                       "only the slave has, and copies afresh."));
    if (seeking)
        exam_problem(e, "replica-behind", subject_of(slave),
                     mem_printf("It is not connected to its master, and copies nothing: %.*s.",
                                SLICE_ARG(cause)),
                     mem_strdup("Check that it can reach the master's brokerIP2 and haListenPort, "
                                "and that both have the same haSecret."));
    ha_status_free(&status);
    return diverged || seeking;
}

void exam_slave(struct exam *e, const struct route_broker *broker, const char *address, int64_t end,
                int64_t master_end) {
    struct watched_slave slave = {broker->name, address, master_end};
    if (report_standing(e, &slave) || end < 0 || end >= master_end) return;
    ARRAY_RESERVE(e->slaves, e->slave_capacity, e->slave_count + 1);
    e->slaves[e->slave_count++] = slave;
}

void exam_slave_again(struct exam *e, const struct watched_slave *slave) {
    struct document status;
    crk_error err;
    if (clusters_fetch_status(e->remoting, slave->address, &status, &err) != CRK_OK) {
        exam_unchecked(e, subject_of(slave), "whether it catches up", &err);
        return;
    }
    int64_t end;
    if (slice_to_i64(status_text(&status, "commitLogMaxOffset"), &end) && end >= 0 &&
        end < slave->master_end)
        exam_problem(e, "replica-behind", subject_of(slave),
                     mem_printf("It still lacks %jd bytes that its master had %jd ms earlier. They "
                                "would be lost with the master's disk.",
                                (intmax_t)(slave->master_end - end),
                                (intmax_t)e->options->watch_ms),
                     mem_strdup("A new or restarted slave needs time: see whether mqadmin haStatus "
                                "shows the gap shrinking. If not, check the slave's log, its disk, "
                                "and the network to the master's haListenPort."));
    document_free(&status);
}
