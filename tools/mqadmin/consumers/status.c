/* The command that asks consumers about their state. */
#include <ctype.h>
#include <stdlib.h>

#include "admin/versions.h"
#include "brokers.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "members.h"

enum { FILE_NAME_SIZE_MAX = 200 };

static const struct flag flags[] = {
    {'g', "consumerGroup", FLAG_TEXT, "The consumer group.", .required = true},
    {'i', "clientId", FLAG_TEXT, .help = "Print this consumer's report."},
    {'b', "brokerAddr", FLAG_TEXT, .help = "Ask through this broker, as host:port."},
    {'s', "jstack", FLAG_SWITCH, .help = "Include the stacks of the consumers' threads."},
};

/* A client chooses its id, so whatever could leave the folder or hide the file is written as %XX.
 * A name that had to be cut, or is empty, ends with ~ and the consumer's number. */
static void add_file_name(struct buf *path, const char *id, size_t number) {
    size_t start = path->size;
    const char *at = id;
    for (; *at != '\0' && path->size - start < FILE_NAME_SIZE_MAX; at++) {
        uint8_t c = (uint8_t)*at;
        if (isalnum(c) || (at > id && strchr("@#._:-", c) != NULL))
            buf_add_u8(path, c);
        else
            buf_printf(path, "%%%02X", c);
    }
    if (*at != '\0' || at == id) buf_printf(path, "~%zu", number);
}

static int save_report(const struct member *member, const char *folder, size_t number,
                       crk_error *err) {
    struct buf path = {0}, report = {0};
    buf_printf(&path, "%s/", folder);
    add_file_name(&path, member->client->client_id, number);
    running_info_format(&member->info, &report);
    int status = file_make_directories(folder, err);
    if (status == CRK_OK) status = file_replace(buf_text(&path), buf_slice(&report), NULL, err);
    struct version_name version = version_name(member->client->version);
    if (status == CRK_OK)
        print("%-10zu %-40s %-20s %s\n", number, member->client->client_id, version.text,
              buf_text(&path));
    buf_free(&path);
    buf_free(&report);
    return status;
}

static int save_reports(const struct members *members, crk_error *err) {
    char *folder = mem_printf("%jd", (intmax_t)clock_wall_ms());
    int status = CRK_OK;
    print("%-10s %-40s %-20s %s\n", "#Index", "#ClientId", "#Version", "#ConsumerRunningInfoFile");
    for (size_t i = 0; status == CRK_OK && i < members->count; i++)
        status = save_report(&members->items[i], folder, i + 1, err);
    free(folder);
    return status;
}

static void write_consumer(const char *id, const struct running_info *info) {
    struct json_writer *w = json_out();
    json_begin_object(w, NULL);
    json_add_text(w, "clientId", id);
    running_info_write_json(info, w);
    json_end_object(w);
}

static void show_findings(const struct members *members) {
    struct buf stuck = {0};
    members_describe_stuck(members, clock_wall_ms(), &stuck);
    if (members_agree(members))
        print("\n\nSame subscription in the same group of consumer\n\nRebalance %s\n",
              members_overlap(members) ? "Failed" : "OK");
    else
        print("\n\nWARN: Different subscription in the same group of consumer!!!\n");
    print_bytes(buf_slice(&stuck));
    members_write_findings(members, buf_slice(&stuck), json_out());
    buf_free(&stuck);
}

static int show_all(const struct invocation *in, const struct group_connections *connections,
                    crk_error *err) {
    struct failures failures = {0};
    struct members members =
        members_ask(in->remoting, flag_slice(in, 'g'), connections, flag_given(in, 's'), &failures);
    int status = output_is_json() ? CRK_OK : save_reports(&members, err);
    json_begin_array(json_out(), "consumers");
    for (size_t i = 0; i < members.count; i++)
        write_consumer(members.items[i].client->client_id, &members.items[i].info);
    json_end_array(json_out());
    if (members.count > 0) show_findings(&members);
    members_free(&members);
    return status == CRK_OK ? failures_verdict(&failures, "consumers", err) : status;
}

static int show_one(const struct invocation *in, const char *address, crk_error *err) {
    struct running_info info;
    int status = admin_running_info(in->remoting, address, flag_slice(in, 'g'), flag_text(in, 'i'),
                                    flag_given(in, 's'), &info, err);
    if (status == CRK_OK) {
        struct buf report = {0};
        running_info_format(&info, &report);
        print_bytes(buf_slice(&report));
        buf_free(&report);
        json_begin_array(json_out(), "consumers");
        write_consumer(flag_text(in, 'i'), &info);
        json_end_array(json_out());
    }
    running_info_free(&info);
    return status;
}

static int consumer_status(const struct invocation *in, crk_error *err) {
    struct group_connections connections;
    int status = consumers_of_flags(in, &connections, err);
    if (status == CRK_OK)
        status = flag_given(in, 'i') ? show_one(in, connections.broker_address, err)
                                     : show_all(in, &connections, err);
    group_connections_free(&connections);
    return status;
}

const struct command consumer_status_command = {
    "consumerStatus",
    "Ask a group's consumers for their queues, settings and rates.",
    consumer_status,
    COMMAND_FLAGS(flags),
    .example = "-g billing\n-g billing -i 10.0.0.7@4711 -s",
    .details = "Without -i or --json, each consumer's report goes to a file in a new folder under "
               "the current one."};
