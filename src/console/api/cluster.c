#include "admin/cluster_report.h"
#include "admin/replication.h"
#include "console/api/handlers.h"

int api_show_overview(struct api_call *call, crk_error *err) {
    (void)err;
    history_write_cluster(call->api->history, call->out);
    history_write_latest(call->api->history, call->out);
    return CRK_OK;
}

/* A broker that cannot say, as Apache 4.9 can't, is left out. */
static void add_replication(struct api_call *call, const char *address) {
    struct ha_status status;
    crk_error ignored;
    if (admin_ha_status(call->r, address, &status, &ignored) != CRK_OK) return;
    json_begin_object(call->out, address);
    ha_status_write_json(&status, call->out);
    json_end_object(call->out);
    ha_status_free(&status);
}

int api_show_cluster(struct api_call *call, crk_error *err) {
    struct cluster_report report;
    int status = admin_cluster_report(call->r, NULL, &report, err);
    if (status != CRK_OK) return status;
    cluster_report_write_json(&report, call->out);
    json_begin_object(call->out, "replication");
    for (size_t i = 0; i < report.broker_count; i++)
        if (report.brokers[i].failure.code == CRK_OK)
            add_replication(call, report.brokers[i].member->address);
    json_end_object(call->out);
    cluster_report_free(&report);
    return CRK_OK;
}
