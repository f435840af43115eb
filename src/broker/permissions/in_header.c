#include "broker/permissions/finders.h"
#include "broker/permissions/message.h"
#include "broker/pop/sources.h"
#include "broker/send/parse.h"

static int check_group(const struct permit *permit, const struct frame *frame, const char *key,
                       unsigned actions, crk_error *err) {
    return permit_check(permit, ACCESS_GROUP, frame_field(frame, key), actions, err);
}

/* The handler's own parser, which finds the topic even in a header that it refuses. No property
 * can redirect a message: a send drops REAL_TOPIC, and a dead letter stays with its group. */
static struct slice sent_topic(const struct frame *frame) {
    struct send_header header;
    crk_error ignored;
    send_header_parse(frame, &header, &ignored);
    return header.topic;
}

int find_sent_topic(const struct permit *permit, const struct frame *frame, unsigned actions,
                    crk_error *err) {
    return permit_check_topic(permit, sent_topic(frame), actions, err);
}

/* Apache checks no reply, so no existing policy names the topic that replies go to. */
int find_reply_topic(const struct permit *permit, const struct frame *frame, unsigned actions,
                     crk_error *err) {
    struct slice topic = sent_topic(frame), cluster = slice_text(permit_cluster(permit));
    if (slice_starts_with(topic, cluster) &&
        slice_is(slice_skip(topic, cluster.size), "_REPLY_TOPIC"))
        return CRK_OK;
    return permit_check_topic(permit, topic, actions, err);
}

int find_source(const struct permit *permit, const struct frame *frame, unsigned actions,
                crk_error *err) {
    return permit_check_source(permit, frame_field(frame, "topic"), actions, err);
}

int find_group_and_source(const struct permit *permit, const struct frame *frame, unsigned actions,
                          crk_error *err) {
    if (check_group(permit, frame, "consumerGroup", actions, err) != CRK_OK) return err->code;
    return find_source(permit, frame, actions, err);
}

/* %RETRY%a_b may be the retry topic of group a_b. An ack reads nothing from it, and a message that
 * a renewal brings back is delivered only to the group that it was stored for. */
int find_receipt(const struct permit *permit, const struct frame *frame, unsigned actions,
                 crk_error *err) {
    struct slice topic = frame_field(frame, "topic");
    struct slice origin = pop_retry_origin(topic, frame_field(frame, "consumerGroup"));
    if (check_group(permit, frame, "consumerGroup", actions, err) != CRK_OK) return err->code;
    return permit_check_source(permit, origin.size > 0 ? origin : topic, actions, err);
}

int find_optional_group(const struct permit *permit, const struct frame *frame, unsigned actions,
                        crk_error *err) {
    if (frame_field(frame, "consumerGroup").size == 0) return CRK_OK;
    return check_group(permit, frame, "consumerGroup", actions, err);
}

int find_progress(const struct permit *permit, const struct frame *frame, unsigned actions,
                  crk_error *err) {
    struct slice list = frame_field(frame, "topicList"), topic = frame_field(frame, "topic");
    int status = check_group(permit, frame, "consumerGroup", actions, err);
    if (status == CRK_OK && slice_trim(topic).size > 0)
        status = permit_check_topic(permit, topic, actions, err);
    while (status == CRK_OK && slice_split(&list, ';', &topic))
        status = permit_check_topic(permit, topic, actions, err);
    return status;
}

int find_clone(const struct permit *permit, const struct frame *frame, unsigned actions,
               crk_error *err) {
    struct slice topic = slice_trim(frame_field(frame, "topic"));
    if (check_group(permit, frame, "destGroup", actions, err) != CRK_OK ||
        check_group(permit, frame, "srcGroup", actions | ACCESS_GET, err) != CRK_OK)
        return err->code;
    return topic.size > 0 ? permit_check_topic(permit, topic, actions, err) : CRK_OK;
}

/* The reply tells which messages match the group's filter, and so what their properties are. */
int find_queue_entries(const struct permit *permit, const struct frame *frame, unsigned actions,
                       crk_error *err) {
    if (find_optional_group(permit, frame, actions, err) != CRK_OK) return err->code;
    return find_source(permit, frame, actions, err);
}
