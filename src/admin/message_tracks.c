#include "admin/message_tracks.h"

#include <stdlib.h>

#include "admin/connections.h"
#include "admin/message_json.h"
#include "admin/names.h"
#include "client/pull.h"
#include "common/protocol/properties.h"

enum { HAND_TIMEOUT_MS = 20000 };

/* Only tags can be judged here. */
static bool is_filtered_out(const struct group_connections *members, const struct record *record) {
    for (size_t i = 0; i < members->subscriptions.count; i++) {
        const struct topic_subscription *s = &members->subscriptions.items[i];
        if (!slice_is(record->topic, s->topic) || strcmp(s->type, "TAG") != 0) continue;
        struct subscription *tags;
        crk_error err;
        if (subscription_new(s->topic, s->expression, false, 0, &tags, &err) != CRK_OK) break;
        bool wanted = subscription_matches(tags, properties_get(record->properties, PROPERTY_TAGS));
        subscription_free(tags);
        return !wanted;
    }
    return false;
}

static const char *type_when_online(const struct group_connections *members,
                                    const struct record *record, bool passed) {
    if (strcmp(members->consume_type, "CONSUME_ACTIVELY") == 0) return "PULL";
    if (strcmp(members->message_model, "BROADCASTING") == 0) return "CONSUME_BROADCASTING";
    if (!passed) return "NOT_CONSUME_YET";
    return is_filtered_out(members, record) ? "CONSUMED_BUT_FILTERED" : "CONSUMED";
}

static struct message_track track_group(struct remoting *r, const struct found_message *m,
                                        const char *group) {
    struct message_track track = {.group = mem_strdup(group), .type = "UNKNOWN"};
    struct route_queue queue = {.address = m->address, .id = m->record.queue_id};
    struct group_connections members = {0};
    int64_t offset = 0;
    crk_error err;
    int status = pull_group_offset(r, slice_text(group), m->record.topic, &queue, &offset, &err);
    track.passed = status == CRK_OK && offset > m->record.queue_offset;
    if (status == CRK_OK)
        status = admin_consumers_at(r, m->address, slice_text(group), &members, &err);
    if (status == CRK_OK) {
        track.type = type_when_online(&members, &m->record, track.passed);
    } else {
        if (status == RESULT_CONSUMER_NOT_ONLINE) track.type = "NOT_ONLINE";
        track.problem = mem_printf("CODE:%d DESC:%s", status, err.message);
    }
    group_connections_free(&members);
    return track;
}

int admin_message_tracks(struct remoting *r, const struct found_message *message,
                         struct message_tracks *tracks, crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("topic", message->record.topic)};
    struct call call = {.code = REQ_QUERY_TOPIC_CONSUME_BY_WHO, CALL_FIELDS(fields)};
    struct names groups = {0};
    *tracks = (struct message_tracks){0};
    int status = names_fetch(r, message->address, &call, "groupList", &groups, err);
    if (status == CRK_OK) {
        tracks->items = mem_resize(NULL, groups.count + 1, sizeof *tracks->items);
        for (size_t i = 0; i < groups.count; i++)
            tracks->items[tracks->count++] = track_group(r, message, groups.items[i]);
    }
    names_free(&groups);
    return status;
}

void message_tracks_free(struct message_tracks *tracks) {
    for (size_t i = 0; i < tracks->count; i++) {
        free(tracks->items[i].group);
        free(tracks->items[i].problem);
    }
    free(tracks->items);
    *tracks = (struct message_tracks){0};
}

void message_tracks_write_json(struct json_writer *w, const char *key,
                               const struct message_tracks *tracks) {
    json_begin_array(w, key);
    for (size_t i = 0; i < tracks->count; i++) {
        const struct message_track *track = &tracks->items[i];
        json_begin_object(w, NULL);
        json_add_text(w, "consumerGroup", track->group);
        json_add_text(w, "trackType", track->type);
        json_add_bool(w, "offsetPassed", track->passed);
        if (track->problem != NULL) json_add_text(w, "exceptionDesc", track->problem);
        json_end_object(w);
    }
    json_end_array(w);
}

int admin_message_hand_to(struct remoting *r, const struct found_message *message,
                          struct slice group, struct slice client_id, struct document *result,
                          crk_error *err) {
    *result = (struct document){0};
    struct group_connections members = {0};
    int status = admin_consumers_at(r, message->address, group, &members, err);
    if (status == CRK_OK && strcmp(members.consume_type, "CONSUME_ACTIVELY") == 0)
        status = crk_fail(err, CRK_EINVAL, "group %.*s pulls, so it has no listener to call",
                          SLICE_ARG(group));
    group_connections_free(&members);
    if (status != CRK_OK) return status;
    char id[MESSAGE_ID_SIZE_MAX];
    struct call_field fields[] = {CALL_TEXT("consumerGroup", group),
                                  CALL_TEXT("clientId", client_id),
                                  CALL_TEXT("topic", message->record.topic),
                                  CALL_TEXT("msgId", message_offset_id(&message->record, id))};
    struct call call = {
        .code = REQ_CONSUME_MESSAGE_DIRECTLY, .timeout_ms = HAND_TIMEOUT_MS, CALL_FIELDS(fields)};
    return document_fetch(r, message->address, &call, result, err);
}
