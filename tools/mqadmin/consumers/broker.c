/* Commands that show one broker's figures. */
#include <stdlib.h>

#include "admin/clusters.h"
#include "admin/progress.h"
#include "brokers.h"

static const struct flag status_flags[] = {
    {'b', "brokerAddr", FLAG_TEXT, "One broker, as host:port.", .instead_of = 'c'},
    {'c', "clusterName", FLAG_TEXT, .help = "Every master and slave of this cluster."},
};

struct figure {
    struct slice key, value;
};

static int by_key(const void *left, const void *right) {
    const struct figure *a = left, *b = right;
    return slice_compare(a->key, b->key);
}

static void show_figures(const char *address, bool prefixed, const struct json *table) {
    struct figure *figures = mem_resize(NULL, json_count(table) + 1, sizeof *figures);
    size_t count = 0;
    JSON_FOR_EACH (entry, table)
        figures[count++] = (struct figure){json_text(entry->key), json_text(entry)};
    qsort(figures, count, sizeof *figures, by_key);
    struct json_writer *w = json_out();
    json_begin_object(w, NULL);
    json_add_text(w, "brokerAddr", address);
    json_begin_object(w, "status");
    for (size_t i = 0; i < count; i++) {
        if (prefixed) print("%-24s ", address);
        print("%-32.*s: %.*s\n", SLICE_ARG(figures[i].key), SLICE_ARG(figures[i].value));
        json_key(w, figures[i].key);
        json_add(w, NULL, figures[i].value);
    }
    json_end_object(w);
    json_end_object(w);
    free(figures);
}

static int status_of(struct remoting *r, const char *address, void *prefixed, crk_error *err) {
    struct document figures;
    if (clusters_fetch_status(r, address, &figures, err) != CRK_OK) return err->code;
    show_figures(address, *(bool *)prefixed, json_get(figures.root, "table"));
    document_free(&figures);
    return CRK_OK;
}

static int broker_status(const struct invocation *in, crk_error *err) {
    bool prefixed = !flag_given(in, 'b');
    json_begin_array(json_out(), "brokers");
    int status = members_visit(in, status_of, &prefixed, err);
    json_end_array(json_out());
    return status;
}

const struct command broker_status_command = {"brokerStatus", "Show brokers' runtime figures.",
                                              broker_status, COMMAND_FLAGS(status_flags),
                                              .example = "-b 10.0.0.5:10911\n-c DefaultCluster"};

static const struct flag stats_flags[] = {
    {'b', "brokerAddr", FLAG_TEXT, "The broker, as host:port.", .required = true},
    {'t', "timeoutMillis", FLAG_INT, "How long to wait for it.", .initial = "50000", .min = 1,
     .max = INT32_MAX},
    {'l', "level", FLAG_INT, "The table has only queues with at least this lag.", .initial = "0",
     .min = INT64_MIN, .max = INT64_MAX},
    {'o', "order", FLAG_BOOL, "Only ordered topics.", .initial = "false"},
};

static void print_queues(struct slice group, const struct group_progress *progress, int64_t level) {
    for (size_t i = 0; i < progress->count; i++) {
        const struct queue_progress *queue = &progress->queues[i];
        if (queue_progress_lag(queue) < level || queue->last_time_ms == 0) continue;
        struct time_text last = time_text(queue->last_time_ms);
        print("%-64s  %-64.*s  %-32s  %-4d  %-20jd  %-20jd  %-20jd  %.19s\n", queue->topic,
              SLICE_ARG(group), queue->broker_name, queue->queue_id, (intmax_t)queue->broker_offset,
              (intmax_t)queue->consumer_offset, (intmax_t)queue_progress_lag(queue), last.text);
    }
}

/* `group` is a member from the group's name to a ConsumeStats for each of its topics. */
static int show_group(const struct json *group, int64_t level, crk_error *err) {
    struct group_progress progress = {0};
    int status = CRK_OK;
    JSON_FOR_EACH (stats, group)
        if (status == CRK_OK) status = group_progress_read(stats, &progress, err);
    print_queues(json_text(group->key), &progress, level);
    if (progress.count > 0) {
        struct json_writer *w = json_out();
        json_begin_object(w, NULL);
        json_add(w, "group", json_text(group->key));
        group_progress_write_json(&progress, w);
        json_end_object(w);
    }
    group_progress_free(&progress);
    return status;
}

static int broker_consume_stats(const struct invocation *in, crk_error *err) {
    struct call_field fields[] = {
        CALL_TEXT("isOrder", slice_text(flag_number(in, 'o') ? "true" : "false"))};
    struct call call = {.code = REQ_GET_BROKER_CONSUME_STATS,
                        .timeout_ms = (uint64_t)flag_number(in, 't'),
                        CALL_FIELDS(fields)};
    struct document reply;
    int status = document_fetch(in->remoting, flag_text(in, 'b'), &call, &reply, err);
    if (status != CRK_OK) return status;
    print("%-64s  %-64s  %-32s  %-4s  %-20s  %-20s  %-20s  %s\n", "#Topic", "#Group",
          "#Broker Name", "#QID", "#Broker Offset", "#Consumer Offset", "#Diff", "#LastTime");
    json_begin_array(json_out(), "groups");
    JSON_FOR_EACH (groups, json_get(reply.root, "consumeStatsList"))
        JSON_FOR_EACH (group, groups)
            if (status == CRK_OK) status = show_group(group, flag_number(in, 'l'), err);
    json_end_array(json_out());
    int64_t lag = json_int(json_get(reply.root, "totalDiff"), 0);
    print("\nDiff Total: %jd\n", (intmax_t)lag);
    json_add_int(json_out(), "lag", lag);
    document_free(&reply);
    return status;
}

const struct command broker_consume_stats_command = {
    "brokerConsumeStats",
    "Show every group's lag on one broker.",
    broker_consume_stats,
    COMMAND_FLAGS(stats_flags),
    .example = "-b 10.0.0.5:10911 -l 1000",
    .details = "As in Apache's mqadmin, the table leaves out a queue of which a group has consumed "
               "nothing. The total counts it, and --json has every queue."};
