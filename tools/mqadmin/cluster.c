/* cluster.c: the commands about whole clusters. */
#include <stdio.h>
#include <stdlib.h>

#include "admin/clusters.h"
#include "command.h"
#include "common/base/clock.h"
#include "output.h"
#include "watch.h"

#define OVERVIEW_COLUMNS                                                                           \
    "%-22s  %-22s  %-4s  %-22s %-16s  %16s  %30s  %-22s  %11s  %-12s  %-8s  %10s\n"

enum { CELL_SIZE = 128, MS_PER_HOUR = 3600 * 1000 };

struct row {
    const struct route_broker *broker;
    const struct route_member *member;
    struct document status; /* Empty if the broker did not answer. */
};

/* A figure that the broker does not report is a dash, so that the columns still split on spaces. */
static struct slice figure(const struct row *row, const char *key) {
    struct slice text = status_text(&row->status, key);
    return text.size > 0 ? text : SLICE("-");
}

static const char *text_cell(char cell[CELL_SIZE], struct slice text) {
    snprintf(cell, CELL_SIZE, "%.*s", SLICE_ARG(text));
    return cell;
}

static bool reports(const struct row *row, const char *key) {
    return status_text(&row->status, key).size > 0;
}

static void format_in(char cell[CELL_SIZE], const struct row *row) {
    snprintf(cell, CELL_SIZE, "%9.2f(%.*s,%.*sms)", status_number(&row->status, "putTps"),
             SLICE_ARG(figure(row, "sendThreadPoolQueueSize")),
             SLICE_ARG(figure(row, "sendThreadPoolQueueHeadWaitTimeMills")));
}

static void format_out(char cell[CELL_SIZE], const struct row *row) {
    const char *rate = reports(row, "getTransferredTps") ? "getTransferredTps" : "getTransferedTps";
    snprintf(cell, CELL_SIZE, "%9.2f(%.*s,%.*sms|%.*s,%.*sms)", status_number(&row->status, rate),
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

static void print_overview(const struct row *row) {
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
    /* 4.9 does not say, and is active whenever it answers. */
    bool active = row->status.root != NULL && !slice_is(figure(row, "brokerActive"), "false");
    print(OVERVIEW_COLUMNS, row->broker->cluster, row->broker->name, id, row->member->address,
          text_cell(version, figure(row, "brokerVersionDesc")), in, out, timer,
          text_cell(wait, figure(row, "pageCacheLockTimeMills")), hours, space,
          active ? "true" : "false");
}

static void print_totals(const struct row *row) {
    const struct document *s = &row->status;
    double in_morning = status_number(s, "msgPutTotalTodayMorning");
    double out_morning = status_number(s, "msgGetTotalTodayMorning");
    print("%-16s  %-32s %14.0f %14.0f %14.0f %14.0f\n", row->broker->cluster, row->broker->name,
          in_morning - status_number(s, "msgPutTotalYesterdayMorning"),
          out_morning - status_number(s, "msgGetTotalYesterdayMorning"),
          status_number(s, "msgPutTotalTodayNow") - in_morning,
          status_number(s, "msgGetTotalTodayNow") - out_morning);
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

static int compare_by_cluster(const void *left, const void *right) {
    const struct route_broker *a = left, *b = right;
    int order = strcmp(a->cluster, b->cluster);
    return order != 0 ? order : strcmp(a->name, b->name);
}

static int print_brokers(const struct invocation *in, crk_error *err) {
    struct route brokers;
    int status = clusters_fetch_brokers(in->remoting, flag_text(in, 'c'), &brokers, err);
    if (status != CRK_OK) return status;
    qsort(brokers.brokers, brokers.broker_count, sizeof *brokers.brokers, compare_by_cluster);
    bool totals = flag_given(in, 'm');
    print_heading(totals);
    struct failures failures = {0};
    for (size_t b = 0; b < brokers.broker_count; b++) {
        for (size_t m = 0; m < brokers.brokers[b].member_count; m++) {
            struct row row = {.broker = &brokers.brokers[b],
                              .member = &brokers.brokers[b].members[m]};
            status = clusters_fetch_status(in->remoting, row.member->address, &row.status, err);
            failures_note(&failures, status, row.broker->name, err);
            (totals ? print_totals : print_overview)(&row);
            document_free(&row.status);
        }
    }
    route_free(&brokers);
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

const struct command cluster_list_command = {"clusterList",
                                             "Lists the brokers, with their traffic and disk use.",
                                             list_clusters, COMMAND_FLAGS(cluster_list_flags)};
