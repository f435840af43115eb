/* scrape_counts.c: the counters and histograms, which all come from series.h. */
#include <stdlib.h>

#include "broker/metrics/registry.h"
#include "broker/metrics/scrape.h"
#include "broker/metrics/sheet.h"
#include "broker/topics/topics.h"

enum shape { COUNT, SUM, HISTOGRAM };

struct metric {
    enum series_kind kind;
    enum shape shape;
    double unit; /* Of a histogram, in the series' own. */
    const char *name, *help;
};

/* Those of one kind are neighbours. */
static const struct metric metrics[] = {
    {SERIES_SENT, COUNT, 1, "rocketmq_messages_in_total", "Messages stored for producers."},
    {SERIES_SENT, SUM, 1, "rocketmq_throughput_in_total", "Bytes stored for producers."},
    {SERIES_SENT, HISTOGRAM, 1, "rocketmq_message_size", "Sizes of stored messages, in bytes."},
    {SERIES_THROTTLED, COUNT, 1, "crocket_throttled_messages_total",
     "Messages refused for a limit on the rate of sends."},
    {SERIES_SERVED, COUNT, 1, "rocketmq_messages_out_total", "Messages given to consumers."},
    {SERIES_SERVED, SUM, 1, "rocketmq_throughput_out_total", "Bytes given to consumers."},
    {SERIES_SENT_BACK, COUNT, 1, "crocket_sent_back_messages_total",
     "Messages that consumers failed and sent back."},
    {SERIES_DEAD, COUNT, 1, "rocketmq_send_to_dlq_messages_total", "New dead letters."},
    {SERIES_ACKED, COUNT, 1, "crocket_pop_acked_messages_total", "Acks of popped messages."},
    {SERIES_REVIVED, COUNT, 1, "rocketmq_pop_revive_retry_messages_total",
     "Popped messages that were not acknowledged in time."},
    {SERIES_COMMITTED, COUNT, 1, "rocketmq_commit_messages_total", "Committed transactions."},
    {SERIES_ROLLED_BACK, COUNT, 1, "rocketmq_rollback_messages_total", "Rolled-back transactions."},
    {SERIES_VERDICTS, HISTOGRAM, 1e3, "rocketmq_finish_message_latency_milliseconds",
     "Time from a half message to its commit."},
    {SERIES_TIMERS_SET, COUNT, 1, "rocketmq_timer_enqueue_total", "Timed messages accepted."},
    {SERIES_TIMERS_FIRED, COUNT, 1, "rocketmq_timer_dequeue_total", "Timed messages delivered."},
    {SERIES_REQUESTS, HISTOGRAM, 1e3, "rocketmq_rpc_latency_milliseconds",
     "Time from reading a request to answering it."},
    {SERIES_SYNCS, HISTOGRAM, 1e6, "crocket_flush_latency_seconds", "Time to sync the log."},
    {SERIES_SLAVE_WAITS, HISTOGRAM, 1e6, "crocket_replication_latency_seconds",
     "Time that a batch of sends waited for slaves."},
};

static const char *const type_names[] = {
    [MESSAGE_TYPE_NORMAL] = "normal",
    [MESSAGE_TYPE_FIFO] = "fifo",
    [MESSAGE_TYPE_DELAY] = "delay",
    [MESSAGE_TYPE_TRANSACTION] = "transaction",
    [MESSAGE_TYPE_PRIORITY] = "priority",
    [MESSAGE_TYPE_MIXED] = "mixed",
    [MESSAGE_TYPE_UNSPECIFIED] = "unspecified",
};

static void label(const struct monitored *broker, const struct series_key *key,
                  struct buf *labels) {
    if (key->kind == SERIES_REQUESTS) label_request(labels, key->detail);
    if (key->kind == SERIES_TIMERS_SET || key->kind == SERIES_TIMERS_FIRED)
        buf_add_text(labels, STORAGE_LABELS);
    if (key->kind == SERIES_SENT) {
        label_add_flag(labels, "is_system", is_system_topic(broker, key->topic));
        label_add(labels, "message_type", slice_text(type_names[key->detail]));
    }
    if (key->group.size > 0)
        label_consumption(broker, labels, key->topic, key->group);
    else if (key->topic.size > 0)
        label_add(labels, "topic", key->topic);
}

static struct sheet sheet_of(const struct monitored *broker, enum series_kind kind) {
    struct sheet sheet = {.row_size = sizeof(struct amounts)};
    struct series_list list = series_list(kind);
    for (size_t i = 0; i < list.count; i++) {
        label(broker, &list.items[i].key, &sheet.labels);
        amounts_add(sheet_row(&sheet), &list.items[i].amounts);
    }
    if (list.overflow.volume.count > 0) amounts_add(sheet_overflow(&sheet), &list.overflow);
    free(list.items);
    return sheet;
}

static void write_metric(struct exposition *e, const struct metric *m, const struct sheet *sheet) {
    exposition_begin(e, m->name, m->shape == HISTOGRAM ? "histogram" : "counter", m->help);
    TABLE_FOR_EACH (row, &sheet->rows) {
        const struct amounts *amounts = row->value;
        uint64_t total = m->shape == COUNT ? amounts->volume.count : amounts->volume.sum;
        if (m->shape == HISTOGRAM)
            exposition_histogram(e, row->key, series_bounds(m->kind), amounts, m->unit);
        else
            exposition_sample(e, row->key, (int64_t)total);
    }
}

void scrape_counts(const struct monitored *broker, struct exposition *e) {
    for (size_t i = 0; i < ARRAY_SIZE(metrics);) {
        enum series_kind kind = metrics[i].kind;
        struct sheet sheet = sheet_of(broker, kind);
        for (; i < ARRAY_SIZE(metrics) && metrics[i].kind == kind; i++)
            write_metric(e, &metrics[i], &sheet);
        sheet_free(&sheet);
    }
}
