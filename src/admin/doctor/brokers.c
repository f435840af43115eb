/* brokers.c: whether each broker answers at the address that it advertises, and has room. */
#include <stdlib.h>

#include "admin/clusters.h"
#include "admin/doctor/exam.h"
#include "common/protocol/names.h"

enum { DISK_MARGIN_PERCENT = 5 };
/* Apache's defaults, which 4.9 does not report, and the lowest levels that brokers honour. */
enum { FORCE_DEFAULT = 85, FULL_DEFAULT = 90, FORCE_LOWEST = 30, FULL_LOWEST = 35 };

struct member {
    const struct route_broker *broker;
    const char *address;
    struct server_settings settings;
    struct document status;
};

static char *subject_of(const struct member *m) {
    return mem_printf("broker %s at %s", m->broker->name, m->address);
}

static void report_address(struct exam *e, const struct member *m, const char *symptom) {
    exam_problem(
        e, "broker-unreachable", subject_of(m),
        mem_printf("Clients are told to dial %s, but from this machine that fails: %s.", m->address,
                   symptom),
        mem_strdup(
            "If the broker is running, set brokerIP1 in its config file to an address that clients "
            "can reach, and restart it. Behind Docker or NAT that is the host's address, and "
            "advertisedPort is the published port. Otherwise check the firewall."));
}

/* Returns whether it is worth asking more. */
static bool meet(struct exam *e, struct member *m) {
    crk_error err;
    int status = admin_settings_fetch(e->remoting, SERVER_BROKER, m->address, &m->settings, &err);
    if (status == RESULT_NOT_SUPPORTED)
        report_address(e, m, "what answers there is no broker");
    else if (status < 0)
        report_address(e, m, err.message);
    if (status == RESULT_NOT_SUPPORTED || status < 0) return false;
    if (status == CRK_OK &&
        !slice_is(server_setting_text(&m->settings, "brokerName"), m->broker->name)) {
        report_address(e, m, "another broker answers there");
        return false;
    }
    if (status == CRK_OK) status = clusters_fetch_status(e->remoting, m->address, &m->status, &err);
    if (status != CRK_OK) exam_unchecked(e, subject_of(m), "its disk and its log", &err);
    return true;
}

static void check_disk(struct exam *e, const struct member *m) {
    double log = status_number(&m->status, "commitLogDiskRatio");
    double queues = status_number(&m->status, "consumeQueueDiskRatio");
    double used = 100 * MAX(log, queues);
    int64_t full = server_setting_int(&m->settings, "diskSpaceWarningLevelRatio", FULL_DEFAULT);
    int64_t force = server_setting_int(&m->settings, "diskSpaceCleanForciblyRatio", FORCE_DEFAULT);
    full = MAX(full, FULL_LOWEST);
    force = MAX(force, FORCE_LOWEST);
    bool forces =
        !server_setting_is(&m->settings, "cleanFileForciblyEnable", "false") && force < full;
    if (used < (double)((forces ? force : full) - DISK_MARGIN_PERCENT)) return;
    struct buf text = {0};
    buf_printf(&text, "Its disk is %.0f%% full.", used);
    if (forces)
        buf_printf(&text, " Above %jd%% it deletes its oldest messages, consumed or not.",
                   (intmax_t)force);
    buf_printf(&text, " Above %jd%% it refuses sends.", (intmax_t)full);
    exam_problem(e, "disk-nearly-full", subject_of(m), mem_strdup(buf_text(&text)),
                 mem_printf("Free or add space. To keep messages for less time: mqadmin "
                            "updateBrokerConfig -b %s -k fileReservedTime -v HOURS",
                            m->address));
    buf_free(&text);
}

/* Only Crocket has this floor. */
static void check_free_space(struct exam *e, const struct member *m) {
    int64_t floor = server_setting_int(&m->settings, "diskMinFreeSpace", 0), left;
    if (!slice_to_i64(status_text(&m->status, "storeDiskFreeBytes"), &left) || floor <= 0 ||
        left < 0 || left - floor > floor / 100 * DISK_MARGIN_PERCENT)
        return;
    exam_problem(
        e, "disk-nearly-full", subject_of(m),
        mem_printf("Its disk has %jd bytes free, and diskMinFreeSpace is %jd. Below that it "
                   "deletes its oldest messages, consumed or not, or refuses sends.",
                   (intmax_t)left, (intmax_t)floor),
        mem_strdup(
            "Free or add space, or lower diskMinFreeSpace in its config file and restart it."));
}

static void check_permission(struct exam *e, const struct member *m) {
    int64_t allowed = server_setting_int(&m->settings, "brokerPermission", PERM_READ | PERM_WRITE);
    if ((allowed & PERM_READ) != 0 && (allowed & PERM_WRITE) != 0) return;
    exam_note(e, "broker-restricted", subject_of(m),
              mem_printf("Its brokerPermission is %jd, so clients cannot %s it.", (intmax_t)allowed,
                         (allowed & PERM_WRITE) == 0 ? "send to" : "consume from"),
              mem_printf(
                  "Unless that is meant: mqadmin updateBrokerConfig -b %s -k brokerPermission -v 6",
                  m->address));
}

static int64_t log_end(const struct member *m) {
    int64_t end;
    return slice_to_i64(status_text(&m->status, "commitLogMaxOffset"), &end) ? end : -1;
}

/* The master comes first, and leaves `master_end` for its slaves. Returns whether it answers. */
static bool check_member(struct exam *e, const struct route_broker *broker,
                         const struct route_member *member, int64_t *master_end) {
    struct member m = {.broker = broker, .address = member->address};
    bool answers = meet(e, &m);
    check_disk(e, &m);
    check_free_space(e, &m);
    if (answers && member->id == BROKER_ID_MASTER) {
        *master_end = log_end(&m);
        e->creates_topics |= server_setting_is(&m.settings, "autoCreateTopicEnable", "true");
        check_permission(e, &m);
        exam_master(e, broker, &m.settings);
    } else if (answers && *master_end >= 0) {
        exam_slave(e, broker, m.address, log_end(&m), *master_end);
    }
    server_settings_free(&m.settings);
    document_free(&m.status);
    return answers;
}

static void check_broker(struct exam *e, struct route_broker *broker) {
    if (route_broker_master(broker) == NULL)
        exam_problem(e, "no-master", mem_printf("broker %s", broker->name),
                     mem_strdup("Only slaves are registered, so it takes no sends. For a topic "
                                "that is on no other broker, producers report \"No route info\"."),
                     mem_strdup("Start the master, or promote a slave. A failover group elects one "
                                "as soon as most of its members can reach each other."));
    int64_t master_end = -1;
    size_t kept = 0;
    for (size_t i = 0; i < broker->member_count; i++) {
        struct route_member member = broker->members[i];
        e->diagnosis->brokers++;
        if (check_member(e, broker, &member, &master_end))
            broker->members[kept++] = member;
        else
            free(member.address);
    }
    broker->member_count = kept;
}

void exam_brokers(struct exam *e) {
    if (e->brokers.broker_count == 0)
        exam_problem(
            e, "no-route", mem_strdup("the cluster"),
            mem_strdup(
                "No broker is registered, so clients report \"No route info\" for every topic."),
            mem_printf("Start a broker with: mqbroker -n %s. If one is running, its log says why "
                       "it cannot register.",
                       remoting_name_server(e->remoting, 0)));
    for (size_t i = 0; i < e->brokers.broker_count; i++) check_broker(e, &e->brokers.brokers[i]);
}
