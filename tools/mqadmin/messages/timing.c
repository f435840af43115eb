/* timing.c: the commands that send filler messages one by one and time the replies. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../output.h"
#include "admin/clusters.h"
#include "common/base/clock.h"
#include "show.h"

enum { SENDS_MAX = 1000000, FILLER_SIZE_MAX = 15 * MIB, NS_PER_MS = 1000000 };

struct probe {
    struct admin_sender sender;
    struct message message;
    struct buf body;
    int64_t sends, failed;
    double last_ms, total_ms;
    crk_error failure; /* The latest. */
};

/* Close it after a failure too. */
static int probe_open(struct probe *p, const struct invocation *in, struct slice topic,
                      struct slice broker, crk_error *err) {
    *p = (struct probe){0};
    size_t size = (size_t)flag_number(in, 's');
    memset(buf_extend(&p->body, size), 'a', size);
    p->message = (struct message){.topic = topic, .body = buf_slice(&p->body)};
    int status = admin_sender_open(in->remoting, topic, (struct queue_choice){broker, ANY_QUEUE},
                                   &p->sender, err);
    return status == CRK_OK ? message_check(&p->message, err) : status;
}

static void probe_close(struct probe *p) {
    admin_sender_close(&p->sender);
    buf_free(&p->body);
}

static const struct route_queue *next_queue(const struct probe *p) {
    return &p->sender.queues[(size_t)p->sends % p->sender.queue_count];
}

/* The caller frees `sent->broker`, which is NULL unless the message was stored. */
static bool probe_send(struct probe *p, struct sent_message *sent) {
    *sent = (struct sent_message){0};
    uint64_t begin_ns = clock_monotonic_ns();
    int status = admin_sender_send_to(&p->sender, &p->message, next_queue(p), sent, &p->failure);
    if (status == CRK_OK) status = check_send_status(sent, &p->failure);
    p->last_ms = (double)(clock_monotonic_ns() - begin_ns) / NS_PER_MS;
    if (p->sends++ > 0) p->total_ms += p->last_ms; /* The first also connects. */
    p->failed += status != CRK_OK;
    return status == CRK_OK;
}

static double probe_mean_ms(const struct probe *p) {
    return p->sends > 1 ? p->total_ms / (double)(p->sends - 1) : p->last_ms;
}

/* Adds the figures to the open object, and fails if any send did. */
static int probe_verdict(const struct probe *p, crk_error *err) {
    json_add_real(json_out(), "averageMs", probe_mean_ms(p));
    json_add_int(json_out(), "successCount", p->sends - p->failed);
    json_add_int(json_out(), "failCount", p->failed);
    if (p->failed == 0) return CRK_OK;
    *err = p->failure;
    return error_wrap(err, "%jd of %jd sends failed", (intmax_t)p->failed, (intmax_t)p->sends);
}

static void write_send(const struct probe *p, const struct route_queue *queue, bool success) {
    json_begin_object(json_out(), NULL);
    json_add_text(json_out(), "brokerName", queue->broker->name);
    json_add_int(json_out(), "queueId", queue->id);
    json_add_bool(json_out(), "success", success);
    json_add_real(json_out(), "ms", p->last_ms);
    json_end_object(json_out());
}

static int time_queues(struct probe *p, int64_t count, crk_error *err) {
    print("%-32s  %-4s  %-20s    %s\n", "#Broker Name", "#QID", "#Send Result", "#RT");
    json_begin_array(json_out(), "sends");
    while (p->sends < count) {
        const struct route_queue *queue = next_queue(p);
        struct sent_message sent;
        bool success = probe_send(p, &sent);
        print("%-32s  %-4d  %-20s    %.0f\n", queue->broker->name, queue->id,
              success ? "true" : "false", p->last_ms);
        write_send(p, queue, success);
        free(sent.broker);
    }
    json_end_array(json_out());
    print("Avg RT: %.2f\n", probe_mean_ms(p));
    return probe_verdict(p, err);
}

static int check_send_time(const struct invocation *in, crk_error *err) {
    struct probe p;
    int status = probe_open(&p, in, flag_slice(in, 't'), SLICE_NONE, err);
    if (status == CRK_OK) status = time_queues(&p, flag_number(in, 'a'), err);
    probe_close(&p);
    return status;
}

#define AMOUNT_FLAG(letter, name, initial)                                                         \
    { letter, name, FLAG_INT, "How many messages to send.", initial, .min = 1, .max = SENDS_MAX }
#define SIZE_FLAG(name)                                                                            \
    { 's', name, FLAG_INT, "Each body's size in bytes.", "128", .min = 1, .max = FILLER_SIZE_MAX }

static const struct flag check_send_time_flags[] = {
    {'t', "topic", FLAG_TEXT, "The topic, whose consumers will get the messages.",
     .required = true},
    AMOUNT_FLAG('a', "amount", "100"),
    SIZE_FLAG("size"),
};

const struct command check_msg_send_rt_command = {
    "checkMsgSendRT", "Times sends to each of a topic's queues in turn.", check_send_time,
    COMMAND_FLAGS(check_send_time_flags), .example = "-t BenchmarkTest -a 20"};

