/* connections.h: the clients that brokers are connected to, and what consumers subscribe to.
 * Ownership: a zeroed struct is empty; free it after a failure too. No string is NULL.
 * Thread: any but the client's loop; every call that takes a remoting blocks. */
#ifndef CROCKET_ADMIN_CONNECTIONS_H
#define CROCKET_ADMIN_CONNECTIONS_H

#include "client/route.h"
#include "common/protocol/json_writer.h"

struct client_connection {
    char *client_id, *address, *language;
    int32_t version; /* An ordinal of Apache's releases. */
};

struct topic_subscription {
    char *topic, *type, *expression; /* The type is "TAG", "SQL92" and so on. */
};

struct topic_subscriptions {
    struct topic_subscription *items; /* By topic. */
    size_t count;
};

/* A group as one broker sees it. Two connections may have one id. Producers have only `clients`. */
struct group_connections {
    char *broker_address;              /* Of the broker that said so; NULL while empty. */
    struct client_connection *clients; /* By id, and then address. */
    size_t count;
    struct topic_subscriptions subscriptions;                /* The last member's to announce. */
    char *consume_type, *message_model, *consume_from_where; /* NULL while empty. */
};

/* These fail with RESULT_CONSUMER_NOT_ONLINE if no member is connected. `find` takes the view of
 * the first of `brokers` that has one. */
int admin_consumers_at(struct remoting *r, const char *address, struct slice group,
                       struct group_connections *connections, crk_error *err);
int admin_consumers_find(struct remoting *r, const struct route *brokers, struct slice group,
                         struct group_connections *connections, crk_error *err);
int admin_producers_find(struct remoting *r, const struct route *brokers, struct slice group,
                         struct group_connections *connections, crk_error *err);
void group_connections_free(struct group_connections *connections);

/* Into the open object: "connections":[{"clientId", "clientAddr", "language", "version"}] and, for
 * consumers that are online, "subscriptions":[{"topic", "expressionType", "expression"}],
 * "consumeType", "messageModel" and "consumeFromWhere". */
void group_connections_write_json(const struct group_connections *connections,
                                  struct json_writer *w);

/* From an array or a map of SubscriptionData. */
void topic_subscriptions_read(const struct json *set, struct topic_subscriptions *subscriptions);
bool topic_subscriptions_equal(const struct topic_subscriptions *a,
                               const struct topic_subscriptions *b);
void topic_subscriptions_write_json(const struct topic_subscriptions *subscriptions,
                                    struct json_writer *w);
void topic_subscriptions_free(struct topic_subscriptions *subscriptions);

#endif
