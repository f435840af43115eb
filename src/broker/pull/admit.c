/* admit.c: what a pull asks for, and whether it may have it. */
#include "broker/clients/clients.h"
#include "broker/config.h"
#include "broker/groups/groups.h"
#include "broker/pull/parking.h"
#include "broker/pull/pull_internal.h"
#include "broker/scripts/scripts.h"
#include "broker/topics/topics.h"
#include "common/protocol/json.h"

static int take_own_filter(struct pull *pull, const struct frame *frame, crk_error *err) {
    return filter_cache_get(&pull->pulls->filters[loop_index(pull->loop)],
                            pull->pulls->needs.config, frame_field(frame, "expressionType"),
                            frame_field(frame, "subscription"), &pull->filter, err);
}

static uint64_t deadline_of(const struct pull *pull, int64_t asked_ms) {
    const struct broker_config *config = pull->pulls->needs.config;
    int64_t wait_ms = config->long_polling ? asked_ms : config->short_polling_ms;
    if (!(pull->flags & PULL_FLAG_SUSPEND) || wait_ms <= 0) return 0;
    return loop_now_ms(pull->loop) +
           (uint64_t)pull_wait_limit_ms(pull, MIN(wait_ms, PARKED_MS_MAX));
}

int pull_parse(struct pull *pull, const struct frame *frame, crk_error *err) {
    struct args a = {frame, err, CRK_OK};
    pull->group = args_text(&a, "consumerGroup");
    pull->topic = args_text(&a, "topic");
    pull->queue_id = (int32_t)args_int(&a, "queueId", INT32_MIN, INT32_MAX);
    pull->offset = args_int(&a, "queueOffset", INT64_MIN, INT64_MAX);
    int64_t count = args_int(&a, "maxMsgNums", INT32_MIN, INT32_MAX);
    pull->flags = (int32_t)args_int_or(&a, "sysFlag", INT32_MIN, INT32_MAX, 0);
    pull->subscription_version = args_int_or(&a, "subVersion", INT64_MIN, INT64_MAX, 0);
    int64_t wait_ms = args_int_or(&a, "suspendTimeoutMillis", INT64_MIN, INT64_MAX, 0);
    if (a.status != CRK_OK) return a.status;
    pull->count_max = (size_t)MAX(count, 1);
    pull->deadline_ms = deadline_of(pull, wait_ms);
    if (pull->flags & PULL_FLAG_CLASS)
        return crk_fail(err, CRK_ENOTSUP, "class filters are not supported");
    return pull->flags & PULL_FLAG_SUBSCRIPTION ? take_own_filter(pull, frame, err) : CRK_OK;
}

#define forbid(pull, type, err, ...)                                                               \
    ((pull)->forbidden = (type), crk_fail(err, RESULT_NO_PERMISSION, __VA_ARGS__))

static int admit_group(struct pull *pull, struct group_config *group, crk_error *err) {
    struct groups *groups = pull->pulls->needs.groups;
    int status = groups_ensure(groups, pull->group, group, err);
    if (status != CRK_OK) return status;
    if (!group->consume_enable)
        return forbid(pull, FORBIDDEN_GROUP, err,
                      "subscription group no permission, %.*s: its consumeEnable is false",
                      SLICE_ARG(pull->group));
    if (group->has_forbidden_topics && groups_forbids(groups, pull->group, pull->topic))
        return forbid(pull, FORBIDDEN_SUBSCRIPTION, err,
                      "the consumer group[%.*s] is forbidden for topic[%.*s]",
                      SLICE_ARG(pull->group), SLICE_ARG(pull->topic));
    pull->group_sys_flag = group->sys_flag;
    pull->usual_broker_id = group->broker_id;
    pull->slow_broker_id = group->which_broker_when_consume_slowly;
    return CRK_OK;
}

static int admit_topic(struct pull *pull, crk_error *err) {
    const struct pull_needs *needs = &pull->pulls->needs;
    struct topic_config topic;
    if (!topics_find(needs->topics, pull->topic, &topic))
        return crk_fail(err, RESULT_TOPIC_NOT_EXIST, "topic[%.*s] not exist on this broker",
                        SLICE_ARG(pull->topic));
    if (!(topic.perm & PERM_READ))
        return forbid(pull, FORBIDDEN_TOPIC, err, "the topic[%.*s] may not be read: its perm is %d",
                      SLICE_ARG(pull->topic), topic.perm);
    if (pull->queue_id < 0 || pull->queue_id >= topic.read_queues)
        return crk_fail(err, RESULT_INVALID_PARAMETER,
                        "queueId[%d] is illegal: topic[%.*s] has %d queues to read", pull->queue_id,
                        SLICE_ARG(pull->topic), topic.read_queues);
    pull->topic_generation = topic.generation;
    pull->topic_sys_flag = topic.sys_flag;
    if (pull->queue == NULL) pull->queue = store_queue(needs->store, pull->topic, pull->queue_id);
    return CRK_OK;
}

static int take_registered_filter(struct pull *pull, const struct group_config *group,
                                  crk_error *err) {
    struct subscription found;
    int status = clients_find_subscription(pull->pulls->needs.clients, pull->group, pull->topic,
                                           pull->reply_to.conn, &found, err);
    if (status != CRK_OK) return status;
    filter_unref(pull->filter);
    pull->filter = found.filter;
    if (found.broadcasting && !group->consume_broadcast_enable)
        return forbid(pull, FORBIDDEN_BROADCAST, err,
                      "the consumer group[%.*s] may not broadcast: consumeBroadcastEnable is false",
                      SLICE_ARG(pull->group));
    if (found.version < pull->subscription_version)
        return crk_fail(err, RESULT_SUBSCRIPTION_NOT_LATEST,
                        "the consumer's subscription not latest: no heartbeat has brought "
                        "version %jd yet",
                        (intmax_t)pull->subscription_version);
    return filter_check_enabled(pull->pulls->needs.config, filter_type(pull->filter), err);
}

int pull_admit(struct pull *pull, crk_error *err) {
    int64_t permission = pull->pulls->needs.config->broker_permission;
    if (!(permission & PERM_READ))
        return forbid(pull, FORBIDDEN_BROKER, err,
                      "this broker may not be read: its brokerPermission is %jd",
                      (intmax_t)permission);
    struct group_config group;
    int status = pull_check_copy(pull, err);
    if (status == CRK_OK) status = admit_group(pull, &group, err);
    if (status == CRK_OK) status = admit_topic(pull, err);
    if (status != CRK_OK || pull->flags & PULL_FLAG_SUBSCRIPTION) return status;
    return take_registered_filter(pull, &group, err);
}

int pulls_handle_check_filter(void *service, struct request *request, crk_error *err) {
    struct pulls *pulls = service;
    struct json *root = NULL;
    int status = CRK_OK;
    if (request->frame->body.size > 0) status = json_parse(request->frame->body, &root, err);
    if (status != CRK_OK) return error_wrap(err, "cannot read the subscription");
    const struct json *subscription = json_get(root, "subscriptionData");
    struct filter *filter = NULL;
    status = filter_cache_get(&pulls->filters[loop_index(request->loop)], pulls->needs.config,
                              json_text(json_get(subscription, "expressionType")),
                              json_text(json_get(subscription, "subString")), &filter, err);
    if (status == CRK_OK) status = scripts_check(pulls->needs.scripts, filter_sql(filter), err);
    filter_unref(filter);
    json_free(root);
    if (status == CRK_OK) reply_ok(request->loop, &request->reply_to, SLICE_NONE);
    return status;
}
