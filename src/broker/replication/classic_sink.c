#include "broker/replication/classic_sink.h"

#include "broker/replication/apache_master.h"
#include "broker/replication/apache_metadata.h"
#include "broker/replication/classic_stream.h"
#include "broker/replication/link.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/net/security.h"
#include "store/copy.h"

enum { RETRY_BUSY_MS = 5 };

struct classic_sink {
    const struct classic_sink_needs *needs;
    struct link link;
    struct classic_stream stream;
    int64_t reported;
};

/* CRK_ENOTFOUND and CRK_ECORRUPT are verdicts on the log, and no other failure may pass for one. */
static int no_verdict(int status, crk_error *err) {
    if (status == CRK_ENOTFOUND || status == CRK_ECORRUPT) return err->code = CRK_EIO;
    return status;
}

static int compare_last_record(struct apache_master *master, struct log_range range,
                               struct store *store, crk_error *err) {
    struct log_probe last;
    enum probe_verdict verdict = PROBE_SAME;
    int status = store_probe_last(store, &last, err);
    if (status == CRK_OK && last.offset >= 0)
        status = apache_master_compare(master, range, store, &last, &verdict, err);
    if (verdict != PROBE_DIFFERENT || status != CRK_OK) return no_verdict(status, err);
    return crk_fail(err, CRK_ECORRUPT, "the master has another record at log offset %jd",
                    (intmax_t)last.offset);
}

/* Apache believes any report, so a log that is no first part of its own must never make one. */
static int check_log(struct apache_master *master, struct log_range range, struct store *store,
                     crk_error *err) {
    int64_t end = store_appended_offset(store);
    if (store_is_empty(store)) return CRK_OK;
    if (end > range.end)
        return crk_fail(err, CRK_ECORRUPT, "this log ends at %jd, and the master's at only %jd",
                        (intmax_t)end, (intmax_t)range.end);
    if (end < range.min)
        return crk_fail(err, CRK_ENOTFOUND, "this log ends at %jd, and the master's begins at %jd",
                        (intmax_t)end, (intmax_t)range.min);
    return compare_last_record(master, range, store, err);
}

static int examine(const struct classic_sink_needs *needs, struct apache_master *master,
                   struct log_range *range, crk_error *err) {
    if (needs->config->ha_secret[0] != '\0')
        return crk_fail(err, CRK_EINVAL, "it is Apache RocketMQ, which cannot prove haSecret");
    if (needs->config->ha_trust_certificates)
        return crk_fail(err, CRK_EINVAL, "it is Apache RocketMQ, whose stream has no certificates");
    int status = apache_master_check(master, needs->config, err);
    if (status == CRK_OK) status = apache_master_range(master, range, err);
    if (status != CRK_OK) return no_verdict(status, err);
    if (range->min % store_segment_size(needs->store) != 0)
        return crk_fail(err, CRK_EPROTO, "the master's log begins at %jd, within a segment",
                        (intmax_t)range->min);
    return check_log(master, *range, needs->store, err);
}

static int report(struct classic_sink *sink, crk_error *err) {
    int64_t offset = classic_stream_report(&sink->stream);
    uint64_t quiet_ms = clock_monotonic_ms() - sink->link.spoke_ms;
    if (offset == sink->reported && quiet_ms < (uint64_t)sink->needs->config->ha_heartbeat_ms)
        return CRK_OK;
    sink->reported = offset;
    buf_add_be64(&sink->link.out, (uint64_t)offset);
    return link_send(&sink->link, err);
}

/* Stores every whole record that has arrived. */
static int copy_received(struct classic_sink *sink, crk_error *err) {
    struct store *store = sink->needs->store;
    struct classic_stream *stream = &sink->stream;
    int status = CRK_OK;
    for (size_t taken = 1; status == CRK_OK && taken > 0 && stream->bytes.size > 0;) {
        status = store_copy(store, stream->offset, buf_slice(&stream->bytes), &taken, err);
        classic_stream_advance(stream, store_appended_offset(store));
    }
    if (status == CRK_OK && (int64_t)stream->bytes.size > store_segment_size(store))
        return crk_fail(err, CRK_EPROTO, "the master's record at log offset %jd never ends",
                        (intmax_t)stream->offset);
    return status;
}

