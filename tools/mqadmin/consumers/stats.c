/* The command that shows every topic's rates, and those of its groups. */
#include "admin/progress.h"
#include "admin/rates.h"
#include "admin/topics.h"
#include "brokers.h"
#include "common/protocol/names.h"

static const struct flag flags[] = {
    {'a', "activeTopic", FLAG_SWITCH, .help = "Only what had traffic in the last 24 hours."},
    {'t', "topic", FLAG_TEXT, .help = "Only this topic."},
};

struct survey {
    struct remoting *remoting;
    struct route brokers;
    bool active_only;
};

struct row {
    const char *topic, *group; /* Without a group, `out` and `lag` mean nothing. */
    struct message_rate in, out;
    int64_t lag;
};

static void show_row(const struct survey *s, const struct row *row) {
    if (s->active_only && row->in.in_day == 0 && row->out.in_day == 0) return;
    struct json_writer *w = json_out();
    json_begin_object(w, NULL);
    json_add_text(w, "topic", row->topic);
    json_add_real(w, "inTps", row->in.tps);
    json_add_int(w, "inMessages24h", row->in.in_day);
    if (row->group != NULL) {
        print("%-64s  %-64s %12jd %11.2f %11.2f %14jd %14jd\n", row->topic, row->group,
              (intmax_t)row->lag, row->in.tps, row->out.tps, (intmax_t)row->in.in_day,
              (intmax_t)row->out.in_day);
        json_add_text(w, "group", row->group);
        json_add_int(w, "lag", row->lag);
        json_add_real(w, "outTps", row->out.tps);
        json_add_int(w, "outMessages24h", row->out.in_day);
    } else {
        print("%-64s  %-64s %12d %11.2f %11s %14jd %14s\n", row->topic, "", 0, row->in.tps, "",
              (intmax_t)row->in.in_day, "NO_CONSUMER");
    }
    json_end_object(w);
}

static int show_group(const struct survey *s, struct row row, crk_error *err) {
    struct slice topic = slice_text(row.topic), group = slice_text(row.group);
    struct group_progress progress;
    int status = admin_progress_fetch(s->remoting, &s->brokers, group, topic, &progress, err);
    row.lag = progress.lag;
    group_progress_free(&progress);
    if (status == CRK_OK)
        status = admin_rate_fetch(s->remoting, &s->brokers, topic, group, &row.out, err);
    if (status == CRK_OK) show_row(s, &row);
    return status;
}

static int show_topic(const struct survey *s, const char *name, crk_error *err) {
    struct slice topic = slice_text(name);
    struct row row = {.topic = name};
    struct names groups = {0};
    int status = admin_rate_fetch(s->remoting, &s->brokers, topic, SLICE_NONE, &row.in, err);
    if (status == CRK_OK)
        status = admin_topic_groups(s->remoting, topic, &s->brokers, &groups, err);
    if (status == CRK_OK && groups.count == 0) show_row(s, &row);
    for (size_t i = 0; status == CRK_OK && i < groups.count; i++) {
        row.group = groups.items[i];
        status = show_group(s, row, err);
    }
    names_free(&groups);
    return status;
}

static bool is_wanted(const char *only, struct slice topic) {
    if (only != NULL) return slice_is(topic, only);
    return !slice_starts_with(topic, SLICE(RETRY_TOPIC_PREFIX)) &&
           !slice_starts_with(topic, SLICE(DLQ_TOPIC_PREFIX));
}

static int show_topics(const struct survey *s, const struct names *topics, const char *only,
                       struct failures *failures, crk_error *err) {
    size_t shown = 0;
    print("%-64s  %-64s %12s %11s %11s %14s %14s\n", "#Topic", "#Consumer Group", "#Accumulation",
          "#InTPS", "#OutTPS", "#InMsg24Hour", "#OutMsg24Hour");
    json_begin_array(json_out(), "stats");
    for (size_t i = 0; i < topics->count; i++) {
        if (!is_wanted(only, slice_text(topics->items[i]))) continue;
        failures_note(failures, show_topic(s, topics->items[i], err), topics->items[i], err);
        shown++;
    }
    json_end_array(json_out());
    if (only != NULL && shown == 0)
        return crk_fail(err, CRK_ENOTFOUND, "topic %s does not exist", only);
    return failures_verdict(failures, "brokers and topics", err);
}

static int stats_all(const struct invocation *in, crk_error *err) {
    struct survey survey = {.remoting = in->remoting, .active_only = flag_given(in, 'a')};
    struct failures failures = {0};
    struct names topics = {0};
    int status = brokers_answering(in->remoting, NULL, &survey.brokers, &failures, err);
    if (status == CRK_OK && failures.attempts == 0)
        status = crk_fail(err, CRK_ENOTFOUND, "no broker is registered");
    if (status == CRK_OK) status = admin_topic_list(in->remoting, &topics, err);
    if (status == CRK_OK)
        status = show_topics(&survey, &topics, flag_text(in, 't'), &failures, err);
    names_free(&topics);
    route_free(&survey.brokers);
    return status;
}

const struct command stats_all_command = {
    "statsAll", "Show the rates of every topic, and the rates and lag of its groups.", stats_all,
    COMMAND_FLAGS(flags), .example = "-a\n-t Orders"};
