/* route.h: where a topic's queues are, as a NameServer tells it.
 * Ownership: a route owns all that it points to. A zeroed struct is an empty route. */
#ifndef CROCKET_CLIENT_ROUTE_H
#define CROCKET_CLIENT_ROUTE_H

#include "client/remoting.h"
#include "common/protocol/json.h"

enum {
    ROUTE_QUEUES_MAX =
        1024 * 1024,               /* To read, and again to write, over all of a topic's brokers. */
    ROUTE_AUTO_CREATED_QUEUES = 4, /* What stock producers ask for on each broker. */
    BROKER_ID_MASTER = 0,
};

struct route_member {
    int64_t id;
    char *address;
};

/* A master and its slaves. */
struct route_broker {
    char *name, *cluster;
    struct route_member *members; /* By id. */
    size_t member_count;
    int32_t read_queues, write_queues, perm; /* Of the topic there. */
};

struct route {
    struct route_broker *brokers; /* By name. */
    size_t broker_count;
    char *order_layout; /* The orderTopicConf of an ordered topic, or NULL. */
};

struct route_queue {
    const struct route_broker *broker;
    const char *address; /* The master's; for reading without one, the first slave's. */
    int32_t id;
};

/* Reads one BrokerData object, as in routes and cluster info, leaving the topic's fields 0. */
int route_broker_parse(const struct json *data, struct route_broker *broker, crk_error *err);
void route_broker_free(struct route_broker *broker);
const char *route_broker_master(const struct route_broker *broker); /* NULL if it has none. */
const char *route_broker_member(const struct route_broker *broker, int64_t id); /* Likewise. */

int route_parse(struct slice body, struct route *route, crk_error *err); /* Empty on failure. */
void route_free(struct route *route);
const struct route_broker *route_find_broker(const struct route *route, struct slice name);
/* Turns the route of AUTO_CREATE_TOPIC into that of a topic which its brokers would create. */
void route_limit_to_auto_created(struct route *route);

/* The queues that a producer or a consumer would use, by broker and id; there may be none.
 * The caller frees the array, which borrows from the route. */
struct route_queue *route_write_queues(const struct route *route, size_t *count);
struct route_queue *route_read_queues(const struct route *route, size_t *count);

/* Blocking, like the next. An unknown topic fails with RESULT_TOPIC_NOT_EXIST. */
int route_fetch(struct remoting *r, struct slice topic, struct route *route, crk_error *err);
/* For a producer: an unknown topic gets the brokers that would create it on the first send. */
int route_fetch_for_send(struct remoting *r, struct slice topic, struct route *route,
                         crk_error *err);

#endif
