#include "admin/cluster_report.h"

#include <stdlib.h>

static int compare_by_cluster(const void *left, const void *right) {
    const struct route_broker *a = left, *b = right;
    int order = strcmp(a->cluster, b->cluster);
    return order != 0 ? order : strcmp(a->name, b->name);
}

int admin_cluster_report(struct remoting *r, const char *cluster, struct cluster_report *report,
                         crk_error *err) {
    *report = (struct cluster_report){0};
    struct route *groups = &report->groups;
    int status = clusters_fetch_brokers(r, cluster, groups, err);
    if (status != CRK_OK) return status;
    qsort(groups->brokers, groups->broker_count, sizeof *groups->brokers, compare_by_cluster);
    size_t capacity = 0;
    for (size_t g = 0; g < groups->broker_count; g++) {
        const struct route_broker *group = &groups->brokers[g];
        for (size_t m = 0; m < group->member_count; m++) {
            ARRAY_RESERVE(report->brokers, capacity, report->broker_count + 1);
            struct broker_report *b = &report->brokers[report->broker_count++];
            *b = (struct broker_report){.broker = group, .member = &group->members[m]};
            b->failure.code = clusters_fetch_status(r, b->member->address, &b->status, &b->failure);
        }
    }
    return CRK_OK;
}

void cluster_report_free(struct cluster_report *report) {
    for (size_t i = 0; i < report->broker_count; i++) document_free(&report->brokers[i].status);
    free(report->brokers);
    route_free(&report->groups);
    *report = (struct cluster_report){0};
}

static int64_t count_of(const struct document *status, const char *key) {
    int64_t count;
    return slice_to_i64(status_text(status, key), &count) && count > 0 ? count : 0;
}

struct broker_traffic broker_report_traffic(const struct broker_report *report) {
    const struct document *s = &report->status;
    int64_t in_morning = count_of(s, "msgPutTotalTodayMorning");
    int64_t out_morning = count_of(s, "msgGetTotalTodayMorning");
    int64_t in_now = count_of(s, "msgPutTotalTodayNow");
    int64_t out_now = count_of(s, "msgGetTotalTodayNow");
    bool is_5 = status_text(s, "getTransferredTps").size > 0; /* 4.9 spells it otherwise. */
    return (struct broker_traffic){
        .in_per_second = status_number(s, "putTps"),
        .out_per_second = status_number(s, is_5 ? "getTransferredTps" : "getTransferedTps"),
        .in_yesterday = in_morning - count_of(s, "msgPutTotalYesterdayMorning"),
        .out_yesterday = out_morning - count_of(s, "msgGetTotalYesterdayMorning"),
        .in_today = in_now - in_morning,
        .out_today = out_now - out_morning,
        .in_total = in_now,
        .out_total = out_now};
}

/* 4.9 does not say, and is active whenever it answers. */
bool broker_report_is_active(const struct broker_report *report) {
    return report->status.root != NULL &&
           !slice_is(status_text(&report->status, "brokerActive"), "false");
}

static void add_if_positive(struct json_writer *w, const char *key, int64_t value) {
    if (value > 0) json_add_int(w, key, value);
}

static void write_figures(const struct broker_report *report, struct json_writer *w) {
    const struct document *s = &report->status;
    struct broker_traffic traffic = broker_report_traffic(report);
    json_add(w, "version", status_text(s, "brokerVersionDesc"));
    json_add_real(w, "inTps", traffic.in_per_second);
    json_add_real(w, "outTps", traffic.out_per_second);
    json_add_int(w, "inYesterday", traffic.in_yesterday);
    json_add_int(w, "outYesterday", traffic.out_yesterday);
    json_add_int(w, "inToday", traffic.in_today);
    json_add_int(w, "outToday", traffic.out_today);
    json_add_int(w, "inTotal", traffic.in_total);
    json_add_int(w, "outTotal", traffic.out_total);
    if (status_text(s, "commitLogDiskRatio").size > 0)
        json_add_real(w, "diskRatio", status_number(s, "commitLogDiskRatio"));
    add_if_positive(w, "earliestTimestamp", count_of(s, "earliestMessageTimeStamp"));
    add_if_positive(w, "bootTimestamp", count_of(s, "bootTimestamp"));
    if (status_text(s, "commitLogMaxOffset").size > 0)
        json_add_int(w, "commitLogMaxOffset", count_of(s, "commitLogMaxOffset"));
}

void cluster_report_write_json(const struct cluster_report *report, struct json_writer *w) {
    json_begin_array(w, "brokers");
    for (size_t i = 0; i < report->broker_count; i++) {
        const struct broker_report *b = &report->brokers[i];
        json_begin_object(w, NULL);
        json_add_text(w, "cluster", b->broker->cluster);
        json_add_text(w, "brokerName", b->broker->name);
        json_add_int(w, "brokerId", b->member->id);
        json_add_text(w, "address", b->member->address);
        json_add_bool(w, "active", broker_report_is_active(b));
        if (b->failure.code == CRK_OK)
            write_figures(b, w);
        else
            json_add_text(w, "error", b->failure.message);
        json_end_object(w);
    }
    json_end_array(w);
}
