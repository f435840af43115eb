/* membership.h: the members of every group, indexed by group, connection, client id and age.
 * Does no I/O, reads no clock and takes no lock. Times never go back. Others may read the structs;
 * only these functions change them. */
#ifndef CROCKET_BROKER_CLIENTS_MEMBERSHIP_H
#define CROCKET_BROKER_CLIENTS_MEMBERSHIP_H

#include "broker/clients/clients.h"
#include "broker/clients/heartbeat.h"

enum member_role { ROLE_CONSUMER, ROLE_PRODUCER, ROLE_COUNT };

struct membership_limits {
    size_t members, consumers_per_group, subscription_bytes;
};

struct membership {
    struct membership_limits limits;
    struct table groups[ROLE_COUNT];
    struct table by_connection, producers_by_id; /* Each a list_index of members. */
    struct list by_age;                          /* The longest silent first. */
    struct list changed_groups;
    size_t member_count, subscription_bytes;
};

struct member_group {
    char *name;
    enum member_role role;
    struct list members;
    struct table by_connection;
    struct table by_topic;   /* A list_index of subscriptions, with the newest last. */
    struct list changed;     /* In `changed_groups`, or in a list of whoever took it from there. */
    uint64_t quiet_until_ms; /* For whoever sends the notices. */
    bool wants_notices, conflict_reported;
};

struct member {
    struct member_group *group;
    struct client_link link;
    char *client_id, *address;
    struct permit *permit; /* A producer's, from its last heartbeat. */
    uint64_t heard_ms;
    struct consumer_style style;
    int64_t fingerprint;
    struct subscription_set *subscriptions; /* NULL until it has stated them. */
    struct list in_group, on_connection, with_id, by_age;
};

/* Who sent a heartbeat, and when. */
struct sender {
    struct client_link link;
    struct slice client_id;
    const char *address;
    int64_t fingerprint;
    uint64_t now_ms;
    const struct permit *permit;
};

struct group_policy {
    bool strict; /* Refuse a newcomer whose subscriptions no member shares. */
    bool wants_notices;
};

struct consumer_outcome {
    bool joined;
    bool wants_subscriptions; /* It left them out, and ours are missing or stale. */
    bool new_conflict;        /* The first since the group was formed or a member left. */
    crk_error conflict;       /* Describes it. */
};

void membership_init(struct membership *m, struct membership_limits limits);
void membership_free(struct membership *m);

/* Both add the member or renew it. CRK_ELIMIT if a limit is reached, and RESULT_NO_PERMISSION for a
 * conflict under a strict policy. `outcome` is set either way. */
int membership_hear_consumer(struct membership *m, const struct sender *sender,
                             struct consumer_claim *claim, struct group_policy policy,
                             struct consumer_outcome *outcome, crk_error *err);
int membership_hear_producer(struct membership *m, const struct sender *sender, struct slice group,
                             crk_error *err);

void membership_remove(struct membership *m, struct member *member);

/* Each gives NULL if there is none. */
struct member_group *membership_group(const struct membership *m, enum member_role role,
                                      struct slice name);
struct member *membership_member(const struct member_group *group, conn_id conn); /* Takes NULL. */
struct member *membership_any_on(const struct membership *m, conn_id conn);
struct member *membership_longest_silent(const struct membership *m);
struct member *membership_producer_with_id(const struct membership *m, struct slice client_id);
struct member *membership_next_in_turn(struct member_group *group); /* Takes NULL. */
/* That of the member on `conn`, or else the group's newest. Takes NULL. */
const struct topic_subscription *membership_subscription(const struct member_group *group,
                                                         struct slice topic, conn_id conn);

/* Takes the next group whose consumers should share out their queues again. */
struct member_group *membership_take_changed(struct membership *m);

#endif
