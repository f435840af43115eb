/* query.c: the commands that find one message and show it in full, or have it processed again. */
#include <stdlib.h>

#include "../output.h"
#include "admin/message_copy.h"
#include "admin/message_json.h"
#include "admin/message_tracks.h"
#include "admin/plain_json.h"
#include "common/net/address.h"
#include "common/protocol/body.h"
#include "common/protocol/properties.h"
#include "show.h"

enum { SAME_ID_MAX = 32 };

struct view {
    bool with_offset_id;
    const char *charset; /* NULL leaves the body to its file. */
    size_t index;
};

static void print_fields(const struct record *r) {
    char host[ADDRESS_TEXT_SIZE];
    struct slice tags = text_or_null(properties_get(r->properties, PROPERTY_TAGS));
    struct slice keys = text_or_null(properties_get(r->properties, PROPERTY_KEYS));
    print("%-20s %.*s\n", "Topic:", SLICE_ARG(r->topic));
    print("%-20s [%.*s]\n", "Tags:", SLICE_ARG(tags));
    print("%-20s [%.*s]\n", "Keys:", SLICE_ARG(keys));
    print("%-20s %d\n", "Queue ID:", r->queue_id);
    print("%-20s %jd\n", "Queue Offset:", (intmax_t)r->queue_offset);
    print("%-20s %jd\n", "CommitLog Offset:", (intmax_t)r->log_offset);
    print("%-20s %d\n", "Reconsume Times:", r->reconsume_times);
    print("%-20s %s\n", "Born Timestamp:", time_text(r->born_ms).text);
    print("%-20s %s\n", "Store Timestamp:", time_text(r->store_ms).text);
    print("%-20s %s\n", "Born Host:", host_format(&r->born_host, host));
    print("%-20s %s\n", "Store Host:", host_format(&r->store_host, host));
    print("%-20s %d\n", "System Flag:", r->sys_flag);
    print("%-20s ", "Properties:");
    show_properties(r->properties);
    print("\n");
}

static int print_body(const struct record *record, struct view view, crk_error *err) {
    struct buf scratch = {0};
    struct slice body;
    char *path = NULL;
    int status = body_unpack(record, BODY_SIZE_MAX_DEFAULT, &scratch, &body, err);
    if (status == CRK_OK) status = body_file_write(record, body, view.index, &path, err);
    if (status == CRK_OK) print("%-20s %s\n", "Message Body Path:", path);
    if (status == CRK_OK && view.charset != NULL) {
        print("%-20s ", "Message Body:");
        show_body(body, view.charset);
        print("\n");
    }
    free(path);
    buf_free(&scratch);
    return status;
}

static int show_tracks(struct remoting *r, const struct found_message *m, crk_error *err) {
    struct message_tracks tracks;
    int status = admin_message_tracks(r, m, &tracks, err);
    if (status != CRK_OK) return error_wrap(err, "cannot tell who consumed it");
    print("\n\n%s", tracks.count == 0 ? "WARN: No Consumer\n" : "");
    for (size_t i = 0; i < tracks.count; i++) {
        const struct message_track *track = &tracks.items[i];
        print("MessageTrack [consumerGroup=%s, trackType=%s, exceptionDesc=%s]\n", track->group,
              track->type, track->problem != NULL ? track->problem : "null");
    }
    message_tracks_write_json(json_out(), "tracks", &tracks);
    message_tracks_free(&tracks);
    return CRK_OK;
}

static int show_in_full(struct remoting *r, const struct found_message *m, struct view view,
                        crk_error *err) {
    char room[MESSAGE_ID_SIZE_MAX];
    struct slice id = message_offset_id(&m->record, room);
    if (view.with_offset_id) print("%-20s %.*s\n", "OffsetID:", SLICE_ARG(id));
    print_fields(&m->record);
    int status = output_is_json() ? CRK_OK : print_body(&m->record, view, err);
    return status == CRK_OK ? show_tracks(r, m, err) : status;
}

