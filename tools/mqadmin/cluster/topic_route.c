/* topic_route.c: the commands that show where a topic's queues are, and what they hold. */
#include <stdlib.h>

#include "../command.h"
#include "../output.h"
#include "admin/clusters.h"
#include "admin/names.h"
#include "admin/plain_json.h"
#include "admin/topic_status.h"
#include "client/consumer/share.h"

#define TOPIC_FLAG                                                                                 \
    { 't', "topic", FLAG_TEXT, "The topic.", .required = true }
#define ROUTE_COLUMNS "%-45s %-32s %-50s "

enum { RULE_WIDTH = 158 };

static void add_line_break(struct buf *out, size_t depth) {
    buf_add_u8(out, '\n');
    memset(buf_extend(out, depth), '\t', depth);
}

/* The parser bounds the depth. */
static void add_indented(struct buf *out, const struct json *value, size_t depth) {
    if (json_first(value) == NULL) {
        json_add_value(&(struct json_writer){.out = out}, NULL, value);
        return;
    }
    bool is_object = value->type == JSON_OBJECT;
    buf_add_u8(out, is_object ? '{' : '[');
    JSON_FOR_EACH (child, value) {
        add_line_break(out, depth + 1);
        if (is_object) json_key(&(struct json_writer){.out = out}, child->key->text);
        add_indented(out, child, depth + 1);
        if (child->next != NULL) buf_add_u8(out, ',');
    }
    add_line_break(out, depth);
    buf_add_u8(out, is_object ? '}' : ']');
}

static int print_route_document(struct remoting *r, struct slice topic, crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("topic", topic)};
    struct call call = {.code = REQ_GET_ROUTEINFO_BY_TOPIC, CALL_FIELDS(fields)};
    struct document route;
    if (document_fetch(r, NULL, &call, &route, err) != CRK_OK) return err->code;
    struct buf text = {0};
    add_indented(&text, route.root, 0);
    print("%s\n", buf_text(&text));
    buf_free(&text);
    document_free(&route);
    return CRK_OK;
}

static void print_route_row(const struct route_broker *b) {
    struct buf members = {0};
    buf_add_u8(&members, '{');
    for (size_t i = 0; i < b->member_count; i++)
        buf_printf(&members, "%s%jd=%s", i > 0 ? ", " : "", (intmax_t)b->members[i].id,
                   b->members[i].address);
    buf_add_u8(&members, '}');
    print(ROUTE_COLUMNS "%-10d %-11d %-5d\n", b->cluster, b->name, buf_text(&members),
          b->read_queues, b->write_queues, b->perm);
    buf_free(&members);
}

static void print_route_table(const struct route *route) {
    print(ROUTE_COLUMNS "%-10s %-11s %-5s\n", "#ClusterName", "#BrokerName", "#BrokerAddrs",
          "#ReadQueue", "#WriteQueue", "#Perm");
    intmax_t reads = 0, writes = 0;
    for (size_t i = 0; i < route->broker_count; i++) {
        print_route_row(&route->brokers[i]);
        reads += route->brokers[i].read_queues;
        writes += route->brokers[i].write_queues;
    }
    for (int i = 0; i < RULE_WIDTH; i++) print("-");
    print("\n%-45s %-32zu %-50s %-10jd %-11jd\n", "Total:", route->broker_count, "", reads, writes);
}

static int topic_route(const struct invocation *in, crk_error *err) {
    struct slice topic = flag_slice(in, 't');
    if (!flag_given(in, 'l') && !output_is_json())
        return print_route_document(in->remoting, topic, err);
    struct route route;
    if (route_fetch(in->remoting, topic, &route, err) != CRK_OK) return err->code;
    print_route_table(&route);
    json_add(json_out(), "topic", topic);
    route_write_json(&route, json_out());
    route_free(&route);
    return CRK_OK;
}

static const struct flag route_flags[] = {
    TOPIC_FLAG,
    {'l', "list", FLAG_SWITCH, .help = "Prints a table, instead of the NameServer's answer."},
};

const struct command topic_route_command = {
    "topicRoute", "Shows the brokers and queues that clients are told to use for a topic.",
    topic_route, COMMAND_FLAGS(route_flags), .example = "-t orders -l"};

