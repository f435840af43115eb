/* The command that has brokers move their POP state from RocksDB into the log. */
#include "admin/settings.h"
#include "brokers.h"

enum { EXPORT_TIMEOUT_MS = 30000 };

static const struct flag flags[] = {
    {'b', "brokerAddr", FLAG_TEXT, "One broker, as host:port.", .instead_of = 'c'},
    {'c', "clusterName", FLAG_TEXT, .help = "Every master and slave of this cluster."},
    {'d', "dryRun", FLAG_BOOL, "Only list the brokers.", .initial = "false"},
};

static int export_on(struct remoting *r, const char *address, void *context, crk_error *err) {
    bool dry_run = *(const bool *)context;
    struct call call = {.code = REQ_POP_ROLLBACK, .timeout_ms = EXPORT_TIMEOUT_MS};
    struct server_settings settings = {0};
    int status = admin_settings_fetch(r, SERVER_BROKER, address, &settings, err);
    if (status == CRK_OK && !dry_run) status = remoting_ask(r, address, &call, NULL, err);
    if (status == CRK_OK) {
        struct slice name = server_setting_text(&settings, "brokerName");
        print("Export broker records, brokerName=%.*s, brokerAddr=%s, dryRun=%s\n", SLICE_ARG(name),
              address, dry_run ? "true" : "false");
        json_add_text(json_out(), NULL, address);
    }
    server_settings_free(&settings);
    return status;
}

static int export_pop_record(const struct invocation *in, crk_error *err) {
    bool dry_run = flag_number(in, 'd');
    json_add_bool(json_out(), "dryRun", dry_run);
    json_begin_array(json_out(), "brokers");
    int status = members_visit(in, export_on, &dry_run, err);
    json_end_array(json_out());
    return status;
}

const struct command export_pop_record_command = {
    "exportPopRecord",
    "Move a broker's POP state from RocksDB into its log.",
    export_pop_record,
    COMMAND_FLAGS(flags),
    .example = "-c DefaultCluster",
    .details = "Only Apache's brokers have anything to move. Crocket's always keep it in the log."};
