/* doctor.c: says what is wrong with a cluster, and what to do about it. */
#include "admin/doctor.h"

#include "../command.h"
#include "../output.h"

#define AS_TEXT(number) #number
#define DIGITS(number) AS_TEXT(number)

static void announce_wait(void *context, int64_t wait_ms) {
    (void)context;
    print_problem("something is behind; watching it for %.1f s", (double)wait_ms / 1000);
}

static void print_diagnosis(const struct diagnosis *d) {
    for (const struct finding *f = d->findings; f < d->findings + d->count; f++)
        print("%s: %s [%s]\n  %s\n  What to do: %s\n\n", f->is_problem ? "PROBLEM" : "Note",
              f->subject, f->kind, f->explanation, f->advice);
    if (d->omitted > 0)
        print("%zu more findings are left out; narrow the search with -t or -g.\n", d->omitted);
    if (d->problems == 0)
        print("No problems found. Brokers: %zu, topics: %zu, groups: %zu.\n", d->brokers, d->topics,
              d->groups);
}

static int doctor(const struct invocation *in, crk_error *err) {
    struct doctor_options options = {.topic = flag_text(in, 't'),
                                     .group = flag_text(in, 'g'),
                                     .watch_ms = flag_number(in, "watchMillis"),
                                     .waiting = announce_wait};
    struct diagnosis diagnosis;
    int status = admin_doctor(in->remoting, &options, &diagnosis, err);
    if (status == CRK_OK) {
        print_diagnosis(&diagnosis);
        diagnosis_write_json(&diagnosis, json_out());
    }
    if (diagnosis.problems > 0)
        status = crk_fail(err, CRK_EINVAL, "found %zu problem%s", diagnosis.problems,
                          diagnosis.problems > 1 ? "s" : "");
    diagnosis_free(&diagnosis);
    return status;
}

static const struct flag flags[] = {
    {'t', "topic", FLAG_TEXT, .help = "Only this topic, and the groups that consume it."},
    {'g', "consumerGroup", FLAG_TEXT, .help = "Only this group."},
    {0, "watchMillis", FLAG_INT, "How long to watch a consumer or a slave that is behind.",
     .initial = DIGITS(DOCTOR_WATCH_DEFAULT_MS), .min = 1, .max = 600000},
};

const struct command doctor_command = {
    "doctor",
    "Looks for what is wrong, and says what to do about it.",
    doctor,
    COMMAND_FLAGS(flags),
    .example = "-n 127.0.0.1:9876\n-t Orders\n-g billing --json",
    .details =
        "Examines NameServers, advertised addresses, disks, replicas, routes, subscriptions, "
        "client ids and lag. It changes nothing, and fails if it finds a problem. Run it on a "
        "machine whose clients have trouble, since it dials what they dial."};