static int time_results(struct probe *p, int64_t count, crk_error *err) {
    json_begin_array(json_out(), "sends");
    for (int64_t i = 0; i <= count && p->failed == 0; i++) { /* The first only connects. */
        const struct route_queue *queue = next_queue(p);
        struct sent_message sent;
        bool success = probe_send(p, &sent);
        if (i > 0) write_send(p, queue, success);
        if (i > 0 && sent.broker != NULL) {
            print("rt=%.0fms, SendResult=", p->last_ms);
            show_send_result(p->message.topic, &sent);
        }
        free(sent.broker);
    }
    json_end_array(json_out());
    return probe_verdict(p, err);
}

static int send_status(const struct invocation *in, crk_error *err) {
    struct probe p;
    /* Otherwise a mistyped name would become a new topic. */
    struct route route;
    int status = route_fetch(in->remoting, flag_slice(in, 'b'), &route, err);
    if (status != CRK_OK) return error_wrap(err, "-b needs a broker that has a topic of its name");
    route_free(&route);
    status = probe_open(&p, in, flag_slice(in, 'b'), SLICE_NONE, err);
    if (status == CRK_OK) status = time_results(&p, flag_number(in, 'c'), err);
    probe_close(&p);
    return status;
}

static const struct flag send_status_flags[] = {
    {'b', "brokerName", FLAG_TEXT, "The broker; messages go to the topic of that name.",
     .required = true},
    AMOUNT_FLAG('c', "count", "50"),
    SIZE_FLAG("messageSize"),
};

const struct command send_msg_status_command = {
    "sendMsgStatus", "Times sends to one broker, and shows each result.", send_status,
    COMMAND_FLAGS(send_status_flags), .example = "-b broker-a -c 10"};

static void print_broker_time(const struct invocation *in, const struct route_broker *broker,
                              const struct probe *p) {
    if (flag_number(in, 'p'))
        print("%.19s|%s|%s|%s|%.0f\n", time_text(clock_wall_ms()).text, flag_text(in, 'm'),
              broker->cluster, broker->name, probe_mean_ms(p));
    else
        print("%-24s  %-24s  %-8.2f  %-16jd  %-16jd\n", broker->cluster, broker->name,
              probe_mean_ms(p), (intmax_t)(p->sends - p->failed), (intmax_t)p->failed);
}

static int time_broker(const struct invocation *in, const struct route_broker *broker,
                       crk_error *err) {
    struct probe p;
    int status = probe_open(&p, in, slice_text(broker->name), slice_text(broker->name), err);
    if (status == CRK_OK) {
        /* A broker that hangs would cost a time-out for each message. */
        while (p.sends < flag_number(in, 'a') && p.failure.code != CRK_ETIMEOUT) {
            struct sent_message sent;
            probe_send(&p, &sent);
            free(sent.broker);
        }
        print_broker_time(in, broker, &p);
        json_begin_object(json_out(), NULL);
        json_add_text(json_out(), "cluster", broker->cluster);
        json_add_text(json_out(), "brokerName", broker->name);
        status = probe_verdict(&p, err);
        json_end_object(json_out());
    }
    probe_close(&p);
    return status;
}

static int time_brokers(const struct invocation *in, crk_error *err) {
    struct route brokers;
    struct failures failures = {0};
    int status = clusters_fetch_brokers(in->remoting, flag_text(in, 'c'), &brokers, err);
    if (status != CRK_OK) return status;
    json_begin_array(json_out(), "brokers");
    for (size_t i = 0; i < brokers.broker_count; i++) {
        const struct route_broker *broker = &brokers.brokers[i];
        failures_note(&failures, time_broker(in, broker, err), broker->name, err);
    }
    json_end_array(json_out());
    route_free(&brokers);
    return failures_verdict(&failures, "brokers", err);
}

static int time_cluster(const struct invocation *in, crk_error *err) {
    int64_t rounds = output_is_json() && !flag_given(in, 'i') ? 1 : INT64_MAX;
    if (flag_given(in, "rounds")) rounds = flag_number(in, "rounds");
    if (!flag_number(in, 'p'))
        print("%-24s  %-24s  %-4s  %-8s  %-8s\n", "#Cluster Name", "#Broker Name", "#RT",
              "#successCount", "#failCount");
    for (int64_t round = 1;; round++) {
        int status = time_brokers(in, err);
        if (round == rounds || (round == 1 && status == CRK_ENOTFOUND)) return status;
        if (status != CRK_OK) print_problem("%s", err->message);
        output_finish(status == CRK_OK ? NULL : err);
        if (fflush(stdout) != 0 || ferror(stdout)) return CRK_OK; /* main reports it. */
        sleep((unsigned)flag_number(in, 'i'));
    }
}

static const struct flag time_cluster_flags[] = {
    {'c', "cluster", FLAG_TEXT, .help = "Only this cluster."},
    AMOUNT_FLAG('a', "amount", "100"),
    SIZE_FLAG("size"),
    {'i', "interval", FLAG_INT, "Seconds between rounds.", "10", .max = INT32_MAX},
    {0, "rounds", FLAG_INT, "Stops after so many rounds.", .min = 1, .max = INT64_MAX},
    {'p', "printLog", FLAG_BOOL, "Prints log lines, not a table.", "false", .alias = "print log"},
    {'m', "machineRoom", FLAG_TEXT, "A label for those lines.", "noname", .alias = "machine room"},
};

const struct command cluster_rt_command = {
    "clusterRT",
    "Times sends to every broker, again and again.",
    time_cluster,
    COMMAND_FLAGS(time_cluster_flags),
    .example = "-c DefaultCluster -a 20 --rounds 1",
    .details = "Messages go to the topic that is named after each broker. With --json there is "
               "one round, unless -i or --rounds is given."};
