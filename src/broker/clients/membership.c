#include "broker/clients/membership.h"

#include <stdlib.h>

#include "access/gate.h"
#include "broker/clients/conflict.h"
#include "common/base/list_index.h"

#define SUBSCRIPTION(link) CONTAINER_OF(link, struct topic_subscription, in_group)

static struct slice conn_key(const conn_id *conn) {
    return slice_of(conn, sizeof *conn);
}

static void mark_changed(struct membership *m, struct member_group *group) {
    if (group->wants_notices && list_is_empty(&group->changed))
        list_append(&m->changed_groups, &group->changed);
}

/* Only the newest has a fixed place, at the end: sorting would make each heartbeat walk the group.
 */
static void index_subscription(struct member_group *group, struct topic_subscription *s) {
    struct list *head = list_index_ensure(&group->by_topic, slice_text(s->topic));
    bool is_newest = list_is_empty(head) || SUBSCRIPTION(head->previous)->version <= s->version;
    list_append(is_newest ? head : head->previous, &s->in_group);
}

static void unindex_subscription(struct member_group *group, struct topic_subscription *s) {
    struct list *head = table_get(&group->by_topic, slice_text(s->topic));
    bool needs_heir = head->previous == &s->in_group && !list_index_is_alone(&s->in_group);
    list_index_remove(&group->by_topic, slice_text(s->topic), &s->in_group);
    if (!needs_heir) return;
    struct list *heir = head->previous;
    /* None is newer than the one that left, so its equal ends the search. */
    for (struct list *link = heir; link != head && SUBSCRIPTION(heir)->version < s->version;
         link = link->previous)
        if (SUBSCRIPTION(link)->version > SUBSCRIPTION(heir)->version) heir = link;
    list_remove(heir);
    list_append(head, heir);
}

/* Gives the member `set`, which may be NULL, and returns the one that it had. */
static struct subscription_set *swap_subscriptions(struct membership *m, struct member *member,
                                                   struct subscription_set *set) {
    struct subscription_set *old = member->subscriptions;
    if (set != NULL) {
        m->subscription_bytes += set->bytes;
        TABLE_FOR_EACH (entry, &set->by_topic) {
            struct topic_subscription *s = entry->value;
            s->broadcasting = member->style.model == MODEL_BROADCASTING;
            index_subscription(member->group, s);
        }
    }
    if (old != NULL) {
        m->subscription_bytes -= old->bytes;
        TABLE_FOR_EACH (entry, &old->by_topic) unindex_subscription(member->group, entry->value);
    }
    member->subscriptions = set;
    return old;
}

static struct member_group *group_ensure(struct membership *m, enum member_role role,
                                         struct slice name) {
    struct member_group *group = membership_group(m, role, name);
    if (group != NULL) return group;
    group = mem_alloc(sizeof *group);
    group->name = slice_dup(name);
    group->role = role;
    list_init(&group->members);
    list_init(&group->changed);
    table_put(&m->groups[role], name, group);
    return group;
}

static void group_remove(struct membership *m, struct member_group *group) {
    table_remove(&m->groups[group->role], slice_text(group->name));
    list_remove(&group->changed);
    table_free(&group->by_connection, NULL);
    table_free(&group->by_topic, NULL);
    free(group->name);
    free(group);
}

static struct member *member_add(struct membership *m, enum member_role role, struct slice name,
                                 const struct sender *sender) {
    struct member *member = mem_alloc(sizeof *member);
    member->group = group_ensure(m, role, name);
    member->client_id = slice_dup(sender->client_id);
    member->address = mem_strdup(sender->address);
    list_init(&member->by_age);
    list_append(&member->group->members, &member->in_group);
    table_put(&member->group->by_connection, conn_key(&sender->link.conn), member);
    list_append(list_index_ensure(&m->by_connection, conn_key(&sender->link.conn)),
                &member->on_connection);
    if (role == ROLE_PRODUCER)
        list_append(list_index_ensure(&m->producers_by_id, sender->client_id), &member->with_id);
    m->member_count++;
    return member;
}

