/* Commands that move a group's offsets to a time, to an exact offset or to the end. */
#include "../command.h"
#include "../output.h"
#include "admin/clusters.h"
#include "admin/reset.h"

#define RESET_FLAGS                                                                                \
    {'g', "group", FLAG_TEXT, "The consumer group.", .required = true},                            \
        {'t', "topic", FLAG_TEXT, "The topic.", .required = true},                                 \
        {'f', "force", FLAG_BOOL, "With false, brokers that reset through clients only go back.",  \
         .initial = "true"},                                                                       \
    {                                                                                              \
        0, "dryRun", FLAG_SWITCH, .help = "Show what would change, and change nothing."            \
    }

static const struct flag reset_flags[] = {
    RESET_FLAGS,
    {'s', "timestamp", FLAG_TIME, "Resume at the first message stored at this time or later.",
     .required = true},
    {'c', "cluster", FLAG_TEXT, "Only the brokers of this cluster.", .optional_value = true},
    {'b', "broker", FLAG_TEXT, "Only this broker, as host:port.", .required = false},
    {'q', "queue", FLAG_INT, "Only this queue of that broker.", .needs = 'b', .max = INT32_MAX},
    {'o', "offset", FLAG_INT, "Resume that queue at this offset, whatever the time.", .needs = 'q',
     .max = INT64_MAX},
    {0, "cplus", FLAG_SWITCH, .help = "Has no effect: brokers know their clients' languages."},
};

static const struct flag skip_flags[] = {
    RESET_FLAGS,
    {'c', "cluster", FLAG_TEXT, "Only the brokers of this cluster.", .required = false},
};

struct job {
    struct remoting *remoting;
    struct reset_spec spec;
    const char *cluster, *address; /* NULL for any. */
    bool dry_run;
    struct reset_report report;
};

static struct job job_of(const struct invocation *in) {
    return (struct job){.remoting = in->remoting,
                        .spec = {.topic = flag_slice(in, 't'),
                                 .group = flag_slice(in, 'g'),
                                 .queue_id = RESET_ALL_QUEUES,
                                 .offset = RESET_BY_TIME,
                                 .time_ms = RESET_TO_END,
                                 .force = flag_number(in, 'f')},
                        .cluster = flag_text(in, 'c'),
                        .dry_run = flag_given(in, "dryRun")};
}

static int reset_on(struct job *job, const char *name, const char *address, int32_t queue_count,
                    crk_error *err) {
    if (address == NULL) return crk_fail(err, CRK_ENOTFOUND, "it has no master");
    return admin_reset_at(job->remoting, name, address, queue_count, &job->spec, job->dry_run,
                          &job->report, err);
}

static bool passes(const char *wanted, const char *value) {
    return wanted == NULL || (value != NULL && strcmp(wanted, value) == 0);
}

static int reset_route(struct job *job, crk_error *err) {
    struct route route = {0};
    if (route_fetch(job->remoting, job->spec.topic, &route, err) != CRK_OK) return err->code;
    struct failures failures = {0};
    for (size_t i = 0; i < route.broker_count; i++) {
        const struct route_broker *broker = &route.brokers[i];
        const char *master = route_broker_master(broker);
        if (!passes(job->cluster, broker->cluster) || !passes(job->address, master)) continue;
        int status = reset_on(job, broker->name, master, broker->read_queues, err);
        failures_note(&failures, status, broker->name, err);
    }
    route_free(&route);
    if (failures.attempts > 0) return failures_verdict(&failures, "brokers", err);
    return crk_fail(err, CRK_ENOTFOUND, "no such master has topic %.*s",
                    SLICE_ARG(job->spec.topic));
}

/* Works without a NameServer too, but then knows the broker only by its address. */
static int reset_queue(struct job *job, crk_error *err) {
    struct route route = {0};
    route_fetch(job->remoting, job->spec.topic, &route, err);
    const struct route_broker *broker = clusters_broker_at(&route, job->address);
    int status = broker != NULL
                     ? reset_on(job, broker->name, job->address, broker->read_queues, err)
                     : reset_on(job, job->address, job->address, INT32_MAX, err);
    route_free(&route);
    return status;
}

