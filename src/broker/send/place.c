#include "broker/send/place.h"

#include <inttypes.h>

#include "broker/groups/groups.h"
#include "broker/locks/locks.h"

enum {
    /* The producer's to say. The other bits describe how a broker stored the record. */
    SENDERS_FLAGS = SYS_FLAG_COMPRESSED | SYS_FLAG_MULTI_TAGS | SYS_FLAG_CODEC_MASK,
    DEFAULT_RECONSUME_TIMES_MAX = 16,
};

static bool is_retry_topic(struct slice topic) {
    return slice_starts_with(topic, SLICE(RETRY_TOPIC_PREFIX));
}

int place_check_send(const struct placer *placer, const struct send_header *header,
                     size_t body_size, crk_error *err) {
    const struct broker_config *config = placer->needs->config;
    if ((config->broker_permission & PERM_WRITE) == 0)
        return crk_fail(err, RESULT_NO_PERMISSION,
                        "the broker %s takes no messages: brokerPermission is %" PRId64,
                        config->broker_name, config->broker_permission);
    if (body_size > (size_t)config->message_size_max)
        return crk_fail(err, RESULT_MESSAGE_ILLEGAL,
                        "the %s has %zu bytes, and maxMessageSize is %" PRId64,
                        header->batch ? "batch" : "body", body_size, config->message_size_max);
    if ((header->sys_flag & SYS_FLAG_INNER_BATCH) != 0)
        return crk_fail(err, RESULT_MESSAGE_ILLEGAL, "sysFlag marks a batch stored as one record");
    if (header->batch && is_retry_topic(header->topic))
        return crk_fail(err, RESULT_MESSAGE_ILLEGAL, "a retry topic takes no batches");
    return CRK_OK;
}

int place_check_size(const struct placer *placer, const struct send_header *header,
                     const struct record *draft, crk_error *err) {
    size_t allowance = is_retry_topic(header->topic) ? SEND_RETRY_ALLOWANCE : 0;
    int64_t segment_size = placer->needs->config->segment_size;
    if (draft->properties.size > SEND_PROPERTIES_MAX + allowance)
        return crk_fail(err, RESULT_MESSAGE_ILLEGAL,
                        "the properties have %zu bytes, and the limit is %zu",
                        draft->properties.size, SEND_PROPERTIES_MAX + allowance);
    if (draft->body.size > SEND_BODY_MAX)
        return crk_fail(err, RESULT_MESSAGE_ILLEGAL,
                        "the body has %zu bytes, and a pull can carry at most %d", draft->body.size,
                        SEND_BODY_MAX);
    size_t size = draft->body.size + draft->properties.size + SEND_PROPERTIES_RESERVE - allowance;
    if (size > (size_t)segment_size)
        return crk_fail(err, RESULT_MESSAGE_ILLEGAL,
                        "the message may need %zu bytes, and mappedFileSizeCommitLog is %" PRId64,
                        size, segment_size);
    return CRK_OK;
}

/* A group's own two topics are made past the limits, since the number of groups bounds them. A
 * sender can make up any number of other names with those prefixes. */
static int ensure_for_group(struct placer *placer, struct slice name, struct slice group,
                            int32_t sys_flag, struct topic_config *topic, crk_error *err) {
    const struct send_needs *needs = placer->needs;
    if (!groups_find(needs->groups, group, &(struct group_config){0}) &&
        topics_check_room(needs->topics, name, 1, err) != CRK_OK)
        return err->code;
    return topics_ensure_for_group(needs->topics, name, 1, sys_flag, topic, err);
}

static int create_topic(struct placer *placer, const struct send_header *header,
                        struct topic_config *topic, crk_error *err) {
    if (is_retry_topic(header->topic))
        return ensure_for_group(placer, header->topic,
                                slice_skip(header->topic, strlen(RETRY_TOPIC_PREFIX)),
                                header->unit_mode ? TOPIC_FLAG_HAS_UNIT_SUB : 0, topic, err);
    return topics_ensure_from_template(placer->needs->topics, header->topic, header->template_topic,
                                       header->template_queues,
                                       header->unit_mode ? TOPIC_FLAG_UNIT : 0, topic, err);
}

