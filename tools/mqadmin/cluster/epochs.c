/* epochs.c: the command that shows the epochs of a failover group's logs. */
#include "../output.h"
#include "../watch.h"
#include "admin/failover.h"
#include "failover.h"

static void print_epoch(const struct json *entry, intmax_t end) {
    intmax_t epoch = field_number(entry, "epoch"), start = field_number(entry, "startOffset");
    print("#Epoch: EpochEntry{epoch=%jd, startOffset=%jd, endOffset=%jd}\n", epoch, start, end);
    struct json_writer *w = json_out();
    json_begin_object(w, NULL);
    json_add_int(w, "epoch", epoch);
    json_add_int(w, "startOffset", start);
    json_add_int(w, "endOffset", end);
    json_end_object(w);
}

static int print_epochs_at(struct remoting *r, const char *address, crk_error *err) {
    struct document table;
    if (admin_epochs(r, address, &table, err) != CRK_OK) return err->code;
    print("\n#clusterName\t%.*s\n#brokerName\t%.*s\n#brokerAddr\t%s\n#brokerId\t%jd\n",
          SLICE_ARG(field_text(table.root, "clusterName")),
          SLICE_ARG(field_text(table.root, "brokerName")), address,
          field_number(table.root, "brokerId"));
    struct json_writer *w = json_out();
    json_begin_object(w, NULL);
    json_add(w, "cluster", field_text(table.root, "clusterName"));
    json_add(w, "brokerName", field_text(table.root, "brokerName"));
    json_add_int(w, "brokerId", field_number(table.root, "brokerId"));
    json_add_text(w, "address", address);
    json_begin_array(w, "epochs");
    JSON_FOR_EACH (entry, json_get(table.root, "epochList"))
        print_epoch(entry, entry->next != NULL ? field_number(entry, "endOffset")
                                               : field_number(table.root, "maxOffset"));
    json_end_array(w);
    json_end_object(w);
    document_free(&table);
    return CRK_OK;
}

static int print_epochs(const struct invocation *in, const struct route_broker *group,
                        crk_error *err) {
    struct failures failures = {0};
    for (size_t i = 0; i < group->member_count; i++) {
        const char *address = group->members[i].address;
        failures_note(&failures, print_epochs_at(in->remoting, address, err), address, err);
    }
    return failures_verdict(&failures, "members", err);
}

static int print_all_epochs(const struct invocation *in, crk_error *err) {
    json_begin_array(json_out(), "brokers");
    return failover_visit_groups(in, flag_text(in, 'b'), print_epochs, err);
}

static int get_broker_epoch(const struct invocation *in, crk_error *err) {
    return watch(in, print_all_epochs, err);
}

static const struct flag epoch_flags[] = {GROUPS_FLAGS, WATCH_FLAG};

const struct command get_broker_epoch_command = {
    "getBrokerEpoch", "Shows where each master's epoch begins in each member's log.",
    get_broker_epoch, COMMAND_FLAGS(epoch_flags), .example = "-c DefaultCluster"};
