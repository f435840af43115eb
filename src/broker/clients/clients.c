#include <stdlib.h>

#include "access/gate.h"
#include "broker/clients/internal.h"
#include "broker/config.h"
#include "common/base/clock.h"
#include "common/base/log.h"

static const struct membership_limits limits = {
    .members = 256 * (size_t)1024,
    .consumers_per_group = 16 * (size_t)1024,
    .subscription_bytes = 512 * (size_t)MIB,
};

void clients_remove_member(struct clients *clients, struct member *member, const char *reason) {
    if (member->group->role == ROLE_CONSUMER)
        log_limited(LOG_LEVEL_INFO, "consumer %s at %s left group %s: %s", member->client_id,
                    member->address, member->group->name, reason);
    membership_remove(&clients->members, member);
}

static uint64_t tend(void *context) {
    struct clients *clients = context;
    uv_rwlock_wrlock(&clients->lock);
    uint64_t now_ms = clock_monotonic_ms(), wait_ms = CHORE_IDLE;
    for (struct member *member; (member = membership_longest_silent(&clients->members)) != NULL;) {
        uint64_t due_ms = member->heard_ms + (uint64_t)clients->config->client_expiry_ms;
        if (due_ms > now_ms) {
            wait_ms = due_ms - now_ms;
            break;
        }
        clients_remove_member(clients, member, "no heartbeat within channelExpiredTimeout");
    }
    uint64_t hushed_ms = clients_release_hushed(clients, now_ms);
    clients_unlock_and_notify(clients);
    return MIN(wait_ms, hushed_ms);
}

struct clients *clients_create(const struct broker_config *config, struct loops *loops,
                               struct topics *topics, struct groups *groups,
                               struct bitmaps *bitmaps) {
    struct clients *clients = mem_alloc(sizeof *clients);
    *clients = (struct clients){
        .config = config, .loops = loops, .topics = topics, .groups = groups, .bitmaps = bitmaps};
    CRK_ASSERT(uv_rwlock_init(&clients->lock) == 0);
    membership_init(&clients->members, limits);
    list_init(&clients->hushed);
    return clients;
}

void clients_start(struct clients *clients) {
    struct chore *chore = chore_start("clients", tend, clients);
    uv_rwlock_wrlock(&clients->lock);
    CRK_ASSERT(clients->chore == NULL);
    clients->chore = chore;
    uv_rwlock_wrunlock(&clients->lock);
    chore_request(chore, 0);
}

void clients_stop(struct clients *clients) {
    uv_rwlock_wrlock(&clients->lock);
    struct chore *chore = clients->chore;
    clients->chore = NULL;
    uv_rwlock_wrunlock(&clients->lock);
    chore_free(chore);
}

void clients_free(struct clients *clients) {
    if (clients == NULL) return;
    clients_stop(clients);
    membership_free(&clients->members);
    uv_rwlock_destroy(&clients->lock);
    free(clients);
}

void clients_connection_closed(struct clients *clients, conn_id conn) {
    uv_rwlock_wrlock(&clients->lock);
    for (struct member *member; (member = membership_any_on(&clients->members, conn)) != NULL;)
        clients_remove_member(clients, member, "its connection closed");
    clients_unlock_and_notify(clients);
}

int clients_find_subscription(struct clients *clients, struct slice group, struct slice topic,
                              conn_id conn, struct subscription *found, crk_error *err) {
    int status = CRK_OK;
    uv_rwlock_rdlock(&clients->lock);
    const struct topic_subscription *s = membership_subscription(
        membership_group(&clients->members, ROLE_CONSUMER, group), topic, conn);
    if (s == NULL) {
        status = crk_fail(err, RESULT_SUBSCRIPTION_NOT_EXIST,
                          "no heartbeat has subscribed group %.*s to topic %.*s", SLICE_ARG(group),
                          SLICE_ARG(topic));
    } else if (s->filter == NULL) {
        *err = *s->problem;
        status = err->code;
    } else {
        *found = (struct subscription){filter_ref(s->filter), s->version, s->broadcasting};
    }
    uv_rwlock_rdunlock(&clients->lock);
    return status;
}

bool clients_group_subscribes(struct clients *clients, struct slice group, struct slice topic,
                              bool *to_topic) {
    uv_rwlock_rdlock(&clients->lock);
    const struct member_group *found = membership_group(&clients->members, ROLE_CONSUMER, group);
    bool to_any = found != NULL && found->by_topic.count > 0;
    *to_topic = to_any && table_get(&found->by_topic, topic) != NULL;
    uv_rwlock_rdunlock(&clients->lock);
    return to_any;
}

static const struct member *next_sender(struct member_group *group, struct slice topic) {
    for (size_t left = group != NULL ? group->by_connection.count : 0; left > 0; left--) {
        const struct member *member = membership_next_in_turn(group);
        if (permit_may_send(member->permit, topic)) return member;
    }
    return NULL;
}

bool clients_pick_producer(struct clients *clients, struct slice group, struct slice topic,
                           struct client_link *link) {
    uv_rwlock_wrlock(&clients->lock);
    const struct member *member =
        next_sender(membership_group(&clients->members, ROLE_PRODUCER, group), topic);
    if (member != NULL) *link = member->link;
    uv_rwlock_wrunlock(&clients->lock);
    return member != NULL;
}

bool clients_find_producer(struct clients *clients, struct slice client_id,
                           struct client_link *link) {
    uv_rwlock_rdlock(&clients->lock);
    const struct member *member = membership_producer_with_id(&clients->members, client_id);
    if (member != NULL) *link = member->link;
    uv_rwlock_rdunlock(&clients->lock);
    return member != NULL;
}

struct client_link *clients_list_consumers(struct clients *clients, struct slice group,
                                           size_t *count) {
    struct client_link *links = NULL;
    size_t capacity = 0;
    *count = 0;
    uv_rwlock_rdlock(&clients->lock);
    const struct member_group *found = membership_group(&clients->members, ROLE_CONSUMER, group);
    if (found != NULL) {
        LIST_FOR_EACH (link, &found->members) {
            ARRAY_RESERVE(links, capacity, *count + 1);
            links[(*count)++] = CONTAINER_OF(link, struct member, in_group)->link;
        }
    }
    uv_rwlock_rdunlock(&clients->lock);
    return links;
}
