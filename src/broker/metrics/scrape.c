/* scrape.c: the whole page, and the gauges of the broker itself. */
#include "broker/metrics/scrape.h"

#include "broker/catalog/catalog.h"
#include "broker/config.h"
#include "broker/groups/groups.h"
#include "broker/metrics/sheet.h"
#include "broker/replication/master.h"
#include "broker/replication/replicas.h"
#include "broker/role.h"
#include "broker/status/backlog.h"
#include "broker/timers/timers.h"
#include "broker/topics/topics.h"
#include "broker/transactions/transactions.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "store/read.h"
#include "store/syncs.h"

static void write_broker(const struct monitored *broker, struct exposition *e) {
    exposition_gauge(e, "rocketmq_broker_permission", SLICE_NONE, broker->config->broker_permission,
                     "brokerPermission: 4 reads, 2 writes, 6 both.");
    exposition_gauge(e, "rocketmq_topic_number", SLICE_NONE,
                     (int64_t)catalog_count(topics_catalog(broker->topics)), "Topics.");
    exposition_gauge(e, "rocketmq_consumer_group_number", SLICE_NONE,
                     (int64_t)groups_count(broker->groups), "Consumer groups.");
    exposition_begin(e, "rocketmq_processor_watermark", "gauge", "Requests that await the disk.");
    exposition_sample(e, SLICE(",processor=\"send\""), (int64_t)backlog_of(BACKLOG_SENDS).count);
    exposition_sample(e, SLICE(",processor=\"pull\""), (int64_t)backlog_of(BACKLOG_PULLS).count);
    exposition_gauge(e, "crocket_master", SLICE_NONE, role_may_write(broker->role),
                     "1 on a master, and 0 on a slave.");
}

static void write_storage(const struct monitored *broker, struct exposition *e) {
    struct store *store = broker->store;
    struct slice labels = SLICE(STORAGE_LABELS);
    crk_error err;
    struct disk_space disk;
    if (file_disk_space(broker->config->store_root, &disk, &err) == CRK_OK) {
        exposition_gauge(e, "rocketmq_storage_size_bytes", labels, disk.used,
                         "Used space on the store's file system.");
        exposition_gauge(e, "crocket_storage_available_bytes", labels, disk.available,
                         "Free space on the store's file system.");
    }
    exposition_gauge(e, "rocketmq_storage_flush_behind_bytes", labels, store_unsynced_bytes(store),
                     "Bytes of the log that are not synced.");
    int64_t readable = store_readable_offset(store), earliest_ms;
    exposition_gauge(e, "rocketmq_storage_dispatch_behind_bytes", labels,
                     MAX(store_appended_offset(store) - readable, 0),
                     "Bytes of the log that consumers cannot read yet.");
    struct store_reader *reader = store_reader_create(store, true);
    if (store_earliest_time(reader, &earliest_ms, &err) == CRK_OK)
        exposition_gauge(e, "rocketmq_storage_message_reserve_time_milliseconds", labels,
                         MAX(clock_wall_ms() - earliest_ms, 0), "Age of the log's oldest record.");
    store_reader_free(reader);
}

static void write_pending(const struct monitored *broker, struct exposition *e) {
    struct timer_figures timers = timers_figures(broker->timers, clock_wall_ms());
    struct slice labels = SLICE(STORAGE_LABELS);
    exposition_gauge(e, "rocketmq_timing_messages", labels, timers.waiting,
                     "Timed messages that wait for their time.");
    exposition_gauge(e, "rocketmq_timer_enqueue_lag", labels, timers.unread,
                     "Timed messages that are stored and not yet scheduled.");
    exposition_gauge(e, "rocketmq_timer_dequeue_latency_milliseconds", labels, timers.overdue_ms,
                     "How far the next timed message is overdue.");
    exposition_gauge(e, "rocketmq_half_messages", SLICE_NONE,
                     transactions_open_count(broker->transactions),
                     "Transactions that have no verdict.");
}

/* A slave that reconnects is listed twice for a moment, and Apache's slaves give no id. */
static void write_replicas(const struct monitored *broker, struct exposition *e) {
    struct replica_status list[REPLICAS_MAX];
    size_t count = replicas_list(broker->replicas, list, clock_monotonic_ms());
    int64_t end = store_appended_offset(broker->store), gap = config_in_sync_gap(broker->config);
    struct sheet sheet = {.row_size = sizeof(int64_t)};
    for (const struct replica_status *r = list; r < list + count; r++) {
        if (r->facts.state != REPLICA_COPYING) continue;
        buf_printf(&sheet.labels, ",replica=\"%jd\"", (intmax_t)r->facts.id);
        int64_t *behind = sheet_row(&sheet);
        *behind = MAX(*behind, end - r->acknowledged);
    }
    exposition_begin(e, "crocket_replica_behind_bytes", "gauge",
                     "Bytes of the log that a connected slave has not acknowledged.");
    TABLE_FOR_EACH (row, &sheet.rows) exposition_sample(e, row->key, *(int64_t *)row->value);
    sheet_free(&sheet);
    exposition_gauge(e, "crocket_replicas_in_sync", SLICE_NONE,
                     (int64_t)replicas_in_sync(broker->replicas, end, gap),
                     "Slaves that are in sync.");
}

static void write_following(const struct monitored *broker, struct exposition *e) {
    int64_t masters_end = master_end_offset(broker->master);
    exposition_gauge(e, "crocket_master_connected", SLICE_NONE, master_is_connected(broker->master),
                     "1 while this slave copies from its master.");
    exposition_gauge(e, "crocket_behind_master_bytes", SLICE_NONE,
                     MAX(masters_end - store_appended_offset(broker->store), 0),
                     "Bytes that this slave lacks of its master's log, as last heard.");
}

void scrape_write(const struct monitored *broker, struct buf *out) {
    struct exposition e = {.out = out};
    label_add(&e.common, "cluster", slice_text(broker->config->cluster_name));
    label_add(&e.common, "node_id", slice_text(broker->config->broker_name));
    label_add(&e.common, "node_type", SLICE("broker"));
    /* It was checked with the other settings. */
    label_add_extra(&e.common, slice_text(broker->config->metrics_label), &(crk_error){0});
    write_broker(broker, &e);
    write_storage(broker, &e);
    if (role_may_write(broker->role)) {
        write_pending(broker, &e);
        write_replicas(broker, &e);
    } else {
        write_following(broker, &e);
    }
    scrape_connections(broker, &e);
    scrape_lag(broker, &e);
    scrape_counts(broker, &e);
    buf_free(&e.common);
}