static int check_writable(struct slice name, const struct topic_config *topic, crk_error *err) {
    if (topic->internal)
        return crk_fail(err, RESULT_NO_PERMISSION, "only the broker may write to the topic %.*s",
                        SLICE_ARG(name));
    if ((topic->perm & PERM_WRITE) == 0 || topic->write_queues == 0)
        return crk_fail(err, RESULT_NO_PERMISSION,
                        "the topic %.*s is not writable: its perm is %d and its writeQueueNums %d",
                        SLICE_ARG(name), topic->perm, topic->write_queues);
    return CRK_OK;
}

/* Retries and dead letters come from topics of every type. */
static bool has_checked_type(const struct placer *placer, struct slice topic) {
    return placer->needs->config->check_message_type && !is_retry_topic(topic) &&
           !slice_starts_with(topic, SLICE(DLQ_TOPIC_PREFIX));
}

static int32_t choose_queue(struct placer *placer, int32_t asked, int64_t priority,
                            int32_t queues) {
    if (priority >= 0) return (int32_t)MIN(priority, queues - 1);
    return asked >= 0 ? asked : (int32_t)(placer->turn++ % (uint32_t)queues);
}

int place_in_queue(struct placer *placer, const struct send_header *header,
                   const struct placing *placing, struct record *draft, crk_error *err) {
    struct topic_config topic;
    if (!topics_find(placer->needs->topics, header->topic, &topic) &&
        create_topic(placer, header, &topic, err) != CRK_OK)
        return err->code;
    if (check_writable(header->topic, &topic, err) != CRK_OK) return err->code;
    if (has_checked_type(placer, header->topic) &&
        kind_check_types(placing->types, header->topic, topic.message_type, err) != CRK_OK)
        return err->code;
    /* A queue that is only read from still takes the sends of clients whose route is older. */
    int32_t queues = MAX(topic.read_queues, topic.write_queues);
    if (header->queue_id >= queues)
        return crk_fail(err, RESULT_INVALID_PARAMETER, "queueId %d is not among the %d of %.*s",
                        header->queue_id, queues, SLICE_ARG(header->topic));
    draft->topic = header->topic;
    draft->queue_id = choose_queue(placer, header->queue_id, placing->priority, topic.write_queues);
    draft->sys_flag =
        (header->sys_flag & SENDERS_FLAGS) | (topic.multi_tag ? SYS_FLAG_MULTI_TAGS : 0);
    return CRK_OK;
}

/* POP's retry topics may go on with a plus sign and the topic that they belong to. */
static struct slice group_of(struct slice retry_topic) {
    struct slice rest = slice_skip(retry_topic, strlen(RETRY_TOPIC_PREFIX)), group = rest;
    slice_split(&rest, '+', &group);
    return group;
}

int place_judge_retry(struct placer *placer, const struct send_header *header, bool *dead,
                      crk_error *err) {
    *dead = false;
    if (!is_retry_topic(header->topic)) return CRK_OK;
    /* An operator replays a dead letter: that is no failure, whatever locks the group holds. */
    if (slice_is(header->group, DLQ_REPLAY_GROUP)) return CRK_OK;
    struct slice name = group_of(header->topic);
    struct group_config group = {.retry_max_times = DEFAULT_RECONSUME_TIMES_MAX};
    /* A retry topic's name may be longer than any group's. */
    if (name_check_group(name, err) == CRK_OK &&
        groups_ensure(placer->needs->groups, name, &group, err) != CRK_OK)
        return err->code;
    int32_t max = header->reconsume_times_max;
    /* An ordered consumer retries in place, and sends only what it has given up on. Those of 4.9
     * do so at a count that is still within the limit. */
    *dead = header->reconsume_times > (max >= 0 ? max : group.retry_max_times) ||
            locks_group_holds_any(placer->needs->locks, name);
    return CRK_OK;
}

int place_among_dead(struct placer *placer, struct record *draft, struct buf *name,
                     crk_error *err) {
    struct slice group = group_of(draft->topic);
    name->size = 0;
    buf_add_text(name, DLQ_TOPIC_PREFIX);
    buf_add(name, group);
    draft->topic = buf_slice(name);
    draft->queue_id = 0;
    struct topic_config topic;
    return ensure_for_group(placer, draft->topic, group, 0, &topic, err);
}
