/* replication.c: the commands about masters and their slaves. */
#include "admin/replication.h"

#include <stdlib.h>

#include "../command.h"
#include "../masters.h"
#include "../output.h"
#include "../watch.h"

/* Apache's columns come first, so that what reads its output can read ours. */
static void print_replica(const struct ha_replica *replica) {
    const char *standing = replica->in_sync ? "OK" : "Fall Behind";
    print("%-32.*s  %-16jd %16jd %20.2f %12s %18jd", SLICE_ARG(replica->peer),
          (intmax_t)replica->acknowledged, (intmax_t)replica->lag_bytes,
          (double)replica->bytes_per_second / KIB, replica->diverged ? "Diverged" : standing,
          (intmax_t)replica->sent_from);
    if (replica->id >= 0 && replica->address.size > 0)
        print(" %5jd  %.*s\n", (intmax_t)replica->id, SLICE_ARG(replica->address));
    else
        print(" %5s  -\n", "-");
}

static void print_master(const char *address, const struct ha_status *status) {
    print("\n#MasterAddr\t%s\n#MasterCommitLogMaxOffset\t%jd\n", address, (intmax_t)status->end);
    print("#SlaveNum\t%zu\n#InSyncSlaveNum\t%jd\n", status->replica_count,
          (intmax_t)status->in_sync_count);
    print("%-32s  %-16s %16s %20s %12s %18s %5s  %s\n", "#SlaveAddr", "#SlaveAckOffset", "#Diff",
          "#TransferSpeed(KB/s)", "#Status", "#TransferFromWhere", "#BID", "#BrokerAddr");
    for (size_t i = 0; i < status->replica_count; i++) print_replica(&status->replicas[i]);
}

static void print_time(const char *title, int64_t wall_ms) {
    print("#%s\t%s\n", title, wall_ms > 0 ? time_text(wall_ms).text : "-");
}

static void print_slave(const struct ha_upstream *u) {
    struct slice master = u->master.size > 0 ? u->master : SLICE("-");
    print("\n#MasterAddr\t%.*s\n#CommitLogMaxOffset\t%jd\n", SLICE_ARG(master), (intmax_t)u->end);
    if (u->bytes_per_second >= 0)
        print("#TransferSpeed(KB/s)\t%.2f\n", (double)u->bytes_per_second / KIB);
    print_time("LastReadTime", u->last_read_ms);
    print_time("LastWriteTime", u->last_write_ms);
    if (u->master_flushed >= 0) print("#MasterFlushOffset\t%jd\n", (intmax_t)u->master_flushed);
    if (u->state.size > 0) print("#State\t%.*s\n", SLICE_ARG(u->state));
    if (u->master_end > 0) print("#Diff\t%jd\n", (intmax_t)MAX(u->master_end - u->end, 0));
    if (u->problem.size > 0) print("#Problem\t%.*s\n", SLICE_ARG(u->problem));
}

static int print_status(struct remoting *r, const char *address, void *context, crk_error *err) {
    (void)context;
    struct ha_status status;
    if (admin_ha_status(r, address, &status, err) != CRK_OK) return err->code;
    if (status.is_master)
        print_master(address, &status);
    else
        print_slave(&status.upstream);
    struct json_writer *w = json_out();
    json_begin_object(w, NULL);
    json_add_text(w, "address", address);
    ha_status_write_json(&status, w);
    json_end_object(w);
    ha_status_free(&status);
    return CRK_OK;
}

static int print_statuses(const struct invocation *in, crk_error *err) {
    json_begin_array(json_out(), "brokers");
    return masters_visit(in, print_status, NULL, err);
}

static int show_ha_status(const struct invocation *in, crk_error *err) {
    return watch(in, print_statuses, err);
}

static const struct flag ha_status_flags[] = {MASTERS_FLAGS, WATCH_FLAG};

const struct command ha_status_command = {
    "haStatus",
    "Shows how far each slave lags.",
    show_ha_status,
    COMMAND_FLAGS(ha_status_flags),
    .details = "#Diff is the lag in bytes. #Status is OK, Fall Behind from haMaxGapNotInSync bytes "
               "on, or Diverged. With -b, a slave says how it stands and why it is not copying.",
    .example = "-c DefaultCluster\n-b 127.0.0.1:10911 -i 5"};

static int reseed_slave(const struct invocation *in, crk_error *err) {
    const char *address = flag_text(in, 'b');
    struct reseeding result;
    if (admin_reseed(in->remoting, address, &result, err) != CRK_OK) return err->code;
    if (result.saved_path != NULL)
        print("Saved %jd bytes from offset %jd, which the master lacks, in %s on the slave.\n",
              (intmax_t)result.saved_bytes, (intmax_t)result.common_offset, result.saved_path);
    print("%s is copying its master's log again; haStatus shows the progress.\n", address);
    json_add_int(json_out(), "commonOffset", result.common_offset);
    json_add_int(json_out(), "savedBytes", result.saved_bytes);
    if (result.saved_path != NULL) json_add_text(json_out(), "savedPath", result.saved_path);
    free(result.saved_path);
    return CRK_OK;
}

static const struct flag reseed_flags[] = {
    {'b', "brokerAddr", FLAG_TEXT, "The slave, as host:port.", .required = true},
};

const struct command reseed_slave_command = {
    "reseedSlave", "Makes a slave save what its master lacks, and copy the log again.",
    reseed_slave, COMMAND_FLAGS(reseed_flags), .example = "-b 127.0.0.1:10921"};

static int reset_master_flush_offset(const struct invocation *in, crk_error *err) {
    int64_t offset = flag_number(in, 'o');
    struct call_field fields[] = {CALL_INT("masterFlushOffset", offset)};
    struct call call = {.code = REQ_RESET_MASTER_FLUSH_OFFSET, CALL_FIELDS(fields)};
    struct frame *reply;
    int status = remoting_ask(in->remoting, flag_text(in, 'b'), &call, &reply, err);
    if (status != CRK_OK) return status;
    if (reply->remark.size > 0) print_problem("%.*s", SLICE_ARG(reply->remark));
    free(reply);
    print("reset master flush offset to %jd success\n", (intmax_t)offset);
    json_add_int(json_out(), "masterFlushOffset", offset);
    return CRK_OK;
}

static const struct flag flush_flags[] = {
    {'b', "brokerAddr", FLAG_TEXT, "The slave, as host:port.", .required = true},
    {'o', "offset", FLAG_INT, "An offset in the log.", .required = true, .max = INT64_MAX},
};

const struct command reset_master_flush_offset_command = {
    "resetMasterFlushOffset",
    "Sets how far a slave believes that its master has flushed.",
    reset_master_flush_offset,
    COMMAND_FLAGS(flush_flags),
    .details = "Only Apache's brokers keep that offset. Crocket's say that there is nothing to do.",
    .example = "-b 127.0.0.1:10921 -o 0"};