void membership_remove(struct membership *m, struct member *member) {
    struct member_group *group = member->group;
    subscription_set_free(swap_subscriptions(m, member, NULL));
    list_remove(&member->by_age);
    list_remove(&member->in_group);
    table_remove(&group->by_connection, conn_key(&member->link.conn));
    list_index_remove(&m->by_connection, conn_key(&member->link.conn), &member->on_connection);
    if (group->role == ROLE_PRODUCER)
        list_index_remove(&m->producers_by_id, slice_text(member->client_id), &member->with_id);
    m->member_count--;
    permit_free(member->permit);
    free(member->address);
    free(member->client_id);
    free(member);
    group->conflict_reported = false;
    mark_changed(m, group);
    if (list_is_empty(&group->members)) group_remove(m, group);
}

static void member_renew(struct membership *m, struct member *member, const struct sender *sender) {
    member->link = sender->link;
    member->heard_ms = sender->now_ms;
    list_remove(&member->by_age);
    list_append(&m->by_age, &member->by_age);
}

/* The sender's place in the group, if any. A connection that has changed its id starts afresh. */
static struct member *member_of(struct membership *m, enum member_role role, struct slice name,
                                const struct sender *sender) {
    struct member *member = membership_member(membership_group(m, role, name), sender->link.conn);
    if (member == NULL || slice_is(sender->client_id, member->client_id)) return member;
    membership_remove(m, member);
    return NULL;
}

static int check_room_for_member(const struct membership *m, const struct member_group *consumers,
                                 crk_error *err) {
    if (m->member_count >= m->limits.members)
        return crk_fail(err, CRK_ELIMIT, "the broker's groups have %zu members, which is the limit",
                        m->limits.members);
    if (consumers != NULL && consumers->by_connection.count >= m->limits.consumers_per_group)
        return crk_fail(err, CRK_ELIMIT, "group %s has %zu consumers, which is the limit",
                        consumers->name, m->limits.consumers_per_group);
    return CRK_OK;
}

static int check_room_for_subscriptions(const struct membership *m,
                                        const struct subscription_set *old,
                                        const struct subscription_set *set, crk_error *err) {
    size_t kept = m->subscription_bytes - (old != NULL ? old->bytes : 0);
    if (set == NULL || kept + set->bytes <= m->limits.subscription_bytes) return CRK_OK;
    return crk_fail(err, CRK_ELIMIT, "subscriptions would take more than their limit of %zu bytes",
                    m->limits.subscription_bytes);
}

static bool check_conflict(struct member_group *group, const struct sender *sender,
                           const struct consumer_claim *claim, struct consumer_outcome *outcome) {
    if (!conflict_find(group, sender->client_id, claim, &outcome->conflict)) return false;
    outcome->new_conflict = !group->conflict_reported;
    group->conflict_reported = true;
    return true;
}

static int admit_consumer(struct membership *m, struct member *member, const struct sender *sender,
                          const struct consumer_claim *claim, bool strict,
                          struct consumer_outcome *outcome, crk_error *err) {
    struct member_group *group = membership_group(m, ROLE_CONSUMER, claim->group);
    const struct subscription_set *old = member != NULL ? member->subscriptions : NULL;
    if (member == NULL && check_room_for_member(m, group, err) != CRK_OK) return err->code;
    if (check_room_for_subscriptions(m, old, claim->subscriptions, err) != CRK_OK) return err->code;
    bool is_newcomer = old == NULL || old->meaning == 0;
    if (!is_newcomer || !check_conflict(group, sender, claim, outcome) || !strict) return CRK_OK;
    if (member != NULL) {
        membership_remove(m, member); /* The rival keeps the group alive. */
        group->conflict_reported = true;
    }
    *err = outcome->conflict;
    return error_wrap(err, "refused by strictSubscriptions");
}

