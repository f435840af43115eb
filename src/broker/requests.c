#include "broker/requests.h"

#include "access/gate.h"
#include "broker/access/access_requests.h"
#include "broker/assign/assign.h"
#include "broker/assign/modes.h"
#include "broker/clients/clients.h"
#include "broker/expiry/expiry.h"
#include "broker/export/export.h"
#include "broker/failover/operator.h"
#include "broker/groups/groups.h"
#include "broker/inspect/inspect.h"
#include "broker/locks/locks.h"
#include "broker/moot.h"
#include "broker/offsets/offsets.h"
#include "broker/permissions/finders.h"
#include "broker/pop/peek.h"
#include "broker/pop/pop.h"
#include "broker/probes/probes.h"
#include "broker/pull/pull.h"
#include "broker/query/query.h"
#include "broker/queues/purge.h"
#include "broker/queues/queues.h"
#include "broker/replication/follower.h"
#include "broker/replication/replication.h"
#include "broker/reply/reply.h"
#include "broker/reset/reset.h"
#include "broker/retry/retry.h"
#include "broker/role.h"
#include "broker/scripts/scripts.h"
#include "broker/send/send.h"
#include "broker/status/status.h"
#include "broker/timers/apache_slave.h"
#include "broker/timers/recall.h"
#include "broker/topics/topics.h"
#include "broker/transactions/transactions.h"
#include "broker/writes.h"
#include "common/base/log.h"
#include "common/net/reconfigure.h"

struct request_def {
    int32_t code;
    const char *name;
    request_handler *handle;
    size_t service; /* Its offset in `struct services`. */
    struct need need;
};

