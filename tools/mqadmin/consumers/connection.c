/* Commands that list the clients of brokers. */
#include "admin/document.h"
#include "admin/versions.h"
#include "brokers.h"

static const struct flag consumer_flags[] = {
    {'g', "consumerGroup", FLAG_TEXT, "The consumer group.", .required = true},
    {'b', "brokerAddr", FLAG_TEXT,
     .help = "Ask this broker, as host:port, and not the first that knows."},
};

static void print_consumers(const struct group_connections *c) {
    print("%-36s %-22s %-10s %s\n", "#ClientId", "#ClientAddr", "#Language", "#Version");
    for (size_t i = 0; i < c->count; i++) {
        const struct client_connection *client = &c->clients[i];
        struct version_name version = version_name(client->version);
        print("%-36s %-22s %-10s %s\n", client->client_id, client->address, client->language,
              version.text);
    }
    print("\nBelow is subscription:\n%-20s %s\n", "#Topic", "#SubExpression");
    for (size_t i = 0; i < c->subscriptions.count; i++)
        print("%-20s %s\n", c->subscriptions.items[i].topic, c->subscriptions.items[i].expression);
    print("\nConsumeType: %s\nMessageModel: %s\nConsumeFromWhere: %s\n", c->consume_type,
          c->message_model, c->consume_from_where);
}

static int consumer_connection(const struct invocation *in, crk_error *err) {
    struct group_connections connections;
    int status = consumers_of_flags(in, &connections, err);
    if (status == CRK_OK) print_consumers(&connections);
    group_connections_write_json(&connections, json_out());
    group_connections_free(&connections);
    return status;
}

const struct command consumer_connection_command = {
    "consumerConnection", "List a group's consumers, and what the group subscribes to.",
    consumer_connection, COMMAND_FLAGS(consumer_flags), .example = "-g billing"};

static const struct flag group_flags[] = {
    {'g', "producerGroup", FLAG_TEXT, "The producer group.", .required = true},
    {'t', "topic", FLAG_TEXT, "A topic whose brokers it uses.", .required = true},
};

static int producer_connection(const struct invocation *in, crk_error *err) {
    struct route route = {0};
    if (route_fetch(in->remoting, flag_slice(in, 't'), &route, err) != CRK_OK) return err->code;
    struct group_connections connections;
    int status = admin_producers_find(in->remoting, &route, flag_slice(in, 'g'), &connections, err);
    for (size_t i = 0; i < connections.count; i++) {
        const struct client_connection *client = &connections.clients[i];
        struct version_name version = version_name(client->version);
        print("%04zu  %-32s %-22s %-8s %s\n", i + 1, client->client_id, client->address,
              client->language, version.text);
    }
    group_connections_write_json(&connections, json_out());
    group_connections_free(&connections);
    route_free(&route);
    return status;
}

const struct command producer_connection_command = {
    "producerConnection", "List a group's producers.", producer_connection,
    COMMAND_FLAGS(group_flags), .example = "-g checkout -t Orders"};

static const struct flag broker_flags[] = {
    {'b', "broker", FLAG_TEXT, "The broker, as host:port.", .required = true},
};

static void show_producer(struct slice group, const struct json *info) {
    struct slice id = json_text(json_get(info, "clientId"));
    struct slice address = json_text(json_get(info, "remoteIP"));
    struct slice language = json_text(json_get(info, "language"));
    int32_t ordinal = (int32_t)json_int(json_get(info, "version"), 0);
    int64_t seen_ms = json_int(json_get(info, "lastUpdateTimestamp"), 0);
    print("producer group (%.*s) instance : clientId=%.*s,remoteIP=%.*s, language=%.*s, "
          "version=%d, lastUpdateTimestamp=%jd\n",
          SLICE_ARG(group), SLICE_ARG(id), SLICE_ARG(address), SLICE_ARG(language), ordinal,
          (intmax_t)seen_ms);
    struct version_name version = version_name(ordinal);
    struct json_writer *w = json_out();
    json_begin_object(w, NULL);
    json_add(w, "group", group);
    json_add(w, "clientId", id);
    /* Java prints a socket's address after a slash. */
    bool slashed = address.data != NULL && slice_starts_with(address, SLICE("/"));
    json_add(w, "clientAddr", slice_skip(address, slashed));
    json_add(w, "language", language);
    json_add_text(w, "version", version.text);
    json_add_int(w, "lastUpdateTimestamp", seen_ms);
    json_end_object(w);
}

static int producer(const struct invocation *in, crk_error *err) {
    struct document table;
    struct call call = {.code = REQ_GET_ALL_PRODUCER_INFO};
    if (document_fetch(in->remoting, flag_text(in, 'b'), &call, &table, err) != CRK_OK)
        return err->code;
    json_begin_array(json_out(), "producers");
    JSON_FOR_EACH (group, json_get(table.root, "data"))
        JSON_FOR_EACH (info, group) show_producer(json_text(group->key), info);
    json_end_array(json_out());
    document_free(&table);
    return CRK_OK;
}

const struct command producer_command = {"producer", "List every producer of one broker.", producer,
                                         COMMAND_FLAGS(broker_flags),
                                         .example = "-b 10.0.0.5:10911"};
