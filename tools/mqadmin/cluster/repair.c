/* checkStore and repairStore: offline, on a store's directory. */
#include <stdio.h>
#include <stdlib.h>

#include "../command.h"
#include "../output.h"
#include "broker/failover/state_file.h"
#include "common/base/clock.h"
#include "common/base/config_file.h"
#include "common/base/file.h"
#include "store/check/check.h"

enum { PROGRESS_INTERVAL_MS = 2000 };

/* What the store's files cannot tell. */
struct layout {
    char *log_paths, *read_only_log_paths;
    int64_t index_slots, index_entries;
};

static int take_setting(void *context, const struct config_entry *entry, crk_error *err) {
    struct layout *layout = context;
    char **text = slice_is(entry->key, "storePathCommitLog") ? &layout->log_paths
                  : slice_is(entry->key, "readOnlyCommitLogStorePaths")
                      ? &layout->read_only_log_paths
                      : NULL;
    int64_t *number = slice_is(entry->key, "maxHashSlotNum") ? &layout->index_slots
                      : slice_is(entry->key, "maxIndexNum")  ? &layout->index_entries
                                                             : NULL;
    if (text != NULL) {
        free(*text);
        *text = slice_dup(entry->value);
    }
    if (number != NULL &&
        (!slice_to_i64(entry->value, number) || *number < 1 || *number > INT32_MAX))
        return crk_fail(err, CRK_EINVAL, "%.*s is not an integer in 1..%d", SLICE_ARG(entry->key),
                        INT32_MAX);
    return CRK_OK;
}

static int read_layout(const char *config_path, struct layout *layout, crk_error *err) {
    struct buf text = {0};
    int status = file_load(config_path, CONFIG_FILE_SIZE_MAX, &text, err);
    if (status == CRK_OK)
        status = config_file_parse(buf_slice(&text), config_path, take_setting, layout, err);
    buf_free(&text);
    if (layout->index_slots == 0 && layout->index_entries > 0)
        layout->index_slots = INDEX_SLOTS_USUAL;
    if (layout->index_entries == 0 && layout->index_slots > 0)
        layout->index_entries = INDEX_ENTRIES_USUAL;
    return status;
}

static void tell_progress(void *context, const char *step, int64_t done, int64_t total) {
    uint64_t *due_ms = context, now_ms = clock_monotonic_ms();
    if (now_ms < *due_ms) return;
    if (total == 0) {
        fprintf(stderr, "%s\n", step);
        return;
    }
    fprintf(stderr, "%s: %jd%%\n", step, (intmax_t)(done * 100 / total));
    *due_ms = now_ms + PROGRESS_INTERVAL_MS;
}

static const char *kind_name(const struct finding *finding) {
    if (finding->kind == FINDING_NOTE) return "note";
    return finding->kind == FINDING_LOST_MESSAGES ? "lost" : "damage";
}

static void print_report(const struct check_report *report) {
    print("Read %jd records, at log offsets %jd to %jd.\n", (intmax_t)report->record_count,
          (intmax_t)report->log_begin, (intmax_t)report->log_end);
    if (report->unclean)
        print("note: the last stop was not clean; that is no damage, and a start recovers\n");
    for (size_t i = 0; i < report->count; i++) {
        const struct finding *finding = &report->findings[i];
        print("%s%s: %s\n", finding->kind == FINDING_LOST_MESSAGES ? "  " : "", kind_name(finding),
              finding->text);
    }
    if (report->damage_count == 0) print("No damage found.\n");
}

static void write_report(const struct check_report *report, struct json_writer *w) {
    json_add_int(w, "recordCount", report->record_count);
    json_add_int(w, "logBegin", report->log_begin);
    json_add_int(w, "logEnd", report->log_end);
    json_add_bool(w, "cleanStop", !report->unclean);
    json_add_bool(w, "damaged", report->damage_count > 0);
    json_begin_array(w, "findings");
    for (size_t i = 0; i < report->count; i++) {
        json_begin_object(w, NULL);
        json_add_text(w, "kind", kind_name(&report->findings[i]));
        json_add_text(w, "text", report->findings[i].text);
        json_end_object(w);
    }
    json_end_array(w);
}

static int examine(const struct invocation *in, bool repair, bool *damaged, crk_error *err) {
    /* A repair would make the unconfirmed tail readable, and hide a loss from the group. */
    if (repair && state_file_exists(in->operand))
        return crk_fail(err, CRK_EINVAL,
                        "this store belongs to a failover group: empty it, and the member copies "
                        "the master's log; or dissolve the group, if no member has a sound copy");
    struct layout layout = {0};
    int status = flag_given(in, 'c') ? read_layout(flag_text(in, 'c'), &layout, err) : CRK_OK;
    struct store_options options = {.log_paths = layout.log_paths,
                                    .read_only_log_paths = layout.read_only_log_paths,
                                    .index_slots = layout.index_slots,
                                    .index_entries = layout.index_entries};
    struct check_report report = {0};
    uint64_t due_ms = clock_monotonic_ms() + PROGRESS_INTERVAL_MS;
    struct check_progress progress = {tell_progress, &due_ms};
    if (status == CRK_OK) status = store_probe_options(in->operand, &options, err);
    if (status == CRK_OK)
        status = (repair ? store_repair : store_check)(&options, &progress, &report, err);
    *damaged = report.damage_count > 0;
    if (status == CRK_OK || *damaged) {
        print_report(&report);
        write_report(&report, json_out());
    }
    check_report_free(&report);
    free(layout.log_paths);
    free(layout.read_only_log_paths);
    return status;
}

static int check_store(const struct invocation *in, crk_error *err) {
    bool damaged;
    int status = examine(in, false, &damaged, err);
    if (status != CRK_OK || !damaged) return status;
    return crk_fail(err, CRK_ECORRUPT, "the store is damaged: run mqadmin repairStore %s",
                    in->operand);
}

static int repair_store(const struct invocation *in, crk_error *err) {
    bool dry_run = flag_given(in, 'd'), damaged;
    int status = examine(in, !dry_run, &damaged, err);
    json_add_bool(json_out(), "repaired", status == CRK_OK && damaged && !dry_run);
    if (status != CRK_OK || !damaged) return status;
    print(dry_run ? "Nothing was changed. A repair would mend all this, and save any damaged bytes "
                    "of the log in %s/crocket/lost.\n"
                  : "Repaired. Any damaged bytes of the log are saved in %s/crocket/lost.\n",
          in->operand);
    return CRK_OK;
}

static const struct flag flags[] = {
    {'c', "configFile", FLAG_TEXT,
     .help = "The broker's config file, for the log's paths and the index's size."},
    {'d', "dryRun", FLAG_SWITCH, .help = "Says what would be repaired, and changes nothing."},
};

const struct command check_store_command = {.name = "checkStore",
                                            .summary =
                                                "Looks for damage in a stopped broker's store.",
                                            .run = check_store,
                                            .flags = flags,
                                            .flag_count = 1, /* Only -c. */
                                            .operand = "DIR",
                                            .example = "/var/lib/crocket/store"};

const struct command repair_store_command = {
    .name = "repairStore",
    .summary = "Repairs a stopped broker's store, keeping every good message.",
    .run = repair_store,
    COMMAND_FLAGS(flags),
    .operand = "DIR",
    .example = "/var/lib/crocket/store --dryRun"};
