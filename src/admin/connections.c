#include "admin/connections.h"

#include <stdlib.h>

#include "admin/document.h"
#include "admin/each_broker.h"
#include "admin/versions.h"

static char *text_at(const struct json *object, const char *key) {
    return slice_dup(json_text(json_get(object, key)));
}

static int by_topic(const void *left, const void *right) {
    const struct topic_subscription *a = left, *b = right;
    return strcmp(a->topic, b->topic);
}

void topic_subscriptions_read(const struct json *set, struct topic_subscriptions *subscriptions) {
    struct topic_subscription *items = mem_resize(NULL, json_count(set) + 1, sizeof *items);
    size_t count = 0;
    JSON_FOR_EACH (data, set) {
        struct slice type = json_text(json_get(data, "expressionType"));
        items[count++] = (struct topic_subscription){text_at(data, "topic"),
                                                     slice_dup(type.size > 0 ? type : SLICE("TAG")),
                                                     text_at(data, "subString")};
    }
    qsort(items, count, sizeof *items, by_topic);
    *subscriptions = (struct topic_subscriptions){items, count};
}

bool topic_subscriptions_equal(const struct topic_subscriptions *a,
                               const struct topic_subscriptions *b) {
    if (a->count != b->count) return false;
    for (size_t i = 0; i < a->count; i++) {
        const struct topic_subscription *x = &a->items[i], *y = &b->items[i];
        if (strcmp(x->topic, y->topic) != 0 || strcmp(x->type, y->type) != 0 ||
            strcmp(x->expression, y->expression) != 0)
            return false;
    }
    return true;
}

void topic_subscriptions_write_json(const struct topic_subscriptions *subscriptions,
                                    struct json_writer *w) {
    json_begin_array(w, "subscriptions");
    for (size_t i = 0; i < subscriptions->count; i++) {
        json_begin_object(w, NULL);
        json_add_text(w, "topic", subscriptions->items[i].topic);
        json_add_text(w, "expressionType", subscriptions->items[i].type);
        json_add_text(w, "expression", subscriptions->items[i].expression);
        json_end_object(w);
    }
    json_end_array(w);
}

void topic_subscriptions_free(struct topic_subscriptions *subscriptions) {
    for (size_t i = 0; i < subscriptions->count; i++) {
        free(subscriptions->items[i].topic);
        free(subscriptions->items[i].type);
        free(subscriptions->items[i].expression);
    }
    free(subscriptions->items);
    *subscriptions = (struct topic_subscriptions){0};
}

static int by_client(const void *left, const void *right) {
    const struct client_connection *a = left, *b = right;
    int order = strcmp(a->client_id, b->client_id);
    return order != 0 ? order : strcmp(a->address, b->address);
}

static void read_connections(const struct json *root, struct group_connections *c) {
    const struct json *set = json_get(root, "connectionSet");
    c->clients = mem_resize(NULL, json_count(set) + 1, sizeof *c->clients);
    JSON_FOR_EACH (item, set)
        c->clients[c->count++] = (struct client_connection){
            text_at(item, "clientId"), text_at(item, "clientAddr"), text_at(item, "language"),
            (int32_t)json_int(json_get(item, "version"), 0)};
    qsort(c->clients, c->count, sizeof *c->clients, by_client);
    topic_subscriptions_read(json_get(root, "subscriptionTable"), &c->subscriptions);
    c->consume_type = text_at(root, "consumeType");
    c->message_model = text_at(root, "messageModel");
    c->consume_from_where = text_at(root, "consumeFromWhere");
}

struct search {
    bool producers;
    struct slice group;
    struct group_connections *found;
};

/* Succeeds without finding anything if the group is not connected there. */
static int search_on(struct remoting *r, const struct route_broker *broker, const char *address,
                     void *context, crk_error *err) {
    (void)broker;
    struct search *s = context;
    if (s->found->count > 0) return CRK_OK;
    struct call_field fields[] = {
        CALL_TEXT(s->producers ? "producerGroup" : "consumerGroup", s->group)};
    struct call call = {.code = s->producers ? REQ_GET_PRODUCER_CONNECTION_LIST
                                             : REQ_GET_CONSUMER_CONNECTION_LIST,
                        CALL_FIELDS(fields)};
    struct document reply;
    int status = document_fetch(r, address, &call, &reply, err);
    if (json_first(json_get(reply.root, "connectionSet")) != NULL) {
        read_connections(reply.root, s->found);
        s->found->broker_address = mem_strdup(address);
    }
    document_free(&reply);
    /* Apache has no result of its own for producers that are not there. */
    int absent = s->producers ? RESULT_SYSTEM_ERROR : RESULT_CONSUMER_NOT_ONLINE;
    return status == absent ? CRK_OK : status;
}

static int conclude(const struct search *s, int status, crk_error *err) {
    if (s->found->count > 0) return CRK_OK;
    if (status != CRK_OK) return status;
    return crk_fail(err, RESULT_CONSUMER_NOT_ONLINE, "no %s of group %.*s is online",
                    s->producers ? "producer" : "consumer", SLICE_ARG(s->group));
}

int admin_consumers_at(struct remoting *r, const char *address, struct slice group,
                       struct group_connections *connections, crk_error *err) {
    *connections = (struct group_connections){0};
    struct search s = {false, group, connections};
    return conclude(&s, search_on(r, NULL, address, &s, err), err);
}

int admin_consumers_find(struct remoting *r, const struct route *brokers, struct slice group,
                         struct group_connections *connections, crk_error *err) {
    *connections = (struct group_connections){0};
    struct search s = {false, group, connections};
    return conclude(&s, each_broker(r, brokers, search_on, &s, err), err);
}

int admin_producers_find(struct remoting *r, const struct route *brokers, struct slice group,
                         struct group_connections *connections, crk_error *err) {
    *connections = (struct group_connections){0};
    struct search s = {true, group, connections};
    return conclude(&s, each_broker(r, brokers, search_on, &s, err), err);
}

void group_connections_free(struct group_connections *connections) {
    for (size_t i = 0; i < connections->count; i++) {
        free(connections->clients[i].client_id);
        free(connections->clients[i].address);
        free(connections->clients[i].language);
    }
    free(connections->clients);
    free(connections->broker_address);
    topic_subscriptions_free(&connections->subscriptions);
    free(connections->consume_type);
    free(connections->message_model);
    free(connections->consume_from_where);
    *connections = (struct group_connections){0};
}

void group_connections_write_json(const struct group_connections *connections,
                                  struct json_writer *w) {
    json_begin_array(w, "connections");
    for (size_t i = 0; i < connections->count; i++) {
        const struct client_connection *client = &connections->clients[i];
        struct version_name version = version_name(client->version);
        json_begin_object(w, NULL);
        json_add_text(w, "clientId", client->client_id);
        json_add_text(w, "clientAddr", client->address);
        json_add_text(w, "language", client->language);
        json_add_text(w, "version", version.text);
        json_end_object(w);
    }
    json_end_array(w);
    if (slice_text(connections->consume_type).size == 0) return;
    topic_subscriptions_write_json(&connections->subscriptions, w);
    json_add_text(w, "consumeType", connections->consume_type);
    json_add_text(w, "messageModel", connections->message_model);
    json_add_text(w, "consumeFromWhere", connections->consume_from_where);
}
