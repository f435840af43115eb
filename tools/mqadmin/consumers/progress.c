/* The command that shows how far groups have read. */
#include "admin/progress.h"
#include "admin/groups.h"
#include "admin/versions.h"
#include "brokers.h"
#include "common/base/table.h"
#include "members.h"

static const struct flag flags[] = {
    {'g', "groupName", FLAG_TEXT,
     .help = "Show this group's queues, and not a line for each group."},
    {'t', "topicName", FLAG_TEXT, "Only this topic of that group.", .needs = 'g'},
    {'s', "showClientIP", FLAG_BOOL, "Ask the consumers which of them reads each queue.",
     .initial = "false"},
    {'c', "cluster", FLAG_TEXT, .help = "Only the brokers of this cluster."},
};

static struct slice queue_key(struct buf *key, const struct message_queue *queue) {
    key->size = 0;
    buf_printf(key, "%d %.*s %.*s", queue->queue_id, SLICE_ARG(queue->topic),
               SLICE_ARG(queue->broker_name));
    return buf_slice(key);
}

/* The values are client ids, borrowed from `connections`. */
static void find_readers(struct remoting *r, struct slice group,
                         const struct group_connections *connections, struct table *readers) {
    struct members members = members_ask(r, group, connections, false, NULL);
    struct buf key = {0};
    for (size_t i = 0; i < members.count; i++) {
        const struct member *member = &members.items[i];
        for (size_t q = 0; q < member->info.queue_count; q++)
            table_put(readers, queue_key(&key, &member->info.queues[q].queue),
                      member->client->client_id);
    }
    buf_free(&key);
    members_free(&members);
}

static void show_reader(const struct queue_progress *queue, const struct table *readers) {
    struct message_queue name = {slice_text(queue->topic), slice_text(queue->broker_name),
                                 queue->queue_id};
    struct buf key = {0};
    const char *id = table_get(readers, queue_key(&key, &name));
    buf_free(&key);
    const char *shown = id != NULL ? id : "N/A";
    print("%-20.*s ", (int)strcspn(shown, "@"), shown);
    if (id == NULL) return;
    struct json_writer *w = json_out();
    json_begin_object(w, NULL);
    json_add(w, "topic", name.topic);
    json_add(w, "brokerName", name.broker_name);
    json_add_int(w, "queueId", name.queue_id);
    json_add_text(w, "clientId", id);
    json_end_object(w);
}

static void show_queues(const struct group_progress *progress, const struct table *readers) {
    group_progress_write_json(progress, json_out());
    print("%-64s  %-32s  %-4s  %-20s  %-20s  %s%-20s %-20s%s\n", "#Topic", "#Broker Name", "#QID",
          "#Broker Offset", "#Consumer Offset", readers != NULL ? "#Client IP           " : "",
          "#Diff", "#Inflight", "#LastTime");
    if (readers != NULL) json_begin_array(json_out(), "readers");
    for (size_t i = 0; i < progress->count; i++) {
        const struct queue_progress *queue = &progress->queues[i];
        struct time_text last = time_text(queue->last_time_ms);
        print("%-64s  %-32s  %-4d  %-20jd  %-20jd  ", queue->topic, queue->broker_name,
              queue->queue_id, (intmax_t)queue->broker_offset, (intmax_t)queue->consumer_offset);
        if (readers != NULL) show_reader(queue, readers);
        print("%-20jd %-20jd %.19s\n", (intmax_t)queue_progress_lag(queue),
              (intmax_t)queue_progress_inflight(queue),
              queue->last_time_ms > 0 ? last.text : "N/A");
    }
    if (readers != NULL) json_end_array(json_out());
    print("\nConsume TPS: %.2f\nConsume Diff Total: %jd\nConsume Inflight Total: %jd\n",
          progress->consume_tps, (intmax_t)progress->lag, (intmax_t)progress->inflight);
}

