/* dlq_read.c: listing and exporting dead letters. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../output.h"
#include "admin/clusters.h"
#include "admin/dead_letters.h"
#include "admin/message_json.h"
#include "common/base/file.h"
#include "common/protocol/properties.h"
#include "show.h"

enum { LISTED_BODY_MAX = 4 * KIB };

static int list_group(const struct invocation *in, const char *group, crk_error *err) {
    struct dlq dlq;
    int status = admin_dlq_open(in->remoting, slice_text(group), SLICE_NONE, &dlq, err);
    if (status == CRK_OK) {
        print("%-48s  %-10jd  %jd\n", group, (intmax_t)dlq_letter_count(&dlq),
              (intmax_t)dlq_waiting_count(&dlq));
        json_begin_object(json_out(), NULL);
        dlq_write_json(json_out(), &dlq);
        json_end_object(json_out());
    }
    dlq_close(&dlq);
    return status;
}

static int list_groups(const struct invocation *in, crk_error *err) {
    struct names groups = {0};
    struct failures failures = {0};
    int status = clusters_check_any_broker(in->remoting, err);
    if (status == CRK_OK) status = admin_dlq_groups(in->remoting, &groups, err);
    if (status == CRK_OK) print("%-48s  %-10s  %s\n", "#Group", "#Letters", "#Not Replayed");
    json_begin_array(json_out(), "groups");
    for (size_t i = 0; i < groups.count; i++)
        failures_note(&failures, list_group(in, groups.items[i], err), groups.items[i], err);
    names_free(&groups);
    return status == CRK_OK ? failures_verdict(&failures, "groups", err) : status;
}

static void print_letter(const struct found_message *m) {
    const struct record *r = &m->record;
    char room[MESSAGE_ID_SIZE_MAX];
    struct slice id = message_user_id(r, room), topic = message_origin_topic(r);
    struct slice tags = text_or_null(properties_get(r->properties, PROPERTY_TAGS));
    struct slice keys = text_or_null(properties_get(r->properties, PROPERTY_KEYS));
    print("%-16s  %-8jd  %-32.*s  %-24.*s  %-23s  %-9d  %-12.*s  %.*s\n", m->broker,
          (intmax_t)r->queue_offset, SLICE_ARG(id), SLICE_ARG(topic), time_text(r->store_ms).text,
          r->reconsume_times, SLICE_ARG(tags), SLICE_ARG(keys));
}

static int list_letters(const struct invocation *in, const struct dlq *dlq, crk_error *err) {
    int64_t offset = flag_given(in, 'o') || flag_given(in, 'a') ? flag_number(in, 'o') : -1;
    struct found_messages letters = {0};
    int status =
        admin_dlq_list(in->remoting, dlq, offset, (size_t)flag_number(in, 'm'), &letters, err);
    print("%-16s  %-8s  %-32s  %-24s  %-23s  %-9s  %-12s  %s\n", "#Broker Name", "#Offset",
          "#Message ID", "#Topic", "#Dead Since", "#Attempts", "#Tags", "#Keys");
    for (size_t i = 0; i < letters.count; i++) print_letter(&letters.items[i]);
    print("\nListed %zu. Group %s has %jd dead letters, %jd of them not replayed.\n", letters.count,
          dlq->group, (intmax_t)dlq_letter_count(dlq), (intmax_t)dlq_waiting_count(dlq));
    dlq_write_json(json_out(), dlq);
    if (output_is_json()) found_messages_write_json(json_out(), &letters, LISTED_BODY_MAX);
    found_messages_free(&letters);
    return status;
}

static int list_dlq(const struct invocation *in, crk_error *err) {
    if (!flag_given(in, 'g')) return list_groups(in, err);
    struct dlq dlq;
    int status = admin_dlq_open(in->remoting, flag_slice(in, 'g'), flag_slice(in, 'b'), &dlq, err);
    if (status == CRK_OK) status = list_letters(in, &dlq, err);
    dlq_close(&dlq);
    return status;
}

static const struct flag list_dlq_flags[] = {
    {'g', "consumerGroup", FLAG_TEXT, .help = "The group; without it, counts for every group."},
    {'a', "all", FLAG_SWITCH, "Also the letters that have been replayed.", .needs = 'g'},
    {'b', "brokerName", FLAG_TEXT, "Only this broker.", .needs = 'g'},
    {'o', "offset", FLAG_INT, "The offset to start at.", .needs = 'b', .max = INT64_MAX},
    {'m', "maxNum", FLAG_INT, "The most to list.", "100", .min = 1, .max = FOUND_COUNT_MAX},
};

const struct command list_dlq_command = {
    "listDlq",
    "Lists the messages that a group has given up on, oldest first.",
    list_dlq,
    COMMAND_FLAGS(list_dlq_flags),
    .example = "-g billing\n-g billing -b broker-a -o 100",
    .details = "With --json, bodies are cut to 4 KiB; exportDlq gives them whole."};

struct export {
    FILE *file;
    struct buf line;
    int64_t count, total;
};

static bool export_letter(void *context, const struct route_queue *queue,
                          const struct record *letter) {
    struct export *e = context;
    e->line.size = 0;
    struct json_writer w = {.out = &e->line};
    message_write_json(&w, NULL, queue->broker->name, letter, MESSAGE_WHOLE_BODY);
    buf_add_u8(&e->line, '\n');
    print_progress(++e->count, e->total, "letters exported");
    return fwrite(e->line.data, e->line.size, 1, e->file) == 1;
}

/* Closes `fd`. */
static int write_letters(const struct invocation *in, const struct dlq *dlq, int fd, int64_t *count,
                         crk_error *err) {
    bool waiting = flag_given(in, 'w');
    struct export e = {.file = fdopen(fd, "w"),
                       .total = waiting ? dlq_waiting_count(dlq) : dlq_letter_count(dlq)};
    CRK_ASSERT(e.file != NULL); /* Only memory can be lacking. */
    struct browse browse = {
        .offset = waiting ? -1 : 0, .count_max = INT64_MAX, .visit = export_letter, .context = &e};
    int status = admin_dlq_browse(in->remoting, dlq, &browse, err);
    if (status == CRK_OK && (fflush(e.file) != 0 || ferror(e.file) || fsync(fd) != 0))
        status = crk_fail(err, CRK_EIO, "cannot write %s: %s", flag_text(in, 'f'), strerror(errno));
    fclose(e.file);
    buf_free(&e.line);
    *count = e.count;
    return status;
}

