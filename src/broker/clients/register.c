/* The requests by which clients join and leave their groups. */
#include <stdlib.h>

#include "broker/bitmaps/bitmaps.h"
#include "broker/clients/internal.h"
#include "broker/config.h"
#include "broker/groups/groups.h"
#include "broker/topics/topics.h"
#include "common/base/clock.h"
#include "common/base/log.h"

/* A failure does not keep the consumer out: a broker that cannot write still serves pulls. */
static void ensure_retry_topic(struct clients *clients, const struct consumer_claim *claim,
                               const struct group_config *group) {
    if (group->retry_queue_nums <= 0) return;
    char *name = mem_printf("%s%.*s", RETRY_TOPIC_PREFIX, SLICE_ARG(claim->group));
    struct topic_config topic;
    crk_error err;
    int status =
        topics_check_room(clients->topics, slice_text(name), group->retry_queue_nums, &err);
    if (status == CRK_OK)
        status =
            topics_ensure_for_group(clients->topics, slice_text(name), group->retry_queue_nums,
                                    claim->unit_mode ? TOPIC_FLAG_HAS_UNIT_SUB : 0, &topic, &err);
    if (status != CRK_OK && status != CRK_EREADONLY)
        log_limited(LOG_LEVEL_WARN, "cannot create topic %s: %s", name, err.message);
    free(name);
}

static void register_filters(struct clients *clients, const struct subscription_set *set) {
    if (set == NULL) return;
    TABLE_FOR_EACH (entry, &set->by_topic) {
        const struct topic_subscription *s = entry->value;
        bitmaps_register(clients->bitmaps, slice_text(s->topic), s->filter);
    }
}

/* Takes the write lock. The time is read under it, because the loops' own times differ. */
static void lock_for(struct clients *clients, struct sender *sender) {
    uv_rwlock_wrlock(&clients->lock);
    sender->now_ms = clock_monotonic_ms();
    if (clients->chore != NULL)
        chore_request(clients->chore, (uint64_t)clients->config->client_expiry_ms);
}

static int hear_consumer(struct clients *clients, struct sender *sender,
                         struct consumer_claim *claim, bool *wants_subscriptions, crk_error *err) {
    struct group_config group;
    if (groups_ensure(clients->groups, claim->group, &group, err) != CRK_OK) {
        if (err->code != RESULT_GROUP_NOT_EXIST) return err->code;
        /* As in Apache, the heartbeat succeeds for the client's other groups; pulls say why not. */
        log_limited(LOG_LEVEL_WARN, "ignored consumer %.*s at %s: %s", SLICE_ARG(sender->client_id),
                    sender->address, err->message);
        return CRK_OK;
    }
    ensure_retry_topic(clients, claim, &group);
    register_filters(clients, claim->subscriptions);
    struct group_policy policy = {
        .strict = clients->config->strict_subscriptions,
        .wants_notices =
            clients->config->notify_consumers && group.notify_consumer_ids_changed_enable,
    };
    struct consumer_outcome outcome;
    lock_for(clients, sender);
    int status = membership_hear_consumer(&clients->members, sender, claim, policy, &outcome, err);
    clients_unlock_and_notify(clients);

    if (outcome.new_conflict)
        log_limited(LOG_LEVEL_WARN, "%s; %s", outcome.conflict.message,
                    policy.strict ? "strictSubscriptions refuses the former"
                                  : "members share the queues, so each misses some messages");
    if (outcome.joined)
        log_limited(LOG_LEVEL_INFO, "consumer %.*s at %s joined group %.*s",
                    SLICE_ARG(sender->client_id), sender->address, SLICE_ARG(claim->group));
    *wants_subscriptions |= outcome.wants_subscriptions;
    return status;
}

static int hear_producers(struct clients *clients, struct sender *sender,
                          const struct heartbeat *heartbeat, crk_error *err) {
    int status = CRK_OK;
    lock_for(clients, sender);
    for (size_t i = 0; i < heartbeat->producer_count; i++) {
        struct slice group = heartbeat->producer_groups[i];
        if (membership_hear_producer(&clients->members, sender, group, err) != CRK_OK)
            status = err->code;
    }
    clients_unlock_and_notify(clients);
    return status;
}

int clients_handle_heartbeat(void *service, struct request *request, crk_error *err) {
    const struct frame *frame = request->frame;
    struct heartbeat heartbeat;
    if (heartbeat_parse(frame->body, &heartbeat, err) != CRK_OK) return err->code;
    struct sender sender = {
        .link = {request->reply_to.conn, frame->version, frame->language, frame->binary},
        .client_id = heartbeat.client_id,
        .address = conn_name(request->conn),
        .fingerprint = heartbeat.fingerprint,
        .permit = request->permit,
    };
    bool wants_subscriptions = heartbeat.fingerprint == 0;
    /* One group's refusal must not keep the client out of its other groups. */
    int status = hear_producers(service, &sender, &heartbeat, err);
    for (size_t i = 0; i < heartbeat.consumer_count; i++) {
        crk_error cause;
        if (hear_consumer(service, &sender, &heartbeat.consumers[i], &wants_subscriptions,
                          &cause) == CRK_OK)
            continue;
        *err = cause;
        status = cause.code;
    }
    heartbeat_free(&heartbeat);
    if (status == CRK_ELIMIT)
        log_limited(LOG_LEVEL_WARN, "refused a heartbeat from %s: %s", sender.address,
                    err->message);
    if (status != CRK_OK) return status;

    struct frame_writer w;
    reply_begin(&w, request->loop, &request->reply_to, RESULT_OK, NULL);
    frame_add_text(&w, "IS_SUPPORT_HEART_BEAT_V2", "true");
    frame_add_text(&w, "IS_SUB_CHANGE", wants_subscriptions ? "true" : "false");
    frame_end(&w, 0);
    return CRK_OK;
}

int clients_handle_unregister(void *service, struct request *request, crk_error *err) {
    static const char *const fields[ROLE_COUNT] = {
        [ROLE_CONSUMER] = "consumerGroup", [ROLE_PRODUCER] = "producerGroup"};
    struct clients *clients = service;
    (void)err;
    uv_rwlock_wrlock(&clients->lock);
    for (enum member_role role = 0; role < ROLE_COUNT; role++) {
        struct slice name = frame_field(request->frame, fields[role]);
        struct member *member = membership_member(membership_group(&clients->members, role, name),
                                                  request->reply_to.conn);
        if (member != NULL) clients_remove_member(clients, member, "it unregistered");
    }
    clients_unlock_and_notify(clients);
    reply_ok(request->loop, &request->reply_to, SLICE_NONE);
    return CRK_OK;
}
