#include <stdlib.h>

#include "admin/message_json.h"
#include "admin/message_trace.h"
#include "admin/message_tracks.h"
#include "common/base/log.h"
#include "console/api/handlers.h"

enum { SEARCH_COUNT_MAX = 256 };

static int search_by_id(struct api_call *call, struct message_search *search,
                        struct found_messages *found, crk_error *err) {
    int status = api_required(call, "id", &search->key, err);
    if (status == CRK_OK && api_text(call, "topic").size > 0)
        status = api_topic(call, &search->topic, err);
    if (status != CRK_OK) return status;
    status = admin_search_by_id(call->r, search, found, err);
    if (status != CRK_ENOTFOUND) return status;
    json_add_text(call->out, "reason", err->message);
    return CRK_OK;
}

static int search_by_key(struct api_call *call, struct message_search *search,
                         struct found_messages *found, crk_error *err) {
    int status = api_topic(call, &search->topic, err);
    if (status == CRK_OK) status = api_required(call, "key", &search->key, err);
    return status == CRK_OK ? admin_search_by_key(call->r, search, found, err) : status;
}

static int search_by_time(struct api_call *call, struct message_search *search,
                          struct found_messages *found, crk_error *err) {
    int status = api_topic(call, &search->topic, err);
    if (status == CRK_OK)
        status = api_optional_number(call, "begin", 0, INT64_MAX, &search->begin_ms, err);
    if (status == CRK_OK)
        status = api_optional_number(call, "end", 0, INT64_MAX, &search->end_ms, err);
    if (status != CRK_OK) return status;
    if (search->end_ms != 0 && search->end_ms < search->begin_ms)
        return crk_fail(err, CRK_EINVAL, "the period ends before it begins");
    return admin_search_by_time(call->r, search, found, err);
}

static int search(struct api_call *call, struct found_messages *found, crk_error *err) {
    struct message_search wanted = {.count_max = SEARCH_COUNT_MAX};
    struct slice by = api_text(call, "by");
    if (slice_is(by, "id")) return search_by_id(call, &wanted, found, err);
    if (slice_is(by, "key")) return search_by_key(call, &wanted, found, err);
    if (slice_is(by, "time")) return search_by_time(call, &wanted, found, err);
    return crk_fail(err, CRK_EINVAL, "by must be id, key or time");
}

int api_search_messages(struct api_call *call, crk_error *err) {
    struct found_messages found = {0};
    int status = search(call, &found, err);
    found_messages_write_json(call->out, &found, LISTED_BODY_MAX);
    found_messages_free(&found);
    return status;
}

static void add_tracks(struct api_call *call, const struct found_message *message) {
    struct message_tracks tracks = {0};
    crk_error err;
    api_tolerate(call, admin_message_tracks(call->r, message, &tracks, &err), &err);
    message_tracks_write_json(call->out, "tracks", &tracks);
    message_tracks_free(&tracks);
}

int api_show_message(struct api_call *call, crk_error *err) {
    struct slice topic;
    struct found_messages found = {0};
    int status = api_topic(call, &topic, err);
    if (status == CRK_OK) status = api_message(call, topic, &found, err);
    if (status == CRK_OK) {
        const struct found_message *message = &found.items[0];
        message_write_json(call->out, "message", message->broker, &message->record, SHOWN_BODY_MAX);
        add_tracks(call, message);
    }
    found_messages_free(&found);
    return status;
}

int api_show_trace(struct api_call *call, crk_error *err) {
    struct message_search wanted = {.count_max = SEARCH_COUNT_MAX};
    int status = api_required(call, "id", &wanted.key, err);
    if (status != CRK_OK) return status;
    struct message_trace trace = {0};
    status = admin_message_trace(call->r, &wanted, &trace, err);
    if (status == CRK_ENOTFOUND) {
        json_add_text(call->out, "reason", err->message);
        status = CRK_OK;
    }
    message_trace_write_json(call->out, "events", &trace);
    message_trace_free(&trace);
    return status;
}

int api_send_message(struct api_call *call, crk_error *err) {
    struct message message = {.tags = api_text(call, "tags"), .keys = api_text(call, "keys")};
    struct sent_message sent = {0};
    struct queue_choice any = {.id = ANY_QUEUE};
    int status = api_topic(call, &message.topic, err);
    if (status == CRK_OK) status = api_required(call, "body", &message.body, err);
    if (status == CRK_OK) status = admin_message_send(call->r, &message, any, &sent, err);
    if (status != CRK_OK) return status;
    log_info("console: sent message %s to %.*s", sent.unique_key, SLICE_ARG(message.topic));
    sent_message_write_json(call->out, "sent", &sent);
    free(sent.broker);
    return CRK_OK;
}