static int hand_to_client(const struct invocation *in, const struct found_message *m,
                          crk_error *err) {
    struct document result;
    int status = admin_message_hand_to(in->remoting, m, flag_slice(in, 'g'), flag_slice(in, 'd'),
                                       &result, err);
    if (status != CRK_OK) return status;
    const struct json *root = result.root;
    struct slice outcome = text_or_null(json_text(json_get(root, "consumeResult")));
    struct slice remark = text_or_null(json_text(json_get(root, "remark")));
    print("ConsumeMessageDirectlyResult [order=%s, autoCommit=%s, consumeResult=%.*s, remark=%.*s, "
          "spentTimeMills=%jd]\n",
          json_bool(json_get(root, "order"), false) ? "true" : "false",
          json_bool(json_get(root, "autoCommit"), true) ? "true" : "false", SLICE_ARG(outcome),
          SLICE_ARG(remark), (intmax_t)json_int(json_get(root, "spentTimeMills"), 0));
    json_add_value(json_out(), "consumed", root);
    if (!slice_is(outcome, "CR_SUCCESS") && !slice_is(outcome, "CR_COMMIT"))
        status = crk_fail(err, CRK_EBUSY, "the consumer answered %.*s", SLICE_ARG(outcome));
    document_free(&result);
    return status;
}

static int resend(struct remoting *r, const struct found_message *m, struct slice id,
                  crk_error *err) {
    struct sent_message sent;
    int status = admin_message_resend(r, &m->record, &sent, err);
    if (status != CRK_OK) return status;
    print("prepare resend msg. originalMsgId=%.*s", SLICE_ARG(id));
    show_send_result(m->record.topic, &sent);
    sent_message_write_json(json_out(), "sent", &sent);
    free(sent.broker);
    return check_send_status(&sent, err);
}

/* Leaves the object open for what is done with the message. */
static void begin_json(const struct found_message *m) {
    json_begin_object(json_out(), NULL);
    if (output_is_json())
        message_write_json_fields(json_out(), m->broker, &m->record, MESSAGE_WHOLE_BODY);
}

static int serve_id(const struct invocation *in, struct slice id, crk_error *err) {
    struct message_search search = {flag_slice(in, 't'), id, .count_max = SAME_ID_MAX,
                                    .cluster = flag_text(in, 'c')};
    struct found_messages found = {0};
    int status = admin_search_by_id(in->remoting, &search, &found, err);
    if (status == CRK_OK) {
        const struct found_message *m = &found.items[0];
        warn_of_gap(&found);
        begin_json(m);
        if (flag_given(in, 'g'))
            status = hand_to_client(in, m, err);
        else if (flag_number(in, 's'))
            status = resend(in->remoting, m, id, err);
        else
            status = show_in_full(in->remoting, m, (struct view){true, flag_text(in, 'f'), 0}, err);
        json_end_object(json_out());
    }
    found_messages_free(&found);
    return status;
}

static int query_by_id(const struct invocation *in, crk_error *err) {
    if (charset_check(flag_text(in, 'f'), err) != CRK_OK) return err->code;
    struct slice ids = flag_slice(in, 'i'), id;
    struct failures failures = {0};
    json_begin_array(json_out(), "messages");
    if (strchr(flag_text(in, 'i'), ',') == NULL) return serve_id(in, ids, err);
    while (slice_split(&ids, ',', &id)) {
        char *name = slice_dup(slice_trim(id));
        if (name[0] != '\0')
            failures_note(&failures, serve_id(in, slice_text(name), err), name, err);
        free(name);
    }
    if (failures.attempts == 0) return crk_fail(err, CRK_EINVAL, "-i names no id");
    return failures_verdict(&failures, "ids", err);
}

#define HAND_FLAGS                                                                                 \
    {'g', "consumerGroup", FLAG_TEXT, "Has a member of this group consume it now.", .needs = 'd'}, \
        {'d', "clientId", FLAG_TEXT, "That member, as consumerConnection names it.",               \
         .needs = 'g'},                                                                            \
    {                                                                                              \
        'c', "cluster", FLAG_TEXT, .help = "Asks only this cluster's brokers."                     \
    }

#define BODY_DETAILS                                                                               \
    "The body is saved under $TMPDIR, or /tmp, for you alone to read. With --json it is in the "   \
    "output instead."

static const struct flag query_by_id_flags[] = {
    {'i', "msgId", FLAG_TEXT, "Offset ids or unique keys, separated by commas.", .required = true},
    {'t', "topic", FLAG_TEXT, .help = "The topic, which only a unique key needs."},
    {'f', "bodyFormat", FLAG_TEXT, .help = "Prints the body, which is in this character set."},
    HAND_FLAGS,
    {'s', "sendMessage", FLAG_BOOL, "Sends it to its topic again, for every group.",
     .initial = "false"},
    {'u', "unitName", FLAG_TEXT, .help = "Has no effect."},
};

