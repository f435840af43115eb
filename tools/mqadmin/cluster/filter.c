/* filter.c: the commands that store, list, try and delete filter scripts. */
#include <time.h>

#include "../masters.h"
#include "../output.h"
#include "admin/scripts.h"

struct upload {
    struct slice name;
    struct buf source;
};

static int update_at(struct remoting *r, const char *address, void *context, crk_error *err) {
    const struct upload *u = context;
    int status = admin_script_update(r, address, u->name, buf_slice(&u->source), err);
    if (status != CRK_OK) return status;
    print("update filter %.*s to %s success.\n", SLICE_ARG(u->name), address);
    json_add_text(json_out(), NULL, address);
    return CRK_OK;
}

static int update_filter(const struct invocation *in, crk_error *err) {
    struct upload upload = {.name = flag_slice(in, 's')};
    json_begin_array(json_out(), "updated");
    int status = admin_script_read_file(flag_text(in, 'f'), &upload.source, err);
    if (status == CRK_OK) status = masters_visit(in, update_at, &upload, err);
    buf_free(&upload.source);
    return status;
}

static const struct flag update_flags[] = {
    {'s', "scriptName", FLAG_TEXT, "The name to use in SCRIPT('name').", .required = true},
    {'f', "file", FLAG_EXACT, "The file of Lua source.", .required = true},
    MASTERS_FLAGS,
};

const struct command update_filter_command = {
    "updateFilter", "Stores or replaces a filter script.", update_filter,
    COMMAND_FLAGS(update_flags),
    .example = "-c DefaultCluster -s large_orders -f large_orders.lua"};

struct deletion {
    struct slice name;
    bool found;
};

/* A broker that lacks the script is no failure, so that a partial deletion can be repeated. */
static int delete_at(struct remoting *r, const char *address, void *context, crk_error *err) {
    struct deletion *d = context;
    int status = admin_script_delete(r, address, d->name, err);
    if (status != CRK_OK) return status == RESULT_QUERY_NOT_FOUND ? CRK_OK : status;
    print("delete filter %.*s from %s success.\n", SLICE_ARG(d->name), address);
    json_add_text(json_out(), NULL, address);
    d->found = true;
    return CRK_OK;
}

static int delete_filter(const struct invocation *in, crk_error *err) {
    struct deletion deletion = {.name = flag_slice(in, 's')};
    json_begin_array(json_out(), "deleted");
    int status = masters_visit(in, delete_at, &deletion, err);
    if (status != CRK_OK || deletion.found) return status;
    return crk_fail(err, CRK_ENOTFOUND, "there is no script %s", flag_text(in, 's'));
}

static const struct flag delete_flags[] = {
    {'s', "scriptName", FLAG_TEXT, "The script.", .required = true},
    MASTERS_FLAGS,
};

const struct command delete_filter_command = {"deleteFilter", "Deletes a filter script.",
                                              delete_filter, COMMAND_FLAGS(delete_flags),
                                              .example = "-c DefaultCluster -s large_orders"};

static void print_script(void *address, const struct script_info *info) {
    char updated[sizeof "yyyy-MM-dd#HH:mm:ss"];
    time_t seconds = (time_t)(info->updated_ms / 1000);
    struct tm parts;
    bool has_time = localtime_r(&seconds, &parts) != NULL &&
                    strftime(updated, sizeof updated, "%Y-%m-%d#%H:%M:%S", &parts) > 0;
    print("%-22s  %-32.*s  %-6jd  %-19s  %.*s\n", (const char *)address, SLICE_ARG(info->name),
          (intmax_t)info->size, has_time ? updated : "-", SLICE_ARG(info->hash));
    struct json_writer *w = json_out();
    json_begin_object(w, NULL);
    json_add_text(w, "address", address);
    json_add(w, "name", info->name);
    json_add_int(w, "size", info->size);
    json_add_int(w, "updateTimestamp", info->updated_ms);
    json_add(w, "hash", info->hash);
    json_end_object(w);
}

static int list_at(struct remoting *r, const char *address, void *context, crk_error *err) {
    (void)context;
    return admin_scripts_list(r, address, SLICE_NONE, print_script, (void *)address, err);
}

struct download {
    struct slice name;
    struct buf source;
    bool differs;
};

static void keep_source(void *context, const struct script_info *info) {
    struct download *d = context;
    if (d->source.size == 0) buf_add(&d->source, info->source);
    d->differs |= !slice_equal(buf_slice(&d->source), info->source);
}

static int download_at(struct remoting *r, const char *address, void *context, crk_error *err) {
    struct download *d = context;
    return admin_scripts_list(r, address, d->name, keep_source, d, err);
}