/* Reads nothing more while the disk is behind, which slows the master's sending. */
static int store_received(struct classic_sink *sink, crk_error *err) {
    struct store *store = sink->needs->store;
    struct bell *bell = sink->needs->bell;
    int status;
    while ((status = copy_received(sink, err)) == CRK_EBUSY && !bell_is_cancelled(bell))
        bell_wait(bell, -1, 0, RETRY_BUSY_MS);
    if (status != CRK_OK) return error_wrap(err, "cannot copy the master's log");
    /* Under SYNC_FLUSH a report means synced. */
    return store_readable_offset(store) < sink->stream.offset ? store_flush(store, err) : CRK_OK;
}

static int receive(struct classic_sink *sink, crk_error *err) {
    uint64_t due_ms = sink->link.spoke_ms + (uint64_t)sink->needs->config->ha_heartbeat_ms;
    uint64_t now_ms = clock_monotonic_ms();
    int status = link_wait(&sink->link, due_ms > now_ms ? due_ms - now_ms : 0, err);
    struct slice input = link_input(&sink->link);
    if (status != CRK_OK || input.size == 0) return status;
    if (classic_stream_feed(&sink->stream, input, err) != CRK_OK) return err->code;
    link_consume(&sink->link, input.size);
    return store_received(sink, err);
}

static int copy_until_failure(struct classic_sink *sink, crk_error *err) {
    struct master *master = sink->needs->master;
    int status = CRK_OK;
    while (status == CRK_OK) {
        status = report(sink, err);
        if (status == CRK_OK) status = receive(sink, err);
        if (sink->stream.offset > master_end_offset(master))
            master_heard(master, -1, sink->stream.offset);
    }
    return status;
}

static int follow(struct classic_sink *sink, struct log_range range, crk_error *err) {
    const struct classic_sink_needs *needs = sink->needs;
    struct apache_metadata *metadata;
    if (store_follow_apache(needs->store, range.min, err) != CRK_OK) return err->code;
    if (apache_metadata_start(needs, &metadata, err) != CRK_OK) return err->code;
    classic_stream_init(&sink->stream, store_appended_offset(needs->store));
    master_heard(needs->master, range.min, range.end);
    master_set_state(needs->master, FOLLOW_COPYING, NULL);
    log_info("copying from the Apache master %s, from log offset %jd", needs->ha_address,
             (intmax_t)sink->stream.offset);
    if (security_get()->outgoing.tls != NULL)
        log_warn("Apache's stream has no TLS, so the log arrives unencrypted");
    int status = copy_until_failure(sink, err);
    apache_metadata_stop(metadata);
    classic_stream_free(&sink->stream);
    return status;
}

static int dial_and_follow(const struct classic_sink_needs *needs, struct log_range range,
                           crk_error *err) {
    struct classic_sink sink = {.needs = needs};
    struct address address;
    uint64_t timeout_ms = (uint64_t)needs->config->ha_timeout_ms;
    int status = address_parse(slice_text(needs->ha_address), &address, err);
    if (status == CRK_OK)
        status = link_dial(&sink.link, &address, NULL, needs->bell, timeout_ms, err);
    if (status == CRK_OK) status = follow(&sink, range, err);
    link_close(&sink.link);
    return no_verdict(status, err);
}

int classic_sink_run(const struct classic_sink_needs *needs, crk_error *err) {
    struct apache_master master = {.address = needs->address, .bell = needs->bell};
    struct log_range range;
    int status = examine(needs, &master, &range, err);
    apache_master_hang_up(&master);
    if (status == CRK_OK) status = dial_and_follow(needs, range, err);
    return bell_is_cancelled(needs->bell) ? CRK_OK : status;
}
