#include "admin/clusters.h"
#include "admin/connections.h"
#include "admin/progress.h"
#include "admin/reset.h"
#include "common/base/log.h"
#include "console/api/handlers.h"

int api_list_groups(struct api_call *call, crk_error *err) {
    (void)err;
    history_write_latest(call->api->history, call->out);
    return CRK_OK;
}

static void add_progress(struct api_call *call, const struct route *brokers, struct slice group) {
    struct group_progress progress = {0};
    crk_error err;
    int status = admin_progress_fetch(call->r, brokers, group, SLICE_NONE, &progress, &err);
    api_tolerate(call, status, &err);
    group_progress_write_json(&progress, call->out);
    group_progress_free(&progress);
}

static void add_members(struct api_call *call, const struct route *brokers, struct slice group) {
    struct group_connections connections = {0};
    crk_error err;
    int status = admin_consumers_find(call->r, brokers, group, &connections, &err);
    if (status != RESULT_CONSUMER_NOT_ONLINE) api_tolerate(call, status, &err);
    group_connections_write_json(&connections, call->out);
    group_connections_free(&connections);
}

int api_show_group(struct api_call *call, crk_error *err) {
    struct slice group;
    struct route brokers;
    int status = api_group(call, &group, err);
    if (status == CRK_OK) status = clusters_fetch_brokers(call->r, NULL, &brokers, err);
    if (status != CRK_OK) return status;
    add_progress(call, &brokers, group);
    add_members(call, &brokers, group);
    history_write_group(call->api->history, group, call->out);
    route_free(&brokers);
    return CRK_OK;
}

static int reset(struct api_call *call, bool dry_run, crk_error *err) {
    struct reset_spec spec = {.queue_id = RESET_ALL_QUEUES, .offset = RESET_BY_TIME, .force = true};
    int status = api_group(call, &spec.group, err);
    if (status == CRK_OK) status = api_topic(call, &spec.topic, err);
    if (status == CRK_OK)
        status = api_number(call, "time", RESET_TO_END, INT64_MAX, &spec.time_ms, err);
    if (status != CRK_OK) return status;
    struct reset_report report = {0};
    status = admin_reset(call->r, &spec, dry_run, &report, err);
    if (!dry_run && report.count > 0) {
        log_info("console: reset group %.*s in %zu queues of %.*s to time %jd",
                 SLICE_ARG(spec.group), report.count, SLICE_ARG(spec.topic),
                 (intmax_t)spec.time_ms);
        sampler_hurry(call->api->sampler);
        if (status != CRK_OK) error_wrap(err, "only %zu queues were reset", report.count);
    }
    reset_report_write_json(&report, call->out);
    reset_report_free(&report);
    return status;
}

int api_plan_reset(struct api_call *call, crk_error *err) {
    return reset(call, true, err);
}

int api_reset(struct api_call *call, crk_error *err) {
    return reset(call, false, err);
}
