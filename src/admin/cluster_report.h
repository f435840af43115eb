/* cluster_report.h: every registered broker, master or slave, with its runtime figures.
 * Thread: any but the client's loop; every call that takes a remoting blocks. */
#ifndef CROCKET_ADMIN_CLUSTER_REPORT_H
#define CROCKET_ADMIN_CLUSTER_REPORT_H

#include "admin/clusters.h"
#include "common/protocol/json_writer.h"

struct broker_report {
    const struct route_broker *broker;
    const struct route_member *member;
    struct document status; /* Empty if the broker did not answer. */
    crk_error failure;      /* Why not; otherwise its code is CRK_OK. */
};

struct cluster_report {
    struct route groups;
    struct broker_report *brokers; /* By cluster, name and id. */
    size_t broker_count;
};

/* `cluster` is NULL for all. A broker that does not answer fails only its own entry. On failure the
 * report is empty. */
int admin_cluster_report(struct remoting *r, const char *cluster, struct cluster_report *report,
                         crk_error *err);
void cluster_report_free(struct cluster_report *report);

struct broker_traffic {
    double in_per_second, out_per_second;
    int64_t in_yesterday, out_yesterday, in_today, out_today, in_total, out_total;
};

struct broker_traffic broker_report_traffic(const struct broker_report *report);
bool broker_report_is_active(const struct broker_report *report);

/* Writes the member "brokers": [{cluster, brokerName, brokerId, address, active, and either error
 * or version, inTps, outTps, inYesterday, outYesterday, inToday, outToday, inTotal, outTotal and,
 * where reported, diskRatio, earliestTimestamp, bootTimestamp, commitLogMaxOffset}]. */
void cluster_report_write_json(const struct cluster_report *report, struct json_writer *w);

#endif
