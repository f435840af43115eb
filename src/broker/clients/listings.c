/* The requests that list a group's members. */
#include "broker/clients/conflict.h"
#include "broker/clients/internal.h"

struct listing {
    enum member_role role;
    const char *field;
    int result_if_empty;
    const char *before_name, *after_name; /* The remark for an empty group, as Apache words it. */
    void (*write)(const struct member_group *group, struct json_writer *w);
};

/* A client that has reconnected is listed once, or its dead connection would be dealt queues. */
static void write_ids(const struct member_group *group, struct json_writer *w) {
    struct table listed = {0};
    json_begin_array(w, "consumerIdList");
    LIST_FOR_EACH (link, &group->members) {
        struct member *member = CONTAINER_OF(link, struct member, in_group);
        if (table_put(&listed, slice_text(member->client_id), member) == NULL)
            json_add_text(w, NULL, member->client_id);
    }
    json_end_array(w);
    table_free(&listed, NULL);
}

size_t clients_rank_consumer(struct clients *clients, struct slice group, struct slice client_id,
                             size_t *count) {
    struct table ids = {0};
    size_t before = 0;
    uv_rwlock_rdlock(&clients->lock);
    const struct member_group *found = membership_group(&clients->members, ROLE_CONSUMER, group);
    if (found != NULL) {
        LIST_FOR_EACH (link, &found->members) {
            struct slice id = slice_text(CONTAINER_OF(link, struct member, in_group)->client_id);
            if (table_put(&ids, id, link) == NULL && slice_compare(id, client_id) < 0) before++;
        }
    }
    uv_rwlock_rdunlock(&clients->lock);
    *count = ids.count;
    size_t rank = table_get(&ids, client_id) != NULL ? before : SIZE_MAX;
    table_free(&ids, NULL);
    return rank;
}

static void write_connections(const struct member_group *group, struct json_writer *w) {
    json_begin_array(w, "connectionSet");
    LIST_FOR_EACH (link, &group->members) {
        const struct member *member = CONTAINER_OF(link, struct member, in_group);
        json_begin_object(w, NULL);
        json_add_text(w, "clientAddr", member->address);
        json_add_text(w, "clientId", member->client_id);
        json_add_text(w, "language", language_name(member->link.language));
        json_add_int(w, "version", MAX(member->link.version, 0)); /* Tools index an array by it. */
        json_end_object(w);
    }
    json_end_array(w);
}

static void write_consumers(const struct member_group *group, struct json_writer *w) {
    const struct member *latest = CONTAINER_OF(group->members.previous, struct member, in_group);
    write_connections(group, w);
    json_add_text(w, "consumeFromWhere", consume_from_names[latest->style.from_where]);
    json_add_text(w, "consumeType", consume_type_names[latest->style.type]);
    json_add_text(w, "messageModel", message_model_names[latest->style.model]);
    /* Ours, for doctor: the table below hides a conflict, and not every client can be asked. */
    struct buf conflict = {0};
    conflict_describe(group, &conflict);
    json_add_text(w, "subscriptionConflict", buf_text(&conflict));
    buf_free(&conflict);
    json_begin_object(w, "subscriptionTable");
    TABLE_FOR_EACH (topic, &group->by_topic) {
        if (w->out->size > FRAME_SIZE_MAX) break; /* The reply will be refused as too large. */
        const struct topic_subscription *newest = membership_subscription(group, topic->key, 0);
        subscription_write_json(newest, w, newest->topic);
    }
    json_end_object(w);
}

static int list_group(struct clients *clients, struct request *request,
                      const struct listing *listing, crk_error *err) {
    struct args args = {request->frame, err, CRK_OK};
    struct slice name = args_text(&args, listing->field);
    if (args.status != CRK_OK) return args.status;
    struct buf body = {0};
    uv_rwlock_rdlock(&clients->lock);
    const struct member_group *group = membership_group(&clients->members, listing->role, name);
    if (group != NULL) {
        struct json_writer w = {.out = &body};
        json_begin_object(&w, NULL);
        listing->write(group, &w);
        json_end_object(&w);
    }
    uv_rwlock_rdunlock(&clients->lock);
    if (body.size == 0)
        return crk_fail(err, listing->result_if_empty, "%s%.*s%s", listing->before_name,
                        SLICE_ARG(name), listing->after_name);
    reply_ok(request->loop, &request->reply_to, buf_slice(&body));
    buf_free(&body);
    return CRK_OK;
}

int clients_handle_consumer_ids(void *service, struct request *request, crk_error *err) {
    static const struct listing listing = {
        ROLE_CONSUMER, "consumerGroup", RESULT_SYSTEM_ERROR, "no consumer for this group, ", "",
        write_ids};
    return list_group(service, request, &listing, err);
}

int clients_handle_consumer_connections(void *service, struct request *request, crk_error *err) {
    static const struct listing listing = {
        ROLE_CONSUMER,         "consumerGroup", RESULT_CONSUMER_NOT_ONLINE,
        "the consumer group[", "] not online",  write_consumers};
    return list_group(service, request, &listing, err);
}

int clients_handle_producer_connections(void *service, struct request *request, crk_error *err) {
    static const struct listing listing = {ROLE_PRODUCER,       "producerGroup",
                                           RESULT_SYSTEM_ERROR, "the producer group[",
                                           "] not exist",       write_connections};
    return list_group(service, request, &listing, err);
}