static int show_group(const struct invocation *in, const struct route *brokers, crk_error *err) {
    struct slice group = flag_slice(in, 'g');
    struct group_progress progress;
    struct group_connections connections = {0};
    struct table readers = {0};
    crk_error offline;
    int status =
        admin_progress_fetch(in->remoting, brokers, group, flag_slice(in, 't'), &progress, err);
    if (flag_number(in, 's') &&
        admin_consumers_find(in->remoting, brokers, group, &connections, &offline) == CRK_OK)
        find_readers(in->remoting, group, &connections, &readers);
    if (progress.count > 0)
        show_queues(&progress, flag_number(in, 's') ? &readers : NULL);
    else if (status == CRK_OK)
        status = crk_fail(err, CRK_ENOTFOUND,
                          "group %.*s has no offsets%s: it has not consumed yet, or it broadcasts",
                          SLICE_ARG(group), flag_given(in, 't') ? " in that topic" : "");
    table_free(&readers, NULL);
    group_connections_free(&connections);
    group_progress_free(&progress);
    return status;
}

static void show_summary(const char *group, const struct group_progress *progress,
                         const struct group_connections *c) {
    int32_t oldest = INT32_MAX;
    for (size_t i = 0; i < c->count; i++) oldest = MIN(oldest, c->clients[i].version);
    struct version_name version = version_name(oldest);
    struct slice type = slice_text(c->consume_type);
    const char *kind = slice_is(type, "CONSUME_ACTIVELY") ? "PULL" : "PUSH";
    print("%-64s  %-6zu  %-24s %-5s  %-14s  %-7.0f  %jd\n", group, c->count,
          c->count > 0 ? version.text : "OFFLINE", c->count > 0 ? kind : "",
          slice_is(type, "CONSUME_PASSIVELY") ? c->message_model : "", progress->consume_tps,
          (intmax_t)progress->lag);
    struct json_writer *w = json_out();
    json_begin_object(w, NULL);
    json_add_text(w, "group", group);
    json_add_real(w, "consumeTps", progress->consume_tps);
    json_add_int(w, "lag", progress->lag);
    group_connections_write_json(c, w);
    json_end_object(w);
}

static int summarise(const struct invocation *in, const struct route *brokers, const char *group,
                     crk_error *err) {
    struct group_progress progress;
    struct group_connections connections = {0};
    int status =
        admin_progress_fetch(in->remoting, brokers, slice_text(group), SLICE_NONE, &progress, err);
    if (status == CRK_OK)
        status = admin_consumers_find(in->remoting, brokers, slice_text(group), &connections, err);
    if (status == RESULT_CONSUMER_NOT_ONLINE) status = CRK_OK;
    if (status == CRK_OK) show_summary(group, &progress, &connections);
    group_connections_free(&connections);
    group_progress_free(&progress);
    return status;
}

static int show_groups(const struct invocation *in, const struct route *brokers,
                       struct failures *failures, crk_error *err) {
    struct names groups = {0};
    int status = admin_group_list(in->remoting, brokers, &groups, err);
    print("%-64s  %-6s  %-24s %-5s  %-14s  %-7s  %s\n", "#Group", "#Count", "#Version", "#Type",
          "#Model", "#TPS", "#Diff Total");
    json_begin_array(json_out(), "groups");
    for (size_t i = 0; i < groups.count; i++) {
        crk_error failure;
        const char *group = groups.items[i];
        failures_note(failures, summarise(in, brokers, group, &failure), group, &failure);
    }
    json_end_array(json_out());
    names_free(&groups);
    return status;
}

static int consumer_progress(const struct invocation *in, crk_error *err) {
    struct route brokers;
    struct failures failures = {0};
    int status = brokers_answering(in->remoting, flag_text(in, 'c'), &brokers, &failures, err);
    if (status == CRK_OK && failures.attempts == 0)
        status = crk_fail(err, CRK_ENOTFOUND, "no broker is registered");
    if (status == CRK_OK && brokers.broker_count > 0)
        status = flag_given(in, 'g') ? show_group(in, &brokers, err)
                                     : show_groups(in, &brokers, &failures, err);
    route_free(&brokers);
    return status == CRK_OK ? failures_verdict(&failures, "brokers and groups", err) : status;
}

const struct command consumer_progress_command = {
    "consumerProgress", "Show the lag of every group, or of one group in each queue.",
    consumer_progress, COMMAND_FLAGS(flags), .example = "-c DefaultCluster\n-g billing -s true"};
