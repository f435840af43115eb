/* cluster.c: the commands about whole clusters. */
#include <stdio.h>

#include "../command.h"
#include "../output.h"
#include "../watch.h"
#include "admin/cluster_report.h"
#include "common/base/clock.h"

#define OVERVIEW_COLUMNS                                                                           \
    "%-22s  %-22s  %-4s  %-22s %-16s  %16s  %30s  %-22s  %11s  %-12s  %-8s  %10s\n"

enum { CELL_SIZE = 128, MS_PER_HOUR = 3600 * 1000 };

/* A figure that the broker does not report is a dash, so that the columns still split on spaces. */
static struct slice figure(const struct broker_report *row, const char *key) {
    struct slice text = status_text(&row->status, key);
    return text.size > 0 ? text : SLICE("-");
}

static const char *text_cell(char cell[CELL_SIZE], struct slice text) {
    snprintf(cell, CELL_SIZE, "%.*s", SLICE_ARG(text));
    return cell;
}

static bool reports(const struct broker_report *row, const char *key) {
    return status_text(&row->status, key).size > 0;
}

static void format_in(char cell[CELL_SIZE], const struct broker_report *row) {
    snprintf(cell, CELL_SIZE, "%9.2f(%.*s,%.*sms)", status_number(&row->status, "putTps"),
             SLICE_ARG(figure(row, "sendThreadPoolQueueSize")),
             SLICE_ARG(figure(row, "sendThreadPoolQueueHeadWaitTimeMills")));
}

static void format_out(char cell[CELL_SIZE], const struct broker_report *row) {
    snprintf(cell, CELL_SIZE, "%9.2f(%.*s,%.*sms|%.*s,%.*sms)",
             broker_report_traffic(row).out_per_second,
             SLICE_ARG(figure(row, "pullThreadPoolQueueSize")),
             SLICE_ARG(figure(row, "pullThreadPoolQueueHeadWaitTimeMills")),
             SLICE_ARG(figure(row, "ackThreadPoolQueueSize")),
             SLICE_ARG(figure(row, "ackThreadPoolQueueHeadWaitTimeMills")));
}

static void format_timer(char cell[CELL_SIZE], const struct document *status) {
    snprintf(cell, CELL_SIZE, "%.0f-%.0f(%.1fw, %.1f, %.1f)",
             status_number(status, "timerReadBehind"), status_number(status, "timerOffsetBehind"),
             status_number(status, "timerCongestNum") / 10000, /* In units of "w". */
             status_number(status, "timerEnqueueTps"), status_number(status, "timerDequeueTps"));
}

static void print_overview(const struct broker_report *row) {
    char id[CELL_SIZE], version[CELL_SIZE], in[CELL_SIZE], out[CELL_SIZE], timer[CELL_SIZE];
    char wait[CELL_SIZE], hours[CELL_SIZE] = "-", space[CELL_SIZE] = "-";
    snprintf(id, sizeof id, "%jd", (intmax_t)row->member->id);
    format_in(in, row);
    format_out(out, row);
    format_timer(timer, &row->status);
    double earliest_ms = status_number(&row->status, "earliestMessageTimeStamp");
    if (earliest_ms > 0)
        snprintf(hours, sizeof hours, "%.2f",
                 ((double)clock_wall_ms() - earliest_ms) / MS_PER_HOUR);
    if (reports(row, "commitLogDiskRatio"))
        snprintf(space, sizeof space, "%.4f", status_number(&row->status, "commitLogDiskRatio"));
    print(OVERVIEW_COLUMNS, row->broker->cluster, row->broker->name, id, row->member->address,
          text_cell(version, figure(row, "brokerVersionDesc")), in, out, timer,
          text_cell(wait, figure(row, "pageCacheLockTimeMills")), hours, space,
          broker_report_is_active(row) ? "true" : "false");
}

static void print_totals(const struct broker_report *row) {
    struct broker_traffic t = broker_report_traffic(row);
    print("%-16s  %-32s %14jd %14jd %14jd %14jd\n", row->broker->cluster, row->broker->name,
          (intmax_t)t.in_yesterday, (intmax_t)t.out_yesterday, (intmax_t)t.in_today,
          (intmax_t)t.out_today);
}

static void print_heading(bool totals) {
    if (totals)
        print("%-16s  %-32s %14s %14s %14s %14s\n", "#Cluster Name", "#Broker Name", "#InTotalYest",
              "#OutTotalYest", "#InTotalToday", "#OutTotalToday");
    else
        print(OVERVIEW_COLUMNS, "#Cluster Name", "#Broker Name", "#BID", "#Addr", "#Version",
              "#InTPS(LOAD)", "#OutTPS(LOAD)", "#Timer(Progress)", "#PCWait(ms)", "#Hour", "#SPACE",
              "#ACTIVATED");
}

static int print_brokers(const struct invocation *in, crk_error *err) {
    struct cluster_report report;
    int status = admin_cluster_report(in->remoting, flag_text(in, 'c'), &report, err);
    if (status != CRK_OK) return status;
    bool totals = flag_given(in, 'm');
    print_heading(totals);
    struct failures failures = {0};
    for (size_t i = 0; i < report.broker_count; i++) {
        const struct broker_report *row = &report.brokers[i];
        failures_note(&failures, row->failure.code, row->broker->name, &row->failure);
        (totals ? print_totals : print_overview)(row);
    }
    cluster_report_write_json(&report, json_out());
    cluster_report_free(&report);
    return failures_verdict(&failures, "brokers", err);
}

static int list_clusters(const struct invocation *in, crk_error *err) {
    return watch(in, print_brokers, err);
}

static const struct flag cluster_list_flags[] = {
    {'c', "clusterName", FLAG_TEXT, .help = "Only this cluster."},
    {'m', "moreStats", FLAG_SWITCH, .help = "Shows yesterday's and today's totals instead."},
    WATCH_FLAG,
};

const struct command cluster_list_command = {
    "clusterList",
    "Lists the brokers, with their traffic and disk use.",
    list_clusters,
    COMMAND_FLAGS(cluster_list_flags),
    .details =
        "#InTPS and #OutTPS cover the last 10 seconds, #Hour is the age of the oldest record, and "
        "#SPACE the used share of the disk. A dash is a figure that the broker does not report.",
    .example = "\n-c DefaultCluster -i 5"};
