/* stats.c: one figure's last minute, hour and day, under the names of Apache's statistics. */
#include "broker/config.h"
#include "broker/metrics/series.h"
#include "broker/readers/readers.h"
#include "broker/status/internal.h"

enum scope { OF_TOPIC, OF_TOPIC_AT_GROUP, OF_CLUSTER };

struct statistic {
    const char *name;
    enum series_kind kind;
    enum scope scope; /* What its key names. */
    bool in_bytes;
};

static const struct statistic statistics[] = {
    {"TOPIC_PUT_NUMS", SERIES_STORED, OF_TOPIC, false},
    {"TOPIC_PUT_SIZE", SERIES_STORED, OF_TOPIC, true},
    {"GROUP_GET_NUMS", SERIES_SERVED, OF_TOPIC_AT_GROUP, false},
    {"GROUP_GET_SIZE", SERIES_SERVED, OF_TOPIC_AT_GROUP, true},
    {"GROUP_ACK_NUMS", SERIES_ACKED, OF_TOPIC_AT_GROUP, false},
    {"SNDBCK_PUT_NUMS", SERIES_SENT_BACK, OF_TOPIC_AT_GROUP, false},
    {"BROKER_PUT_NUMS", SERIES_STORED, OF_CLUSTER, false},
    {"BROKER_GET_NUMS", SERIES_SERVED, OF_CLUSTER, false},
};

static const struct statistic *statistic_named(struct slice name) {
    for (size_t i = 0; i < ARRAY_SIZE(statistics); i++)
        if (slice_is(name, statistics[i].name)) return &statistics[i];
    return NULL;
}

static bool find(const struct status *status, const struct statistic *statistic, struct slice text,
                 struct recent recent[PERIOD_LENGTHS]) {
    if (statistic->scope == OF_CLUSTER) {
        series_recent_of_all(statistic->kind, recent);
        return slice_is(text, status->needs.config->cluster_name);
    }
    struct series_key key = {.kind = statistic->kind, .topic = text};
    if (statistic->scope == OF_TOPIC_AT_GROUP) {
        key.group = text;
        slice_split(&key.group, '@', &key.topic);
    }
    return series_recent(&key, recent);
}

static void add_period(struct json_writer *w, const char *key, const struct statistic *statistic,
                       const struct recent *recent) {
    const struct volume *volume = &recent->volume;
    uint64_t sum = statistic->in_bytes ? volume->sum : volume->count;
    json_begin_object(w, key);
    json_add_real(w, "avgpt", (double)sum / (double)MAX(volume->times, 1));
    json_add_int(w, "sum", (int64_t)sum);
    json_add_real(w, "tps", (double)sum / recent->seconds);
    json_end_object(w);
}

static int look_up_stats(const struct lookup *l, crk_error *err) {
    struct args a = {l->frame, err, CRK_OK};
    struct slice name = args_text(&a, "statsName"), key = args_text(&a, "statsKey");
    if (a.status != CRK_OK) return a.status;
    const struct statistic *statistic = statistic_named(name);
    struct recent recent[PERIOD_LENGTHS];
    if (statistic == NULL || !find(l->service, statistic, key, recent)) /* In Apache's words. */
        return crk_fail(err, RESULT_SYSTEM_ERROR, "The stats <%.*s> <%.*s> not exist",
                        SLICE_ARG(name), SLICE_ARG(key));
    frame_body(l->reply);
    struct json_writer w = {.out = l->reply->out};
    json_begin_object(&w, NULL);
    add_period(&w, "statsDay", statistic, &recent[LAST_DAY]);
    add_period(&w, "statsHour", statistic, &recent[LAST_HOUR]);
    add_period(&w, "statsMinute", statistic, &recent[LAST_MINUTE]);
    json_end_object(&w);
    return CRK_OK;
}

/* Not on a loop: a cluster's figure reads the whole cache of every loop. */
int status_handle_stats(void *service, struct request *request, crk_error *err) {
    struct status *status = service;
    return readers_look_up_cold(status->needs.readers, request, look_up_stats, status, err);
}