static int sync_folder_of(const char *path, crk_error *err) {
    const char *slash = strrchr(path, '/');
    char *folder =
        slash == NULL ? mem_strdup(".") : slice_dup(slice_of(path, (size_t)(slash - path) + 1));
    int status = file_sync_directory(folder, err);
    free(folder);
    return status;
}

/* A purge may follow, so the file gets its name only once it is whole and on the disk. */
static int export_to(const struct invocation *in, const struct dlq *dlq, const char *path,
                     crk_error *err) {
    char *partial = mem_printf("%s.partial-XXXXXX", path);
    int fd = mkstemp(partial);
    int64_t count = 0;
    int status = fd >= 0 ? write_letters(in, dlq, fd, &count, err)
                         : crk_fail(err, CRK_EIO, "cannot create %s: %s", path, strerror(errno));
    if (status == CRK_OK) status = file_rename(partial, path, err);
    if (status != CRK_OK && fd >= 0) unlink(partial);
    free(partial);
    if (status == CRK_OK) status = sync_folder_of(path, err);
    if (status != CRK_OK) return status;
    print("Exported %jd dead letters of group %s to %s.\n", (intmax_t)count, dlq->group, path);
    dlq_write_json(json_out(), dlq);
    json_add_text(json_out(), "file", path);
    json_add_int(json_out(), "exported", count);
    return CRK_OK;
}

static int export_dlq(const struct invocation *in, crk_error *err) {
    const char *path = flag_text(in, 'f');
    if (file_exists(path))
        return crk_fail(err, CRK_EINVAL, "%s exists already, and is left as it is", path);
    struct dlq dlq;
    int status = admin_dlq_open(in->remoting, flag_slice(in, 'g'), flag_slice(in, 'b'), &dlq, err);
    if (status == CRK_OK) status = dlq_check_exists(&dlq, err);
    if (status == CRK_OK) status = export_to(in, &dlq, path, err);
    dlq_close(&dlq);
    return status;
}

static const struct flag export_dlq_flags[] = {
    {'g', "consumerGroup", FLAG_TEXT, "The group.", .required = true},
    {'f', "file", FLAG_TEXT, "A new file, which only you can read.", .required = true},
    {'b', "brokerName", FLAG_TEXT, .help = "Only this broker."},
    {'w', "waiting", FLAG_SWITCH, .help = "Only the letters that have not been replayed."},
};

const struct command export_dlq_command = {
    "exportDlq", "Saves a group's dead letters to a file, one JSON object on each line.",
    export_dlq, COMMAND_FLAGS(export_dlq_flags), .example = "-g billing -f billing-dead.jsonl"};
