#include "broker/requests.h"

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

/* What a caller must be allowed to do. There is no access control yet, so every caller may do
 * everything; but zero admits nobody, so that a row cannot be left open by an oversight. */
enum permission {
    NEEDS_UNSTATED,
    NEEDS_CLIENT, /* Any producer or consumer. */
    NEEDS_PUB,
    NEEDS_SUB,
    NEEDS_ADMIN,
};

struct request_def {
    int32_t code;
    enum permission needs;
    request_handler *handle;
    size_t service; /* Its offset in `struct services`. */
};

#define ROW(code, handler, service, needs)                                                         \
    { code, needs, handler, offsetof(struct services, service) }

/* tools/compatibility-doc reads these rows. */
static const struct request_def requests[] = {
    ROW(REQ_SEND_MESSAGE, send_handle, send, NEEDS_PUB),
    ROW(REQ_SEND_MESSAGE_V2, send_handle, send, NEEDS_PUB),
    ROW(REQ_SEND_BATCH_MESSAGE, send_handle, send, NEEDS_PUB),
    ROW(REQ_SEND_REPLY_MESSAGE, replies_handle, replies, NEEDS_PUB),
    ROW(REQ_SEND_REPLY_MESSAGE_V2, replies_handle, replies, NEEDS_PUB),
    ROW(REQ_RECALL_MESSAGE, recalls_handle, recalls, NEEDS_PUB),
    ROW(REQ_CONSUMER_SEND_MSG_BACK, retry_handle_send_back, retry, NEEDS_SUB),
    ROW(REQ_PULL_MESSAGE, pulls_handle_pull, pulls, NEEDS_SUB),
    ROW(REQ_LITE_PULL_MESSAGE, pulls_handle_pull, pulls, NEEDS_SUB),
    ROW(REQ_POP_MESSAGE, pops_handle_pop, pops, NEEDS_SUB),
    ROW(REQ_ACK_MESSAGE, pops_handle_ack, pops, NEEDS_SUB),
    ROW(REQ_BATCH_ACK_MESSAGE, pops_handle_batch_ack, pops, NEEDS_SUB),
    ROW(REQ_CHANGE_MESSAGE_INVISIBLETIME, pops_handle_change_invisible_time, pops, NEEDS_SUB),
    ROW(REQ_CHECK_CLIENT_CONFIG, pulls_handle_check_filter, pulls, NEEDS_CLIENT),
    ROW(REQ_SEARCH_OFFSET_BY_TIMESTAMP, queues_handle_offset_at_time, queues, NEEDS_SUB),
    ROW(REQ_GET_MAX_OFFSET, queues_handle_max_offset, queues, NEEDS_SUB),
    ROW(REQ_GET_MIN_OFFSET, queues_handle_min_offset, queues, NEEDS_SUB),
    ROW(REQ_GET_EARLIEST_MSG_STORETIME, queues_handle_earliest_time, queues, NEEDS_SUB),
    ROW(REQ_QUERY_MESSAGE, query_handle, query, NEEDS_SUB),
    ROW(REQ_VIEW_MESSAGE_BY_ID, queues_handle_view_message, queues, NEEDS_SUB),
    ROW(REQ_GET_TOPIC_STATS_INFO, queues_handle_topic_stats, queues, NEEDS_ADMIN),
    ROW(REQ_QUERY_CONSUMER_OFFSET, offsets_handle_query, offsets, NEEDS_SUB),
    ROW(REQ_UPDATE_CONSUMER_OFFSET, offsets_handle_update, offsets, NEEDS_SUB),
    ROW(REQ_GET_ALL_CONSUMER_OFFSET, offsets_handle_get_all, offsets, NEEDS_ADMIN),
    ROW(REQ_OFFER_OFFSETS, offsets_handle_offer, offsets, NEEDS_ADMIN),
    ROW(REQ_INVOKE_BROKER_TO_RESET_OFFSET, resets_handle_reset, resets, NEEDS_ADMIN),
    ROW(REQ_GET_CONSUME_STATS, offsets_handle_consume_stats, offsets, NEEDS_ADMIN),
    ROW(REQ_END_TRANSACTION, transactions_handle_end, transactions, NEEDS_PUB),
    ROW(REQ_RESUME_CHECK_HALF_MESSAGE, transactions_handle_resume, transactions, NEEDS_ADMIN),
    ROW(REQ_HEART_BEAT, clients_handle_heartbeat, clients, NEEDS_CLIENT),
    ROW(REQ_UNREGISTER_CLIENT, clients_handle_unregister, clients, NEEDS_CLIENT),
    ROW(REQ_GET_CONSUMER_LIST_BY_GROUP, clients_handle_consumer_ids, clients, NEEDS_SUB),
    ROW(REQ_GET_CONSUMER_CONNECTION_LIST, clients_handle_consumer_connections, clients,
        NEEDS_ADMIN),
    ROW(REQ_GET_PRODUCER_CONNECTION_LIST, clients_handle_producer_connections, clients,
        NEEDS_ADMIN),
    ROW(REQ_PEEK_MESSAGE, pops_handle_peek, pops, NEEDS_SUB),
    ROW(REQ_NOTIFICATION, pops_handle_notification, pops, NEEDS_SUB),
    ROW(REQ_POLLING_INFO, pops_handle_polling_info, pops, NEEDS_SUB),
    ROW(REQ_QUERY_ASSIGNMENT, assign_handle_query, assign, NEEDS_SUB),
    ROW(REQ_SET_MESSAGE_REQUEST_MODE, modes_handle_set, modes, NEEDS_ADMIN),
    ROW(REQ_UPDATE_FILTER_SCRIPT, scripts_handle_update, scripts, NEEDS_ADMIN),
    ROW(REQ_LIST_FILTER_SCRIPTS, scripts_handle_list, scripts, NEEDS_ADMIN),
    ROW(REQ_DELETE_FILTER_SCRIPT, scripts_handle_delete, scripts, NEEDS_ADMIN),
    ROW(REQ_TEST_FILTER_SCRIPT, scripts_handle_test, scripts, NEEDS_ADMIN),
    ROW(REQ_GET_ALL_MESSAGE_REQUEST_MODE, export_handle_listing, export, NEEDS_ADMIN),
    ROW(REQ_LOCK_BATCH_MQ, locks_handle_lock, locks, NEEDS_SUB),
    ROW(REQ_UNLOCK_BATCH_MQ, locks_handle_unlock, locks, NEEDS_SUB),
    ROW(REQ_QUERY_TOPIC_CONSUME_BY_WHO, offsets_handle_topic_groups, offsets, NEEDS_ADMIN),
    ROW(REQ_VIEW_BROKER_STATS_DATA, status_handle_stats, status, NEEDS_ADMIN),
    ROW(REQ_GET_BROKER_RUNTIME_INFO, status_handle_runtime_info, status, NEEDS_ADMIN),
    ROW(REQ_GET_BROKER_HA_STATUS, replication_handle_status, replication, NEEDS_ADMIN),
    ROW(REQ_CONTROLLER_GET_METADATA_INFO, operator_handle_metadata, failover, NEEDS_ADMIN),
    ROW(REQ_CONTROLLER_GET_SYNC_STATE_DATA, operator_handle_sync_state, failover, NEEDS_ADMIN),
    ROW(REQ_GET_BROKER_EPOCH_CACHE, operator_handle_epochs, failover, NEEDS_ADMIN),
    ROW(REQ_CONTROLLER_ELECT_MASTER, operator_handle_elect, failover, NEEDS_ADMIN),
    ROW(REQ_GET_REPLICATION_INFO, replication_handle_info, replication, NEEDS_ADMIN),
    ROW(REQ_DELETE_EXPIRED_COMMITLOG, expiry_handle_delete_segments, expiry, NEEDS_ADMIN),
    ROW(REQ_RESEED_SLAVE, follower_handle_reseed, follower, NEEDS_ADMIN),
    ROW(REQ_CLEAN_EXPIRED_CONSUMEQUEUE, expiry_handle_clean_queues, expiry, NEEDS_ADMIN),
    ROW(REQ_UPDATE_BROKER_CONFIG, reconfigure_handle_update, reconfigure, NEEDS_ADMIN),
    ROW(REQ_GET_BROKER_CONFIG, reconfigure_handle_get, reconfigure, NEEDS_ADMIN),
    ROW(REQ_GET_ALL_DELAY_OFFSET, export_handle_listing, export, NEEDS_ADMIN),
    ROW(REQ_GET_TIMER_CHECK_POINT, timers_handle_checkpoint, timers, NEEDS_ADMIN),
    ROW(REQ_GET_TIMER_METRICS, timers_handle_metrics, timers, NEEDS_ADMIN),
    ROW(REQ_GET_ALL_TOPIC_CONFIG, inspect_handle_topics, inspector, NEEDS_ADMIN),
    ROW(REQ_GET_ALL_SUBSCRIPTIONGROUP_CONFIG, inspect_handle_groups, inspector, NEEDS_ADMIN),
    ROW(REQ_INVOKE_BROKER_TO_GET_CONSUMER_STATUS, probes_handle_consumer_status, probes,
        NEEDS_ADMIN),
    ROW(REQ_GET_CONSUMER_RUNNING_INFO, probes_handle_running_info, probes, NEEDS_ADMIN),
    ROW(REQ_CONSUME_MESSAGE_DIRECTLY, probes_handle_consume_directly, probes, NEEDS_ADMIN),
    ROW(REQ_CLONE_GROUP_OFFSET, resets_handle_clone, resets, NEEDS_ADMIN),
    ROW(REQ_PURGE_DEAD_LETTERS, purges_handle, purges, NEEDS_ADMIN),
    ROW(REQ_QUERY_CONSUME_TIME_SPAN, inspect_handle_time_span, inspector, NEEDS_ADMIN),
    ROW(REQ_QUERY_CORRECTION_OFFSET, inspect_handle_correction, inspector, NEEDS_ADMIN),
    ROW(REQ_GET_BROKER_CONSUME_STATS, inspect_handle_all_progress, inspector, NEEDS_ADMIN),
    ROW(REQ_QUERY_CONSUME_QUEUE, inspect_handle_queue_entries, inspector, NEEDS_ADMIN),
    ROW(REQ_GET_ALL_PRODUCER_INFO, inspect_handle_producers, inspector, NEEDS_ADMIN),
    ROW(REQ_QUERY_TOPICS_BY_CONSUMER, inspect_handle_group_topics, inspector, NEEDS_ADMIN),
    ROW(REQ_QUERY_SUBSCRIPTION_BY_CONSUMER, inspect_handle_subscription, inspector, NEEDS_ADMIN),
    ROW(REQ_LIST_PENDING_TIMERS, inspect_handle_pending_timers, inspector, NEEDS_ADMIN),
    ROW(REQ_LIST_OPEN_TRANSACTIONS, inspect_handle_open_transactions, inspector, NEEDS_ADMIN),
    ROW(REQ_CLEAN_UNUSED_TOPIC, moot_handle, role, NEEDS_ADMIN),
    ROW(REQ_RESET_MASTER_FLUSH_OFFSET, moot_handle, role, NEEDS_ADMIN),
    ROW(REQ_POP_ROLLBACK, moot_handle, role, NEEDS_ADMIN),
    ROW(REQ_UPDATE_AND_CREATE_TOPIC, topics_handle_update, topics, NEEDS_ADMIN),
    ROW(REQ_UPDATE_AND_CREATE_TOPIC_LIST, topics_handle_update_list, topics, NEEDS_ADMIN),
    ROW(REQ_DELETE_TOPIC_IN_BROKER, topics_handle_delete, topics, NEEDS_ADMIN),
    ROW(REQ_GET_TOPIC_CONFIG, topics_handle_get, topics, NEEDS_ADMIN),
    ROW(REQ_GET_SYSTEM_TOPIC_LIST_FROM_BROKER, topics_handle_get_system, topics, NEEDS_ADMIN),
    ROW(REQ_UPDATE_AND_CREATE_SUBSCRIPTIONGROUP, groups_handle_update, groups, NEEDS_ADMIN),
    ROW(REQ_UPDATE_AND_CREATE_SUBSCRIPTIONGROUP_LIST, groups_handle_update_list, groups,
        NEEDS_ADMIN),
    ROW(REQ_DELETE_SUBSCRIPTIONGROUP, groups_handle_delete, groups, NEEDS_ADMIN),
    ROW(REQ_GET_SUBSCRIPTIONGROUP_CONFIG, groups_handle_get, groups, NEEDS_ADMIN),
    ROW(REQ_UPDATE_AND_GET_GROUP_FORBIDDEN, groups_handle_forbidden, groups, NEEDS_ADMIN),
};

/* Codes are sparse but cluster below this, so nearly every look-up is one probe. */
enum { SLOT_COUNT = 1024 };
_Static_assert(ARRAY_SIZE(requests) < SLOT_COUNT, "a probe ends at an empty slot");

struct route {
    int32_t code;
    request_handler *handle, *stand_in;
    void *service;
};

struct dispatcher {
    struct role *role;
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
    for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
        const struct request_def *def = &requests[i];
        if (def->needs == NEEDS_UNSTATED) continue;
        struct route *route = &dispatcher->slots[slot_of(dispatcher, def->code)];
        CRK_ASSERT(route->handle == NULL);
        *route = (struct route){def->code, def->handle, writes_stand_in(def->code), NULL};
        memcpy(&route->service, (const char *)services + def->service, sizeof route->service);
        CRK_ASSERT(route->service != NULL);
    }
    return dispatcher;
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
    int status = route->stand_in != NULL && !role_may_write(dispatcher->role)
                     ? route->stand_in(dispatcher->role, &request, &err)
                     : route->handle(route->service, &request, &err);
    if (status == CRK_OK) return;
    log_debug("request %d from %s failed: %s", frame->code, conn_name(conn), err.message);
    reply_error(request.loop, &request.reply_to, &err);
}
