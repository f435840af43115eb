/* The command that keeps reporting on the groups that are online. */
#include <stdio.h>
#include <unistd.h>

#include "admin/groups.h"
#include "admin/progress.h"
#include "brokers.h"
#include "common/base/clock.h"
#include "members.h"

static const struct flag flags[] = {
    {'i', "interval", FLAG_INT, "Seconds between rounds.", .initial = "60", .min = 1,
     .max = INT32_MAX},
};

static void print_backlogs(const char *now, const char *group, const struct group_progress *p) {
    int64_t total = 0, largest = 0;
    for (size_t i = 0; i < p->count; i++) {
        const struct queue_progress *queue = &p->queues[i];
        total += MIN(queue_progress_lag(queue), INT64_MAX - total);
        largest = MAX(largest, queue_progress_lag(queue));
        if (i + 1 < p->count && strcmp(queue->topic, p->queues[i + 1].topic) == 0) continue;
        print("%s [MONITOR] consumerGroup=%s, topic=%s, undoneMsgsTotal=%jd, "
              "undoneMsgsSingleMQ=%jd\n",
              now, group, queue->topic, (intmax_t)total, (intmax_t)largest);
        total = largest = 0;
    }
}

static void print_findings(const char *now, const char *group, const struct members *members,
                           struct slice stuck) {
    if (!members_agree(members))
        print("%s [NOTIFY] consumerGroup=%s: its members' subscriptions differ\n", now, group);
    if (members_overlap(members))
        print("%s [NOTIFY] consumerGroup=%s: two members hold the same queue\n", now, group);
    for (struct slice line; slice_split(&stuck, '\n', &line);)
        print("%s [NOTIFY] consumerGroup=%s: %.*s\n", now, group, SLICE_ARG(line));
}

static void report(struct remoting *r, const char *group, const struct group_progress *progress,
                   const struct group_connections *connections) {
    struct members members = members_ask(r, slice_text(group), connections, false, NULL);
    struct time_text now = time_text(clock_wall_ms());
    struct buf stuck = {0};
    members_describe_stuck(&members, clock_wall_ms(), &stuck);
    print_backlogs(now.text, group, progress);
    print_findings(now.text, group, &members, buf_slice(&stuck));
    struct json_writer *w = json_out();
    json_begin_object(w, NULL);
    json_add_text(w, "group", group);
    group_progress_write_json(progress, w);
    members_write_findings(&members, buf_slice(&stuck), w);
    json_end_object(w);
    buf_free(&stuck);
    members_free(&members);
}

static int examine(struct remoting *r, const struct route *brokers, const char *group,
                   crk_error *err) {
    struct group_connections connections;
    struct group_progress progress = {0};
    int status = admin_consumers_find(r, brokers, slice_text(group), &connections, err);
    if (status == CRK_OK)
        status = admin_progress_fetch(r, brokers, slice_text(group), SLICE_NONE, &progress, err);
    if (status == CRK_OK) report(r, group, &progress, &connections);
    group_progress_free(&progress);
    group_connections_free(&connections);
    return status == RESULT_CONSUMER_NOT_ONLINE ? CRK_OK : status;
}

static int run_round(struct remoting *r, crk_error *err) {
    struct route brokers;
    struct names groups = {0};
    struct failures failures = {0};
    int status = brokers_answering(r, NULL, &brokers, &failures, err);
    if (status == CRK_OK) status = admin_group_list(r, &brokers, &groups, err);
    json_begin_array(json_out(), "groups");
    for (size_t i = 0; i < groups.count; i++) {
        crk_error failure;
        const char *group = groups.items[i];
        failures_note(&failures, examine(r, &brokers, group, &failure), group, &failure);
    }
    json_end_array(json_out());
    names_free(&groups);
    route_free(&brokers);
    return status == CRK_OK ? failures_verdict(&failures, "brokers and groups", err) : status;
}

static int start_monitoring(const struct invocation *in, crk_error *err) {
    if (remoting_name_server_count(in->remoting) == 0) return run_round(in->remoting, err);
    for (;;) { /* An outage is what it is there to report, so only a closed output ends it. */
        int status = run_round(in->remoting, err);
        if (status != CRK_OK) print_problem("%s", err->message);
        output_finish(status == CRK_OK ? NULL : err);
        if (fflush(stdout) != 0 || ferror(stdout)) return CRK_OK; /* main reports it. */
        sleep((unsigned)flag_number(in, 'i'));
    }
}

const struct command start_monitoring_command = {
    "startMonitoring",
    "Keep reporting the backlogs and troubles of the groups that are online.",
    start_monitoring,
    COMMAND_FLAGS(flags),
    .example = "-i 30",
    .details = "It runs until it is interrupted, and prints to standard output; with --json, an "
               "object on a line for each round."};