static void print_preview(const struct reset_report *report) {
    print("%-40s  %-8s  %-20s  %s\n", "#brokerName", "#queueId", "#consumerOffset", "#offset");
    for (size_t i = 0; i < report->count; i++) {
        const struct queue_move *move = &report->moves[i];
        print("%-40s  %-8d  ", move->broker_name, move->queue_id);
        if (move->from == RESET_NO_OFFSET)
            print("%-20s  %jd\n", "N/A", (intmax_t)move->to);
        else
            print("%-20jd  %jd\n", (intmax_t)move->from, (intmax_t)move->to);
    }
    int64_t skipped, repeated;
    reset_report_count(report, &skipped, &repeated);
    print("\nDry run: nothing was changed. Messages to skip: %jd; to deliver again: %jd.\n",
          (intmax_t)skipped, (intmax_t)repeated);
}

static void print_result(const struct job *job) {
    const struct reset_report *report = &job->report;
    if (job->spec.queue_id != RESET_ALL_QUEUES) {
        print("reset consumer offset to %jd\n", (intmax_t)report->moves[0].to);
        return;
    }
    print("%-40s  %-40s  %s\n", "#brokerName", "#queueId", "#offset");
    for (size_t i = 0; i < report->count; i++)
        print("%-40s  %-40d  %jd\n", report->moves[i].broker_name, report->moves[i].queue_id,
              (intmax_t)report->moves[i].to);
}

static int run(struct job *job, crk_error *err) {
    int status =
        job->spec.queue_id == RESET_ALL_QUEUES ? reset_route(job, err) : reset_queue(job, err);
    if (job->report.count > 0 && job->dry_run) print_preview(&job->report);
    if (job->report.count > 0 && !job->dry_run) print_result(job);
    json_add_bool(json_out(), "dryRun", job->dry_run);
    reset_report_write_json(&job->report, json_out());
    reset_report_free(&job->report);
    return status;
}

static void print_start(const struct invocation *in) {
    print("start reset consumer offset by specified, group[%s], topic[%s], ", flag_text(in, 'g'),
          flag_text(in, 't'));
    if (flag_given(in, 'q'))
        print("queueId[%s], broker[%s], ", flag_text(in, 'q'), flag_text(in, 'b'));
    else
        print("force[%s], ", flag_number(in, 'f') ? "true" : "false");
    print("timestamp(string)[%s], timestamp(long)[%jd]\n", flag_text(in, 's'),
          (intmax_t)flag_number(in, 's'));
}

static int reset_offset_by_time(const struct invocation *in, crk_error *err) {
    struct job job = job_of(in);
    job.address = flag_text(in, 'b');
    job.spec.time_ms = flag_number(in, 's');
    if (flag_given(in, 'q')) job.spec.queue_id = (int32_t)flag_number(in, 'q');
    if (flag_given(in, 'o')) job.spec.offset = flag_number(in, 'o');
    if (!job.dry_run) print_start(in);
    return run(&job, err);
}

static int skip_accumulated_message(const struct invocation *in, crk_error *err) {
    struct job job = job_of(in);
    return run(&job, err);
}

const struct command reset_offset_by_time_command = {
    "resetOffsetByTime", "Move a group's offsets to a time, or to an exact offset.",
    reset_offset_by_time, COMMAND_FLAGS(reset_flags),
    .example = "-g billing -t Orders -s '2024-05-01#08:00:00:000' --dryRun\n"
               "-g billing -t Orders -s now -b 10.0.0.5:10911 -q 3 -o 1200"};

const struct command skip_accumulated_message_command = {
    "skipAccumulatedMessage", "Make a group skip all that it has not yet consumed of a topic.",
    skip_accumulated_message, COMMAND_FLAGS(skip_flags),
    .example = "-g billing -t Orders --dryRun"};
