#include "broker/permissions/finders.h"
#include "broker/permissions/message.h"
#include "common/protocol/json.h"

struct search {
    const struct permit *permit;
    unsigned actions;
    crk_error *err;
};

typedef int body_check(const struct search *s, const struct json *value);

static int check_group(const struct search *s, const struct json *object, const char *key) {
    return permit_check(s->permit, ACCESS_GROUP, json_text(json_get(object, key)), s->actions,
                        s->err);
}

static int check_topic(const struct search *s, const struct json *object, const char *key) {
    return permit_check_topic(s->permit, json_text(json_get(object, key)), s->actions, s->err);
}

static int check_each(const struct search *s, const struct json *object, const char *key,
                      body_check *check) {
    JSON_FOR_EACH (item, json_get(object, key))
        if (check(s, item) != CRK_OK) return s->err->code;
    return CRK_OK;
}

static int check_body(const struct search *s, const struct frame *frame, body_check *check) {
    struct json *root;
    if (json_parse(frame->body, &root, s->err) != CRK_OK)
        return permit_refuse(s->permit, "the body is not JSON, so it cannot be checked", s->err);
    int status = check(s, root);
    json_free(root);
    return status;
}

static int check_its_topic(const struct search *s, const struct json *object) {
    return check_topic(s, object, "topic");
}

static int check_consumer(const struct search *s, const struct json *consumer) {
    if (check_group(s, consumer, "groupName") != CRK_OK) return s->err->code;
    return check_each(s, consumer, "subscriptionDataSet", check_its_topic);
}

static int check_heartbeat(const struct search *s, const struct json *root) {
    return check_each(s, root, "consumerDataSet", check_consumer);
}

static int check_locks(const struct search *s, const struct json *root) {
    if (check_group(s, root, "consumerGroup") != CRK_OK) return s->err->code;
    return check_each(s, root, "mqSet", check_its_topic);
}

static int check_ack(const struct search *s, const struct json *ack) {
    return check_group(s, ack, "c") == CRK_OK ? check_topic(s, ack, "t") : s->err->code;
}

static int check_acks(const struct search *s, const struct json *root) {
    return check_each(s, root, "acks", check_ack);
}

static int check_pair(const struct search *s, const struct json *root) {
    if (check_group(s, root, "consumerGroup") != CRK_OK) return s->err->code;
    return check_its_topic(s, root);
}

static int check_topic_config(const struct search *s, const struct json *config) {
    return check_topic(s, config, "topicName");
}

static int check_topic_list(const struct search *s, const struct json *root) {
    return check_each(s, root, "topicConfigList", check_topic_config);
}

static int check_group_config(const struct search *s, const struct json *config) {
    return check_group(s, config, "groupName");
}

static int check_group_list(const struct search *s, const struct json *root) {
    return check_each(s, root, "groupConfigList", check_group_config);
}

#define FINDER(name, check)                                                                        \
    int name(const struct permit *permit, const struct frame *frame, unsigned actions,             \
             crk_error *err) {                                                                     \
        return check_body(&(struct search){permit, actions, err}, frame, check);                   \
    }

FINDER(find_subscriptions, check_heartbeat)
FINDER(find_locks, check_locks)
FINDER(find_acks, check_acks)
FINDER(find_pair, check_pair)
FINDER(find_listed_topics, check_topic_list)
FINDER(find_configured_group, check_group_config)
FINDER(find_listed_groups, check_group_list)