static void print_status(const struct topic_status *status) {
    print("%-32s  %-4s  %-20s  %-20s    %s\n", "#Broker Name", "#QID", "#Min Offset", "#Max Offset",
          "#Last Updated");
    for (size_t i = 0; i < status->queue_count; i++) {
        const struct queue_status *q = &status->queues[i];
        print("%-32s  %-4jd  %-20jd  %-20jd    %s\n", q->broker->name, (intmax_t)q->id,
              (intmax_t)q->min_offset, (intmax_t)q->max_offset, time_text(q->last_stored_ms).text);
    }
    print("\nTopic Put TPS: %.1f\n", status->puts_per_second);
}

static int topic_status(const struct invocation *in, crk_error *err) {
    struct slice topic = flag_slice(in, 't');
    struct route route;
    int result = flag_given(in, 'c')
                     ? clusters_fetch_brokers(in->remoting, flag_text(in, 'c'), &route, err)
                     : route_fetch(in->remoting, topic, &route, err);
    if (result != CRK_OK) return result;
    struct topic_status status;
    result = admin_topic_status(in->remoting, topic, &route, &status, err);
    if (result == CRK_OK || status.queue_count > 0) print_status(&status);
    json_add(json_out(), "topic", topic);
    topic_status_write_json(&status, json_out());
    topic_status_free(&status);
    route_free(&route);
    return result;
}

static const struct flag status_flags[] = {
    TOPIC_FLAG,
    {'c', "cluster", FLAG_TEXT, .help = "Asks this cluster's brokers, instead of the route's."},
};

const struct command topic_status_command = {
    "topicStatus", "Shows each queue's offsets, and when it last took a message.", topic_status,
    COMMAND_FLAGS(status_flags), .example = "-t orders"};

static int topic_cluster_list(const struct invocation *in, crk_error *err) {
    struct route route;
    if (route_fetch(in->remoting, flag_slice(in, 't'), &route, err) != CRK_OK) return err->code;
    struct names clusters = {0};
    for (size_t i = 0; i < route.broker_count; i++)
        names_add(&clusters, slice_text(route.brokers[i].cluster));
    names_sort(&clusters);
    for (size_t i = 0; i < clusters.count; i++) print("%s\n", clusters.items[i]);
    names_write_json(&clusters, "clusters", json_out());
    names_free(&clusters);
    route_free(&route);
    return CRK_OK;
}

static const struct flag cluster_flags[] = {TOPIC_FLAG};

const struct command topic_cluster_list_command = {
    "topicClusterList", "Lists the clusters that have a topic.", topic_cluster_list,
    COMMAND_FLAGS(cluster_flags), .example = "-t orders"};

static void write_shares(struct slice topic, const struct route *route, const struct names *members,
                         struct json_writer *w) {
    size_t count;
    struct route_queue *queues = route_read_queues(route, &count);
    json_begin_object(w, NULL);
    for (size_t m = 0; m < members->count; m++) {
        json_begin_array(w, members->items[m]);
        for (size_t q = 0; q < count; q++) {
            struct seat seat = {m, members->count};
            if (!share_has_queue(ALLOCATE_AVERAGE, seat, q, count)) continue;
            json_begin_object(w, NULL);
            json_add_text(w, "brokerName", queues[q].broker->name);
            json_add_int(w, "queueId", queues[q].id);
            json_add(w, "topic", topic);
            json_end_object(w);
        }
        json_end_array(w);
    }
    json_end_object(w);
    free(queues);
}

static int allocate_mq(const struct invocation *in, crk_error *err) {
    struct route route;
    if (route_fetch(in->remoting, flag_slice(in, 't'), &route, err) != CRK_OK) return err->code;
    struct names members = {0};
    struct slice rest = flag_slice(in, 'i'), member;
    while (slice_split(&rest, ',', &member))
        if (slice_trim(member).size > 0) names_add(&members, slice_trim(member));
    names_sort(&members); /* As consumers do. */
    struct buf shares = {0};
    write_shares(flag_slice(in, 't'), &route, &members, &(struct json_writer){.out = &shares});
    print("{\"result\":%s}\n", buf_text(&shares));
    json_add_raw(json_out(), "result", buf_slice(&shares));
    buf_free(&shares);
    names_free(&members);
    route_free(&route);
    return CRK_OK;
}

static const struct flag allocate_flags[] = {
    TOPIC_FLAG,
    {'i', "ipList", FLAG_TEXT, "The members' client ids, separated by commas.", .required = true},
};

const struct command allocate_mq_command = {
    "allocateMQ", "Shows how a group's members would share a topic's queues.", allocate_mq,
    COMMAND_FLAGS(allocate_flags), .example = "-t orders -i worker-1,worker-2"};
