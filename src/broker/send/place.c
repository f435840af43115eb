#include "broker/send/place.h"

#include <inttypes.h>

enum {
    /* The producer's to say. The other bits describe how a broker stored the record. */
    SENDERS_FLAGS = SYS_FLAG_COMPRESSED | SYS_FLAG_MULTI_TAGS | SYS_FLAG_CODEC_MASK,
    DEFAULT_RECONSUME_TIMES_MAX = 16,
};

static bool is_retry_topic(struct slice topic) {
    return slice_starts_with(topic, SLICE(RETRY_TOPIC_PREFIX));
}

static int refuse_feature(const char *feature, crk_error *err) {
    return crk_fail(err, RESULT_NOT_SUPPORTED, "this broker does not support %s", feature);
}

static int check_retry(const struct send_header *header, crk_error *err) {
    if (header->batch)
        return crk_fail(err, RESULT_MESSAGE_ILLEGAL, "a retry topic takes no batches");
    int32_t max = header->reconsume_times_max;
    if (header->reconsume_times > (max >= 0 ? max : DEFAULT_RECONSUME_TIMES_MAX))
        return refuse_feature("dead letters, and the message has used up its retries", err);
    return CRK_OK;
}

int place_check_send(const struct placer *placer, const struct send_header *header,
                     size_t body_size, crk_error *err) {
    const struct broker_config *config = placer->config;
    if ((config->broker_permission & PERM_WRITE) == 0)
        return crk_fail(err, RESULT_NO_PERMISSION,
                        "the broker %s takes no messages: brokerPermission is %" PRId64,
                        config->broker_name, config->broker_permission);
    if (body_size == 0) return crk_fail(err, RESULT_SYSTEM_ERROR, "the message body is empty");
    if (body_size > (size_t)config->message_size_max)
        return crk_fail(err, RESULT_MESSAGE_ILLEGAL,
                        "the %s has %zu bytes, and maxMessageSize is %" PRId64,
                        header->batch ? "batch" : "body", body_size, config->message_size_max);
    /* Both bits' meanings, "prepared" and "rolled back", would keep it from every consumer. */
    if ((header->sys_flag & SYS_FLAG_PREPARED) != 0)
        return refuse_feature("transactional messages", err);
    if ((header->sys_flag & SYS_FLAG_INNER_BATCH) != 0)
        return crk_fail(err, RESULT_MESSAGE_ILLEGAL, "sysFlag marks a batch stored as one record");
    return is_retry_topic(header->topic) ? check_retry(header, err) : CRK_OK;
}

static int check_size(const struct placer *placer, const struct record *draft, crk_error *err) {
    if (draft->properties.size > SEND_PROPERTIES_MAX)
        return crk_fail(err, RESULT_MESSAGE_ILLEGAL,
                        "the properties have %zu bytes, and the limit is %d",
                        draft->properties.size, SEND_PROPERTIES_MAX);
    if (draft->body.size > SEND_BODY_MAX)
        return crk_fail(err, RESULT_MESSAGE_ILLEGAL,
                        "the body has %zu bytes, and a pull can carry at most %d", draft->body.size,
                        SEND_BODY_MAX);
    size_t size = draft->body.size + draft->properties.size + SEND_PROPERTIES_RESERVE;
    if (size > (size_t)placer->config->segment_size)
        return crk_fail(err, RESULT_MESSAGE_ILLEGAL,
                        "the message may need %zu bytes, and mappedFileSizeCommitLog is %" PRId64,
                        size, placer->config->segment_size);
    return CRK_OK;
}

/* To deliver these at once, as ordinary messages, would break their senders' promises. */
static int check_kind(const struct send_properties *p, crk_error *err) {
    if (p->transactional.size > 0 && slice_is_nocase(p->transactional, "true"))
        return refuse_feature("transactional messages", err);
    int64_t level = 0;
    if (p->delay_level.size > 0 && !slice_to_i64(p->delay_level, &level))
        return crk_fail(err, RESULT_MESSAGE_ILLEGAL, "the property DELAY is not a number");
    if (level > 0) return refuse_feature("delayed messages", err);
    if (p->timer_delay_s.size > 0 || p->timer_delay_ms.size > 0 || p->timer_deliver_ms.size > 0)
        return refuse_feature("timer messages", err);
    return CRK_OK;
}

int place_check_message(const struct placer *placer, const struct record *draft,
                        const struct send_properties *properties, crk_error *err) {
    if (check_size(placer, draft, err) != CRK_OK) return err->code;
    return check_kind(properties, err);
}

static int create_topic(struct placer *placer, const struct send_header *header,
                        struct topic_config *topic, crk_error *err) {
    if (is_retry_topic(header->topic))
        return topics_ensure_for_group(placer->topics, header->topic, 1,
                                       header->unit_mode ? TOPIC_FLAG_HAS_UNIT_SUB : 0, topic, err);
    return topics_ensure_from_template(placer->topics, header->topic, header->template_topic,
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

int place_in_queue(struct placer *placer, const struct send_header *header, struct record *draft,
                   crk_error *err) {
    struct topic_config topic;
    if (!topics_find(placer->topics, header->topic, &topic) &&
        create_topic(placer, header, &topic, err) != CRK_OK)
        return err->code;
    if (check_writable(header->topic, &topic, err) != CRK_OK) return err->code;
    /* A queue that is only read from still takes the sends of clients whose route is older. */
    int32_t queues = MAX(topic.read_queues, topic.write_queues);
    if (header->queue_id >= queues)
        return crk_fail(err, RESULT_INVALID_PARAMETER, "queueId %d is not among the %d of %.*s",
                        header->queue_id, queues, SLICE_ARG(header->topic));
    draft->topic = header->topic;
    draft->queue_id = header->queue_id >= 0
                          ? header->queue_id
                          : (int32_t)(placer->turn++ % (uint32_t)topic.write_queues);
    draft->sys_flag =
        (header->sys_flag & SENDERS_FLAGS) | (topic.multi_tag ? SYS_FLAG_MULTI_TAGS : 0);
    return CRK_OK;
}