static int print_source(const struct invocation *in, crk_error *err) {
    struct download download = {.name = flag_slice(in, 's')};
    int status = masters_visit(in, download_at, &download, err);
    if (status == CRK_OK && download.differs)
        status = crk_fail(err, CRK_EINVAL,
                          "the brokers have different versions of %s; choose one with -b",
                          flag_text(in, 's'));
    if (status == CRK_OK) print_bytes(buf_slice(&download.source));
    if (status == CRK_OK) json_add(json_out(), "source", buf_slice(&download.source));
    buf_free(&download.source);
    return status;
}

static int filter_list(const struct invocation *in, crk_error *err) {
    if (flag_given(in, 's')) return print_source(in, err);
    print("%-22s  %-32s  %-6s  %-19s  %s\n", "#Addr", "#Script", "#Size", "#Updated", "#Hash");
    json_begin_array(json_out(), "scripts");
    return masters_visit(in, list_at, NULL, err);
}

static const struct flag list_flags[] = {
    MASTERS_FLAGS,
    {'s', "scriptName", FLAG_TEXT, .help = "Prints this script's source instead."},
};

const struct command filter_list_command = {
    "filterList", "Lists the filter scripts, or prints one.", filter_list,
    COMMAND_FLAGS(list_flags), .example = "-c DefaultCluster\n-c DefaultCluster -s large_orders"};

struct score {
    int64_t tried, matched;
};

static struct slice or_dash(struct slice text) {
    return text.size > 0 ? text : SLICE("-");
}

static void print_outcome(void *context, const struct trial_outcome *o) {
    struct score *score = context;
    if (score->tried++ == 0)
        print("%-32s  %-4s  %-10s  %-8s  %-16s  %s\n", "#Broker Name", "#QID", "#Offset",
              "#Matched", "#Tags", "#Keys");
    score->matched += o->matched;
    struct slice tags = or_dash(o->tags), keys = or_dash(o->keys);
    print("%-32s  %-4d  %-10jd  %-8s  %-16.*s  %.*s\n", o->queue->broker->name, o->queue->id,
          (intmax_t)o->offset, o->matched ? "true" : "false", SLICE_ARG(tags), SLICE_ARG(keys));
    struct json_writer *w = json_out();
    json_begin_object(w, NULL);
    json_add_text(w, "brokerName", o->queue->broker->name);
    json_add_int(w, "queueId", o->queue->id);
    json_add_int(w, "queueOffset", o->offset);
    json_add_bool(w, "matched", o->matched);
    json_add(w, "tags", o->tags);
    json_add(w, "keys", o->keys);
    json_end_object(w);
}

static int run_trial(const struct invocation *in, struct slice source, crk_error *err) {
    struct score score = {0};
    int32_t queue_id = flag_given(in, 'i') ? (int32_t)flag_number(in, 'i') : ANY_QUEUE;
    struct script_trial trial = {.name = flag_slice(in, 's'),
                                 .source = source,
                                 .topic = flag_slice(in, 't'),
                                 .choice = {flag_slice(in, 'b'), queue_id},
                                 .offset = flag_number(in, 'o'),
                                 .count_max = flag_number(in, 'c'),
                                 .visit = print_outcome,
                                 .context = &score};
    json_begin_array(json_out(), "messages");
    int status = admin_script_try(in->remoting, &trial, err);
    if (status != CRK_OK) return status;
    print("%jd of %jd messages matched.\n", (intmax_t)score.matched, (intmax_t)score.tried);
    if (score.tried == trial.count_max && !flag_given(in, 'c'))
        print_problem("stopped after %jd messages; -c sets the limit", (intmax_t)score.tried);
    return CRK_OK;
}

static int test_filter(const struct invocation *in, crk_error *err) {
    if (!flag_given(in, 'f')) return run_trial(in, SLICE_NONE, err);
    struct buf source = {0};
    int status = admin_script_read_file(flag_text(in, 'f'), &source, err);
    if (status == CRK_OK) status = run_trial(in, buf_slice(&source), err);
    buf_free(&source);
    return status;
}

static const struct flag test_flags[] = {
    {'t', "topic", FLAG_TEXT, "The topic.", .required = true},
    {'s', "scriptName", FLAG_TEXT, "A stored script.", .instead_of = 'f'},
    {'f', "file", FLAG_EXACT, .help = "A file of Lua source, which is not stored."},
    {'b', "brokerName", FLAG_TEXT, .help = "Only this broker."},
    {'i', "queueId", FLAG_INT, "Only this queue.", .needs = 'b', .max = INT32_MAX},
    {'o', "offset", FLAG_INT, "The offset to start at.", .needs = 'i', .max = INT64_MAX},
    {'c', "MessageNumber", FLAG_INT, "The most to try.", "128", .min = 1, .max = INT64_MAX},
};

const struct command test_filter_command = {
    "testFilter", "Tries a filter script on a topic's stored messages.", test_filter,
    COMMAND_FLAGS(test_flags), .example = "-t orders -f large_orders.lua"};