const struct command query_msg_by_id_command = {
    "queryMsgById",
    "Shows a message, and which groups have consumed it.",
    query_by_id,
    COMMAND_FLAGS(query_by_id_flags),
    .example = "-i 7F00000100002A9F0000000000001F40 -f UTF-8",
    .details = BODY_DETAILS};

static int query_by_unique_key(const struct invocation *in, crk_error *err) {
    struct message_search search = {
        flag_slice(in, 't'),  flag_slice(in, 'i'), SEARCH_BY_UNIQUE_KEY, flag_number(in, 's'),
        flag_number(in, 'e'), SAME_ID_MAX,         flag_text(in, 'c')};
    struct found_messages found = {0};
    int status = admin_search_by_id(in->remoting, &search, &found, err);
    size_t count = flag_given(in, 'a') && !flag_given(in, 'g') ? found.count : 1;
    if (status == CRK_OK) warn_of_gap(&found);
    json_begin_array(json_out(), "messages");
    for (size_t i = 0; status == CRK_OK && i < count; i++) {
        const struct found_message *m = &found.items[i];
        begin_json(m);
        status = flag_given(in, 'g')
                     ? hand_to_client(in, m, err)
                     : show_in_full(in->remoting, m, (struct view){.index = i}, err);
        json_end_object(json_out());
    }
    found_messages_free(&found);
    return status;
}

static const struct flag query_by_unique_key_flags[] = {
    {'t', "topic", FLAG_TEXT, "The topic.", .required = true},
    {'i', "msgId", FLAG_TEXT, "The id that the producer was given.", .required = true},
    {'a', "showAll", FLAG_SWITCH, .help = "Shows up to 32 with that id, not only the first."},
    {'s', "startTime", FLAG_TIME, .help = "Only messages stored at this time or later."},
    {'e', "endTime", FLAG_TIME, .help = "Only messages stored at this time or earlier."},
    HAND_FLAGS,
};

const struct command query_msg_by_unique_key_command = {
    "queryMsgByUniqueKey",
    "Shows the message with a producer's id.",
    query_by_unique_key,
    COMMAND_FLAGS(query_by_unique_key_flags),
    .example = "-t Orders -i C0A8010A3F2818B4AAC2216A1B4E0000",
    .details = BODY_DETAILS};

static int query_by_offset(const struct invocation *in, crk_error *err) {
    if (flag_given(in, 'r') && strcmp(flag_text(in, 'r'), flag_text(in, 't')) != 0)
        return crk_fail(err, CRK_ENOTSUP, "-r: light queues are not supported");
    if (charset_check(flag_text(in, 'f'), err) != CRK_OK) return err->code;
    struct queue_choice queue = {flag_slice(in, 'b'), (int32_t)flag_number(in, 'i')};
    struct found_messages found = {0};
    int status = admin_search_by_offset(in->remoting, flag_slice(in, 't'), queue,
                                        flag_number(in, 'o'), &found, err);
    json_begin_array(json_out(), "messages");
    if (status == CRK_OK) {
        struct view view = {true, flag_text(in, 'f'), 0};
        begin_json(&found.items[0]);
        status = show_in_full(in->remoting, &found.items[0], view, err);
    }
    found_messages_free(&found);
    return status;
}

static const struct flag query_by_offset_flags[] = {
    {'t', "topic", FLAG_TEXT, "The topic.", .required = true},
    {'b', "brokerName", FLAG_TEXT, "The broker.", .required = true},
    {'i', "queueId", FLAG_INT, "The queue.", .required = true, .max = INT32_MAX},
    {'o', "offset", FLAG_INT, "The offset in that queue.", .required = true, .max = INT64_MAX},
    {'f', "bodyFormat", FLAG_TEXT, .help = "Prints the body, which is in this character set."},
    {'r', "routeTopic", FLAG_TEXT, .help = "Only the topic itself is supported."},
};

const struct command query_msg_by_offset_command = {
    "queryMsgByOffset",
    "Shows the message at an offset of a queue.",
    query_by_offset,
    COMMAND_FLAGS(query_by_offset_flags),
    .example = "-t Orders -b broker-a -i 0 -o 1200 -f UTF-8",
    .details = BODY_DETAILS};