#define ROW(code, handler, service, need)                                                          \
    { code, #code, handler, offsetof(struct services, service), need }

/* tools/compatibility-doc reads these rows. */
static const struct request_def requests[] = {
    ROW(REQ_SEND_MESSAGE, send_handle, send, FOUND(PUB, find_sent_topic)),
    ROW(REQ_SEND_MESSAGE_V2, send_handle, send, FOUND(PUB, find_sent_topic)),
    ROW(REQ_SEND_BATCH_MESSAGE, send_handle, send, FOUND(PUB, find_sent_topic)),
    ROW(REQ_SEND_REPLY_MESSAGE, replies_handle, replies, FOUND(PUB, find_reply_topic)),
    ROW(REQ_SEND_REPLY_MESSAGE_V2, replies_handle, replies, FOUND(PUB, find_reply_topic)),
    ROW(REQ_RECALL_MESSAGE, recalls_handle, recalls, TOPIC(PUB)),
    ROW(REQ_CONSUMER_SEND_MSG_BACK, retry_handle_send_back, retry, GROUP_AND_MESSAGE(SUB, "group")),
    ROW(REQ_PULL_MESSAGE, pulls_handle_pull, pulls, FOUND(SUB, find_group_and_source)),
    ROW(REQ_LITE_PULL_MESSAGE, pulls_handle_pull, pulls, FOUND(SUB, find_group_and_source)),
    ROW(REQ_POP_MESSAGE, pops_handle_pop, pops, FOUND(SUB, find_group_and_source)),
    ROW(REQ_ACK_MESSAGE, pops_handle_ack, pops, FOUND(SUB, find_receipt)),
    ROW(REQ_BATCH_ACK_MESSAGE, pops_handle_batch_ack, pops, FOUND(SUB, find_acks)),
    ROW(REQ_CHANGE_MESSAGE_INVISIBLETIME, pops_handle_change_invisible_time, pops,
        FOUND(SUB, find_receipt)),
    ROW(REQ_CHECK_CLIENT_CONFIG, pulls_handle_check_filter, pulls, ANY_USER()),
    ROW(REQ_SEARCH_OFFSET_BY_TIMESTAMP, queues_handle_offset_at_time, queues, TOPIC(USE)),
    ROW(REQ_GET_MAX_OFFSET, queues_handle_max_offset, queues, TOPIC(USE)),
    ROW(REQ_GET_MIN_OFFSET, queues_handle_min_offset, queues, TOPIC(USE)),
    ROW(REQ_GET_EARLIEST_MSG_STORETIME, queues_handle_earliest_time, queues, TOPIC(USE)),
    ROW(REQ_QUERY_MESSAGE, query_handle, query, FOUND(READ, find_source)),
    ROW(REQ_VIEW_MESSAGE_BY_ID, queues_handle_view_message, queues, MESSAGE(READ)),
    ROW(REQ_GET_TOPIC_STATS_INFO, queues_handle_topic_stats, queues, TOPIC(GET)),
    ROW(REQ_QUERY_CONSUMER_OFFSET, offsets_handle_query, offsets,
        GROUP_AND_TOPIC(READ, "consumerGroup")),
    ROW(REQ_UPDATE_CONSUMER_OFFSET, offsets_handle_update, offsets,
        GROUP_AND_TOPIC(COMMIT, "consumerGroup")),
    ROW(REQ_GET_ALL_CONSUMER_OFFSET, offsets_handle_get_all, offsets, CLUSTER(GET)),
    ROW(REQ_OFFER_OFFSETS, offsets_handle_offer, offsets, DAEMON()),
    ROW(REQ_INVOKE_BROKER_TO_RESET_OFFSET, resets_handle_reset, resets,
        GROUP_AND_TOPIC(UPDATE, "group")),
    ROW(REQ_GET_CONSUME_STATS, offsets_handle_consume_stats, offsets, FOUND(GET, find_progress)),
    ROW(REQ_END_TRANSACTION, transactions_handle_end, transactions, MESSAGE(PUB)),
    ROW(REQ_RESUME_CHECK_HALF_MESSAGE, transactions_handle_resume, transactions, MESSAGE(UPDATE)),
    ROW(REQ_HEART_BEAT, clients_handle_heartbeat, clients, FOUND(SUB, find_subscriptions)),
    ROW(REQ_UNREGISTER_CLIENT, clients_handle_unregister, clients, FOUND(SUB, find_optional_group)),
    ROW(REQ_GET_CONSUMER_LIST_BY_GROUP, clients_handle_consumer_ids, clients,
        GROUP(READ, "consumerGroup")),
    ROW(REQ_GET_CONSUMER_CONNECTION_LIST, clients_handle_consumer_connections, clients,
        GROUP(GET, "consumerGroup")),
    ROW(REQ_GET_PRODUCER_CONNECTION_LIST, clients_handle_producer_connections, clients,
        CLUSTER(GET)),
    ROW(REQ_PEEK_MESSAGE, pops_handle_peek, pops, FOUND(SUB, find_group_and_source)),
    ROW(REQ_NOTIFICATION, pops_handle_notification, pops, GROUP_AND_TOPIC(SUB, "consumerGroup")),
    ROW(REQ_POLLING_INFO, pops_handle_polling_info, pops, GROUP_AND_TOPIC(READ, "consumerGroup")),
    ROW(REQ_QUERY_ASSIGNMENT, assign_handle_query, assign, FOUND(SUB, find_pair)),
    ROW(REQ_SET_MESSAGE_REQUEST_MODE, modes_handle_set, modes, FOUND(UPDATE, find_pair)),
    ROW(REQ_UPDATE_FILTER_SCRIPT, scripts_handle_update, scripts, ADMIN(UPDATE)),
    ROW(REQ_LIST_FILTER_SCRIPTS, scripts_handle_list, scripts, CLUSTER(GET)),
    ROW(REQ_DELETE_FILTER_SCRIPT, scripts_handle_delete, scripts, ADMIN(UPDATE)),
    ROW(REQ_TEST_FILTER_SCRIPT, scripts_handle_test, scripts, ADMIN(GET)),
    ROW(REQ_GET_ALL_MESSAGE_REQUEST_MODE, export_handle_listing, export, CLUSTER(GET)),
    ROW(REQ_LOCK_BATCH_MQ, locks_handle_lock, locks, FOUND(SUB, find_locks)),
    ROW(REQ_UNLOCK_BATCH_MQ, locks_handle_unlock, locks, FOUND(SUB, find_locks)),
    ROW(REQ_QUERY_TOPIC_CONSUME_BY_WHO, offsets_handle_topic_groups, offsets, TOPIC(GET)),
    ROW(REQ_VIEW_BROKER_STATS_DATA, status_handle_stats, status, CLUSTER(GET)),
    ROW(REQ_GET_BROKER_RUNTIME_INFO, status_handle_runtime_info, status, CLUSTER(GET)),
    ROW(REQ_GET_BROKER_HA_STATUS, replication_handle_status, replication, CLUSTER(GET)),
    ROW(REQ_CONTROLLER_GET_METADATA_INFO, operator_handle_metadata, failover, CLUSTER(GET)),
    ROW(REQ_CONTROLLER_GET_SYNC_STATE_DATA, operator_handle_sync_state, failover, CLUSTER(GET)),
    ROW(REQ_GET_BROKER_EPOCH_CACHE, operator_handle_epochs, failover, CLUSTER(GET)),
    ROW(REQ_CONTROLLER_ELECT_MASTER, operator_handle_elect, failover, CLUSTER(UPDATE)),
    ROW(REQ_GET_REPLICATION_INFO, replication_handle_info, replication, CLUSTER(GET)),
    ROW(REQ_DELETE_EXPIRED_COMMITLOG, expiry_handle_delete_segments, expiry, ADMIN(UPDATE)),
    ROW(REQ_RESEED_SLAVE, follower_handle_reseed, follower, ADMIN(UPDATE)),
    ROW(REQ_CLEAN_EXPIRED_CONSUMEQUEUE, expiry_handle_clean_queues, expiry, CLUSTER(UPDATE)),
    ROW(REQ_UPDATE_BROKER_CONFIG, reconfigure_handle_update, reconfigure, ADMIN(UPDATE)),
    ROW(REQ_GET_BROKER_CONFIG, reconfigure_handle_get, reconfigure, CLUSTER(GET)),
    ROW(REQ_GET_ALL_DELAY_OFFSET, export_handle_listing, export, CLUSTER(GET)),
    ROW(REQ_GET_TIMER_CHECK_POINT, timers_handle_checkpoint, timers, CLUSTER(GET)),
    ROW(REQ_GET_TIMER_METRICS, timers_handle_metrics, timers, CLUSTER(GET)),
    ROW(REQ_GET_ALL_TOPIC_CONFIG, inspect_handle_topics, inspector, CLUSTER(LIST)),
    ROW(REQ_GET_ALL_SUBSCRIPTIONGROUP_CONFIG, inspect_handle_groups, inspector, CLUSTER(LIST)),
    ROW(REQ_INVOKE_BROKER_TO_GET_CONSUMER_STATUS, probes_handle_consumer_status, probes,
        GROUP_AND_TOPIC(GET, "group")),
    ROW(REQ_GET_CONSUMER_RUNNING_INFO, probes_handle_running_info, probes,
        GROUP(GET, "consumerGroup")),
    ROW(REQ_CONSUME_MESSAGE_DIRECTLY, probes_handle_consume_directly, probes,
        GROUP_AND_MESSAGE(SUB, "consumerGroup")),
    ROW(REQ_CLONE_GROUP_OFFSET, resets_handle_clone, resets, FOUND(UPDATE, find_clone)),
    ROW(REQ_PURGE_DEAD_LETTERS, purges_handle, purges, GROUP(DELETE, "consumerGroup")),
    ROW(REQ_QUERY_CONSUME_TIME_SPAN, inspect_handle_time_span, inspector,
        GROUP_AND_TOPIC(GET, "group")),
    ROW(REQ_QUERY_CORRECTION_OFFSET, inspect_handle_correction, inspector,
        GROUP_AND_TOPIC(GET, "compareGroup")),
    ROW(REQ_GET_BROKER_CONSUME_STATS, inspect_handle_all_progress, inspector, CLUSTER(GET)),
    ROW(REQ_QUERY_CONSUME_QUEUE, inspect_handle_queue_entries, inspector,
        FOUND(GET, find_queue_entries)),
    ROW(REQ_GET_ALL_PRODUCER_INFO, inspect_handle_producers, inspector, CLUSTER(GET)),
    ROW(REQ_QUERY_TOPICS_BY_CONSUMER, inspect_handle_group_topics, inspector, GROUP(GET, "group")),
    ROW(REQ_QUERY_SUBSCRIPTION_BY_CONSUMER, inspect_handle_subscription, inspector,
        GROUP_AND_TOPIC(GET, "group")),
    ROW(REQ_LIST_PENDING_TIMERS, inspect_handle_pending_timers, inspector, ADMIN(GET)),
    ROW(REQ_LIST_OPEN_TRANSACTIONS, inspect_handle_open_transactions, inspector, ADMIN(GET)),
    ROW(REQ_CLEAN_UNUSED_TOPIC, moot_handle, role, CLUSTER(UPDATE)),
    ROW(REQ_RESET_MASTER_FLUSH_OFFSET, moot_handle, role, CLUSTER(UPDATE)),
    ROW(REQ_POP_ROLLBACK, moot_handle, role, CLUSTER(UPDATE)),
    ROW(REQ_UPDATE_AND_CREATE_TOPIC, topics_handle_update, topics, TOPIC(CREATE)),
    ROW(REQ_UPDATE_AND_CREATE_TOPIC_LIST, topics_handle_update_list, topics,
        FOUND(CREATE, find_listed_topics)),
    ROW(REQ_DELETE_TOPIC_IN_BROKER, topics_handle_delete, topics, TOPIC(DELETE)),
    ROW(REQ_GET_TOPIC_CONFIG, topics_handle_get, topics, TOPIC(GET)),
    ROW(REQ_GET_SYSTEM_TOPIC_LIST_FROM_BROKER, topics_handle_get_system, topics, ANY_USER()),
    ROW(REQ_UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, groups_handle_update, groups,
        FOUND(CREATE, find_configured_group)),
    ROW(REQ_UPDATE_AND_CREATE_SUBSCRIPTIONGROUP_LIST, groups_handle_update_list, groups,
        FOUND(CREATE, find_listed_groups)),
    ROW(REQ_DELETE_SUBSCRIPTIONGROUP, groups_handle_delete, groups, GROUP(DELETE, "groupName")),
    ROW(REQ_GET_SUBSCRIPTIONGROUP_CONFIG, groups_handle_get, groups, GROUP(GET, "group")),
    ROW(REQ_UPDATE_AND_GET_GROUP_FORBIDDEN, groups_handle_forbidden, groups,
        GROUP_AND_TOPIC(UPDATE, "group")),
    ROW(REQ_UPDATE_AND_CREATE_ACL_CONFIG, access_requests_handle, access_requests, ADMIN(UPDATE)),
    ROW(REQ_DELETE_ACL_CONFIG, access_requests_handle, access_requests, ADMIN(UPDATE)),
    ROW(REQ_UPDATE_GLOBAL_WHITE_ADDRS_CONFIG, access_requests_handle, access_requests,
        ADMIN(UPDATE)),
    ROW(REQ_GET_BROKER_CLUSTER_ACL_INFO, access_requests_handle, access_requests, ADMIN(GET)),
    ROW(REQ_GET_BROKER_CLUSTER_ACL_CONFIG, access_requests_handle, access_requests, ADMIN(GET)),
    ROW(REQ_AUTH_CREATE_USER, access_requests_handle, access_requests, CLUSTER(UPDATE)),
    ROW(REQ_AUTH_UPDATE_USER, access_requests_handle, access_requests, CLUSTER(UPDATE)),
    ROW(REQ_AUTH_DELETE_USER, access_requests_handle, access_requests, CLUSTER(UPDATE)),
    ROW(REQ_AUTH_CREATE_ACL, access_requests_handle, access_requests, CLUSTER(UPDATE)),
    ROW(REQ_AUTH_UPDATE_ACL, access_requests_handle, access_requests, CLUSTER(UPDATE)),
    ROW(REQ_AUTH_DELETE_ACL, access_requests_handle, access_requests, CLUSTER(UPDATE)),
    ROW(REQ_AUTH_GET_USER, access_requests_handle, access_requests, CLUSTER(GET)),
    ROW(REQ_AUTH_LIST_USER, access_requests_handle, access_requests, CLUSTER(GET)),
    ROW(REQ_AUTH_GET_ACL, access_requests_handle, access_requests, CLUSTER(GET)),
    ROW(REQ_AUTH_LIST_ACL, access_requests_handle, access_requests, CLUSTER(GET)),
};

/* Codes are sparse but cluster below this, so nearly every look-up is one probe. */
enum { SLOT_COUNT = 1024 };
_Static_assert(ARRAY_SIZE(requests) < SLOT_COUNT, "a probe ends at an empty slot");

struct route {
    int32_t code;
    request_handler *handle, *stand_in;
    void *service;
    const struct request_def *def;
};

struct dispatcher {
    struct role *role;
    const struct gate *gate; /* NULL if nothing is checked. */
    struct route slots[SLOT_COUNT];
};

/* Where the code is, or would go. */
static size_t slot_of(const struct dispatcher *dispatcher, int32_t code) {
    size_t slot = (uint32_t)code % SLOT_COUNT;
    while (dispatcher->slots[slot].handle != NULL && dispatcher->slots[slot].code != code)
        slot = (slot + 1) % SLOT_COUNT;
    return slot;
}

struct dispatcher *dispatcher_create(const struct services *services) {
    struct dispatcher *dispatcher = mem_alloc(sizeof *dispatcher);
    dispatcher->role = services->role;
    dispatcher->gate = services->gate;
    for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
        const struct request_def *def = &requests[i];
        if (def->need.kind == NEED_UNSTATED) continue;
        struct route *route = &dispatcher->slots[slot_of(dispatcher, def->code)];
        CRK_ASSERT(route->handle == NULL);
        *route = (struct route){def->code, def->handle, writes_stand_in(def->code), NULL, def};
        memcpy(&route->service, (const char *)services + def->service, sizeof route->service);
        CRK_ASSERT(route->service != NULL);
    }
    return dispatcher;
}

static int serve(const struct dispatcher *dispatcher, const struct route *route,
                 struct request *request, crk_error *err) {
    return route->stand_in != NULL && !role_may_write(dispatcher->role)
               ? route->stand_in(dispatcher->role, request, err)
               : route->handle(route->service, request, err);
}

void dispatcher_handle(const struct dispatcher *dispatcher, struct conn *conn,
                       const struct frame *frame) {
    struct request request = request_of(conn, frame);
    const struct route *route = &dispatcher->slots[slot_of(dispatcher, frame->code)];
    if (route->handle == NULL) {
        log_limited(LOG_LEVEL_WARN, "request %d from %s is not supported", frame->code,
                    conn_name(conn));
        reply_not_supported(&request);
        return;
    }
    crk_error err;
    struct permit permit;
    int status = dispatcher->gate == NULL ? CRK_OK
                                          : gate_admit(dispatcher->gate, &route->def->need,
                                                       route->def->name, &request, &permit, &err);
    if (status == CRK_OK) status = serve(dispatcher, route, &request, &err);
    if (status == CRK_OK) return;
    log_debug("request %d from %s failed: %s", frame->code, conn_name(conn), err.message);
    reply_error(request.loop, &request.reply_to, &err);
}