int membership_hear_consumer(struct membership *m, const struct sender *sender,
                             struct consumer_claim *claim, struct group_policy policy,
                             struct consumer_outcome *outcome, crk_error *err) {
    *outcome = (struct consumer_outcome){0};
    struct member *member = member_of(m, ROLE_CONSUMER, claim->group, sender);
    /* A member that is refused more subscriptions is alive all the same. */
    if (member != NULL) member_renew(m, member, sender);
    int status = admit_consumer(m, member, sender, claim, policy.strict, outcome, err);
    if (status != CRK_OK) return status;
    outcome->joined = member == NULL;
    if (member == NULL) {
        member = member_add(m, ROLE_CONSUMER, claim->group, sender);
        member_renew(m, member, sender);
    }
    member->style = claim->style;
    member->group->wants_notices = policy.wants_notices;
    bool changed = outcome->joined;
    if (claim->subscriptions == NULL) {
        outcome->wants_subscriptions =
            member->subscriptions == NULL || member->fingerprint != sender->fingerprint;
    } else {
        changed |= !subscription_sets_share_all_topics(member->subscriptions, claim->subscriptions);
        claim->subscriptions = swap_subscriptions(m, member, claim->subscriptions);
        member->fingerprint = sender->fingerprint;
    }
    if (changed) mark_changed(m, member->group);
    return CRK_OK;
}

int membership_hear_producer(struct membership *m, const struct sender *sender, struct slice group,
                             crk_error *err) {
    struct member *member = member_of(m, ROLE_PRODUCER, group, sender);
    if (member == NULL) {
        if (check_room_for_member(m, NULL, err) != CRK_OK) return err->code;
        member = member_add(m, ROLE_PRODUCER, group, sender);
    }
    member_renew(m, member, sender);
    permit_free(member->permit);
    member->permit = permit_keep(sender->permit);
    /* The connection heard from last is the likeliest to be alive. */
    list_remove(&member->with_id);
    list_append(list_index_ensure(&m->producers_by_id, sender->client_id), &member->with_id);
    return CRK_OK;
}

void membership_init(struct membership *m, struct membership_limits limits) {
    *m = (struct membership){.limits = limits};
    list_init(&m->by_age);
    list_init(&m->changed_groups);
}

void membership_free(struct membership *m) {
    LIST_FOR_EACH (link, &m->by_age)
        membership_remove(m, CONTAINER_OF(link, struct member, by_age));
    for (size_t role = 0; role < ROLE_COUNT; role++) table_free(&m->groups[role], NULL);
    table_free(&m->by_connection, NULL);
    table_free(&m->producers_by_id, NULL);
}

struct member_group *membership_group(const struct membership *m, enum member_role role,
                                      struct slice name) {
    return table_get(&m->groups[role], name);
}

struct member *membership_member(const struct member_group *group, conn_id conn) {
    return group != NULL ? table_get(&group->by_connection, conn_key(&conn)) : NULL;
}

struct member *membership_any_on(const struct membership *m, conn_id conn) {
    struct list *head = table_get(&m->by_connection, conn_key(&conn));
    return head != NULL ? CONTAINER_OF(head->next, struct member, on_connection) : NULL;
}

struct member *membership_longest_silent(const struct membership *m) {
    return m->member_count > 0 ? CONTAINER_OF(m->by_age.next, struct member, by_age) : NULL;
}

struct member *membership_producer_with_id(const struct membership *m, struct slice client_id) {
    struct list *head = table_get(&m->producers_by_id, client_id);
    return head != NULL ? CONTAINER_OF(head->previous, struct member, with_id) : NULL;
}

struct member *membership_next_in_turn(struct member_group *group) {
    if (group == NULL) return NULL;
    struct list *first = group->members.next;
    list_remove(first);
    list_append(&group->members, first);
    return CONTAINER_OF(first, struct member, in_group);
}

const struct topic_subscription *membership_subscription(const struct member_group *group,
                                                         struct slice topic, conn_id conn) {
    if (group == NULL) return NULL;
    const struct member *member = membership_member(group, conn);
    const struct topic_subscription *own =
        member != NULL ? subscription_set_find(member->subscriptions, topic) : NULL;
    if (own != NULL) return own;
    struct list *head = table_get(&group->by_topic, topic);
    return head != NULL ? SUBSCRIPTION(head->previous) : NULL;
}

struct member_group *membership_take_changed(struct membership *m) {
    if (list_is_empty(&m->changed_groups)) return NULL;
    struct list *first = m->changed_groups.next;
    list_remove(first);
    return CONTAINER_OF(first, struct member_group, changed);
}
