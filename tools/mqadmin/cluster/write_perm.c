/* write_perm.c: the commands that steer producers away from a broker group, and back. */
#include "../command.h"
#include "../output.h"
#include "admin/replication.h"

static int change_at(const struct invocation *in, const char *name_server, bool allow,
                     crk_error *err) {
    const char *name = flag_text(in, 'b');
    int64_t topics;
    int status =
        admin_allow_writes(in->remoting, name_server, slice_text(name), allow, &topics, err);
    if (status != CRK_OK) return status;
    /* After a misspelt name, an operator would go on to stop a broker that is taking writes. */
    if (topics == 0) return crk_fail(err, CRK_ENOTFOUND, "it has no route to broker %s", name);
    print("%s write perm of broker[%s] in name server[%s] OK, %jd\n", allow ? "add" : "wipe", name,
          name_server, (intmax_t)topics);
    struct json_writer *w = json_out();
    json_begin_object(w, NULL);
    json_add_text(w, "address", name_server);
    json_add_int(w, "topicCount", topics);
    json_end_object(w);
    return CRK_OK;
}

static int change_everywhere(const struct invocation *in, bool allow, crk_error *err) {
    json_add_text(json_out(), "brokerName", flag_text(in, 'b'));
    json_begin_array(json_out(), "nameServers");
    size_t count = remoting_name_server_count(in->remoting);
    if (count == 0) return change_at(in, NULL, allow, err); /* It says how to name one. */
    struct failures failures = {0};
    for (size_t i = 0; i < count; i++) {
        const char *name_server = remoting_name_server(in->remoting, i);
        failures_note(&failures, change_at(in, name_server, allow, err), name_server, err);
    }
    return failures_verdict(&failures, "NameServers", err);
}

static int wipe_write_perm(const struct invocation *in, crk_error *err) {
    return change_everywhere(in, false, err);
}

static int add_write_perm(const struct invocation *in, crk_error *err) {
    return change_everywhere(in, true, err);
}

static const struct flag flags[] = {
    {'b', "brokerName", FLAG_TEXT, "The broker group's name.", .required = true},
};

const struct command wipe_write_perm_command = {
    "wipeWritePerm",
    "Makes producers stop choosing a broker group.",
    wipe_write_perm,
    COMMAND_FLAGS(flags),
    .details =
        "Producers notice when they next refresh their routes, by default within 30 seconds.",
    .example = "-b broker-a"};

const struct command add_write_perm_command = {
    "addWritePerm", "Lets producers choose a broker group again.", add_write_perm,
    COMMAND_FLAGS(flags), .example = "-b broker-a"};
