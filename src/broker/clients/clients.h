/* clients.h: who is connected: the members of consumer and producer groups, and what each consumer
 * subscribes to. A member is a connection's place in a group. It ends when the client unregisters,
 * disconnects or stays silent for channelExpiredTimeout, and the other consumers are then told.
 * Thread: any, apart from create, start, stop and free. */
#ifndef CROCKET_BROKER_CLIENTS_CLIENTS_H
#define CROCKET_BROKER_CLIENTS_CLIENTS_H

#include "common/net/request.h"

enum { CLIENT_ID_MAX = 512 };

struct bitmaps;
struct broker_config;
struct clients;
struct filter;
struct groups;
struct json_writer;
struct topics;

struct clients *clients_create(const struct broker_config *config, struct loops *loops,
                               struct topics *topics, struct groups *groups,
                               struct bitmaps *bitmaps);
void clients_start(struct clients *clients);
void clients_stop(struct clients *clients);
void clients_free(struct clients *clients); /* Takes NULL too. */

void clients_connection_closed(struct clients *clients, conn_id conn);

struct subscription {
    struct filter *filter; /* A reference that the caller releases. */
    int64_t version;       /* subVersion */
    bool broadcasting;
};

/* The subscription of the member on `conn`, or else the group's newest. Fails with
 * RESULT_SUBSCRIPTION_NOT_EXIST if there is none, and with the cause if its expression did not
 * compile. Parses and allocates nothing. */
int clients_find_subscription(struct clients *clients, struct slice group, struct slice topic,
                              conn_id conn, struct subscription *found, crk_error *err);

/* Whether any member of the group subscribes to anything, and whether one does to `topic`. */
bool clients_group_subscribes(struct clients *clients, struct slice group, struct slice topic,
                              bool *to_topic);

/* How to reach a client. */
struct client_link {
    conn_id conn;
    int32_t version;
    uint8_t language; /* An `enum language`. */
    bool binary;      /* The encoding of its headers. */
};

/* A live producer of the group, a different one in turn. Anyone may join a producer group, so only
 * those count who may send to `topic`. */
bool clients_pick_producer(struct clients *clients, struct slice group, struct slice topic,
                           struct client_link *link);
/* The producer with that client id. */
bool clients_find_producer(struct clients *clients, struct slice client_id,
                           struct client_link *link);
/* The group's consumers, in an array that the caller frees. */
struct client_link *clients_list_consumers(struct clients *clients, struct slice group,
                                           size_t *count);
/* The client's place among the group's `count` distinct ids, sorted; SIZE_MAX if it has none. */
size_t clients_rank_consumer(struct clients *clients, struct slice group, struct slice client_id,
                             size_t *count);

struct named_client {
    struct client_link link;
    char id[CLIENT_ID_MAX + 1];
};

/* The group's consumer with that id or, if it is empty, one for each id; in an array that the
 * caller frees. Of connections that share an id, it is the one last heard from. */
struct named_client *clients_name_consumers(struct clients *clients, struct slice group,
                                            struct slice client_id, size_t *count);
/* Writes the group's newest subscription to the topic, if it has one. */
void clients_write_subscription(struct clients *clients, struct slice group, struct slice topic,
                                struct json_writer *w, const char *key);
/* Writes every producer, by group. Takes time, so never on a loop. */
void clients_write_producers(struct clients *clients, struct json_writer *w, const char *key);

request_handler clients_handle_heartbeat;            /* 34 */
request_handler clients_handle_unregister;           /* 35 */
request_handler clients_handle_consumer_ids;         /* 38 */
request_handler clients_handle_consumer_connections; /* 203 */
request_handler clients_handle_producer_connections; /* 204 */

#endif
