/* routes.h: which brokers are alive, and which topics each serves. Reads no clock and no socket.
 * Each topic's queues are reachable from the topic and from their broker, so that a change costs in
 * proportion to the one that it concerns. Others may read these structs; only the functions below
 * change them, and any change may free any of them.
 * Thread: one. */
#ifndef CROCKET_NAMESRV_ROUTES_H
#define CROCKET_NAMESRV_ROUTES_H

#include "common/base/list.h"
#include "namesrv/registration.h"

enum {
    ROUTES_BROKERS_MAX = 10000,
    ROUTES_ENTRIES_MAX = 20000000,
    ROUTES_MAPPING_BYTES_MAX = 256 * MIB,
    ROUTES_EPOCHS_MAX = 2 * ROUTES_BROKERS_MAX, /* Then groups with no member are forgotten. */
};
#define ROUTES_NEVER UINT64_MAX

/* A master and its slaves, which share a brokerName. Exists while it has a member. */
struct replica_set {
    char *name, *zone;
    bool acting_master;   /* Its slaves will stand in for a missing master. */
    struct list members;  /* By rising id. */
    struct table entries; /* By topic. */
};

struct member {
    struct replica_set *set;
    struct list in_set, in_routes, on_connection;
    int64_t id;
    char *cluster, *address, *ha_address;
    char *filter_servers; /* A JSON array, or "". */
    struct data_version version;
    uint64_t connection; /* The one that last registered it. */
    uint64_t timeout_ms, expires_ms;
};

/* Exists while it has an entry. */
struct route_topic {
    struct list entries, in_routes;
    char name[];
};

/* One replica set's queues of one topic. */
struct route_entry {
    struct route_topic *topic;
    struct replica_set *set;
    struct list in_topic;
    struct queue_config registered;
    int32_t perm;  /* What clients are told: operators and failover can depart from `registered`. */
    bool listed;   /* By the registration being applied. */
    char *mapping; /* Of a static topic, as JSON; otherwise NULL. */
};

struct routes {
    struct table sets, topics; /* By name. */
    struct table epochs;       /* By name: a master's highest stateVersion, as an int64_t. */
    struct table connections;  /* A list_index of members, since every client's closing asks. */
    struct list members;
    struct list topics_by_age; /* Listings follow this, as memory does, and so stay in the cache. */
    size_t member_count, entry_count, mapping_bytes;
};

#define SET_MEMBER(link) CONTAINER_OF(link, struct member, in_set)
#define TOPIC_ENTRY(link) CONTAINER_OF(link, struct route_entry, in_topic)

static inline struct member *replica_set_lowest(const struct replica_set *set) {
    return SET_MEMBER(set->members.next);
}

void routes_init(struct routes *routes);
void routes_free(struct routes *routes);

/* Adds or renews a broker and the topics that it lists, and sets `*member`. That is NULL if another
 * address holds the id with a higher stateVersion: the claim is then stale, and ignored. A master
 * whose epoch is below that of an earlier one is refused, even if that one has gone. */
int routes_register(struct routes *routes, const struct registration *r, uint64_t connection,
                    uint64_t now_ms, struct member **member, crk_error *err);
struct member *routes_find(const struct routes *routes, struct slice name, struct slice address);
void routes_renew(struct member *member, uint64_t now_ms);
/* The last member of a set takes the set's queues with it. `reason` is for the log. */
void routes_remove(struct routes *routes, struct member *member, const char *reason);
void routes_drop_connection(struct routes *routes, uint64_t connection);
/* Removes the brokers that have been silent too long, and tells `abandoned` of each connection that
 * is left with none. It must not call back here. Returns the next deadline, or ROUTES_NEVER. */
uint64_t routes_expire(struct routes *routes, uint64_t now_ms,
                       void (*abandoned)(void *context, uint64_t connection), void *context);

/* The rest is in route_topics.c. */

/* CRK_ELIMIT unless `more` entries fit. */
int routes_check_room(const struct routes *routes, size_t more, crk_error *err);
/* With `keep_perm`, an entry whose config is unchanged keeps the permission that it was given. */
struct route_entry *routes_put_entry(struct routes *routes, struct replica_set *set,
                                     const struct registered_topic *topic, bool keep_perm);
/* Copies the text. NULL removes it. */
void routes_set_mapping(struct routes *routes, struct route_entry *entry, const char *mapping);
void routes_remove_entry(struct routes *routes, struct route_entry *entry);
/* Removes the set from the topics that `r` does not list. */
void routes_prune(struct routes *routes, struct replica_set *set, const struct registration *r);
/* From the brokers of `cluster`, or from all if that is empty. */
void routes_delete_topic(struct routes *routes, struct slice topic, struct slice cluster);
/* Lasts until the broker's data version changes. Returns the number of topics. */
size_t replica_set_allow_writes(struct replica_set *set, bool allow);
bool replica_set_is_in(const struct replica_set *set, struct slice cluster);

#endif
