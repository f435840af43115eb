#include "broker/replication/reseed.h"

#include <inttypes.h>
#include <stdlib.h>

#include "broker/replication/apache_master.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "store/copy.h"

typedef int prober(void *context, const struct log_probe *probe, enum probe_verdict *verdict,
                   crk_error *err);

/* This log's records are, in order: expired at the master, the same there, and not there. So a
 * binary search finds the last that is the same. Expired ones prove nothing by themselves. */
static int find_common_end(struct store *store, prober *ask, void *context, int64_t *common_end,
                           crk_error *err) {
    int64_t low = store_min_offset(store), high = store_appended_offset(store);
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        struct log_probe probe;
        enum probe_verdict verdict = PROBE_BEYOND_END;
        if (store_probe_from(store, middle, &probe, err) != CRK_OK) return err->code;
        if (probe.offset >= 0 && ask(context, &probe, &verdict, err) != CRK_OK) return err->code;
        if (verdict == PROBE_SAME || verdict == PROBE_EXPIRED)
            low = probe.offset + probe.size;
        else
            high = middle;
        if (verdict == PROBE_SAME) *common_end = low;
    }
    return CRK_OK;
}

static int ask_crocket(void *sink, const struct log_probe *probe, enum probe_verdict *verdict,
                       crk_error *err) {
    return sink_probe(sink, probe, verdict, err);
}

static int compare_with_crocket(const struct sink_needs *needs, const char *ha_address,
                                int64_t *common_end, crk_error *err) {
    struct sink sink;
    int status = sink_open(&sink, needs, ha_address, INTENT_INSPECT, err);
    /* An elected master may take no writes until this member follows it. */
    if (status == CRK_OK && !sink.verdict.writing && needs->group == NULL)
        status = crk_fail(err, CRK_EBUSY, "it is not a master now");
    if (status == CRK_OK)
        status = find_common_end(needs->store, ask_crocket, &sink, common_end, err);
    sink_close(&sink);
    return status;
}

struct apache_log {
    struct apache_master master;
    struct log_range range;
    struct store *store;
};

static int ask_apache(void *context, const struct log_probe *probe, enum probe_verdict *verdict,
                      crk_error *err) {
    struct apache_log *log = context;
    return apache_master_compare(&log->master, log->range, log->store, probe, verdict, err);
}

static int compare_with_apache(const struct sink_needs *needs, const char *address,
                               int64_t *common_end, crk_error *err) {
    struct apache_log log = {.master = {.address = address, .bell = needs->bell},
                             .store = needs->store};
    int status = apache_master_range(&log.master, &log.range, err);
    if (status == CRK_OK) status = find_common_end(needs->store, ask_apache, &log, common_end, err);
    apache_master_hang_up(&log.master);
    return status;
}

static int write_tail(const struct sink_needs *needs, struct saved_tail *saved, crk_error *err) {
    saved->path = mem_printf("%s/crocket/diverged/%020" PRId64 "-%" PRId64,
                             needs->config->store_root, saved->offset, clock_wall_ms());
    if (store_save_tail(needs->store, saved->offset, saved->path, err) != CRK_OK) return err->code;
    return file_size_at(saved->path, &saved->size, err);
}

int reseed_save_tail(const struct sink_needs *needs, const struct master_addresses *master,
                     enum master_kind kind, struct saved_tail *saved, crk_error *err) {
    *saved = (struct saved_tail){.offset = store_min_offset(needs->store)};
    if (store_flush(needs->store, err) != CRK_OK) return err->code;
    int status = kind == MASTER_CROCKET
                     ? compare_with_crocket(needs, master->replication, &saved->offset, err)
                     : compare_with_apache(needs, master->rpc, &saved->offset, err);
    if (status != CRK_OK) return error_wrap(err, "cannot compare logs with %s", master->rpc);
    struct log_probe next;
    if (store_probe_from(needs->store, saved->offset, &next, err) != CRK_OK) return err->code;
    return next.offset >= 0 ? write_tail(needs, saved, err) : CRK_OK;
}
