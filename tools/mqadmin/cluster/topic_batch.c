/* topic_batch.c: the command that creates the topics of a file. */
#include "../masters.h"
#include "../output.h"
#include "admin/plain_json.h"
#include "common/base/file.h"
#include "common/base/nearest.h"
#include "common/protocol/json.h"
#include "common/protocol/names.h"

enum { FILE_SIZE_MAX = 8 * KIB * KIB };

static const struct {
    const char *key;
    enum json_type type;
} fields[] = {
    {"topicName", JSON_STRING}, {"readQueueNums", JSON_NUMBER},   {"writeQueueNums", JSON_NUMBER},
    {"perm", JSON_NUMBER},      {"topicFilterType", JSON_STRING}, {"topicSysFlag", JSON_NUMBER},
    {"order", JSON_BOOL},       {"attributes", JSON_OBJECT},
};

static int check_value(const char *key, enum json_type type, const struct json *value,
                       crk_error *err) {
    int64_t number = json_int(value, -1);
    if (type == JSON_NUMBER && (number < 0 || number > INT32_MAX))
        return crk_fail(err, CRK_EINVAL, "%s is not an integer in 0..%d", key, INT32_MAX);
    if (type == JSON_NUMBER || type == value->type) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "%s is not %s", key,
                    type == JSON_BOOL     ? "true or false"
                    : type == JSON_STRING ? "a string"
                                          : "an object");
}

/* A broker ignores a misspelt key, and would silently give the topic a default instead. */
static int check_field(const struct json *field, crk_error *err) {
    if (field->type == JSON_NULL) return CRK_OK;
    struct nearest nearest = {.typed = json_text(field->key)};
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
        if (slice_is(nearest.typed, fields[i].key))
            return check_value(fields[i].key, fields[i].type, field, err);
        nearest_offer(&nearest, slice_text(fields[i].key));
    }
    if (nearest.best.data == NULL) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "unknown key %.*s; did you mean %.*s?",
                    SLICE_ARG(nearest.typed), SLICE_ARG(nearest.best));
}

static int check_topic(const struct json *topic, crk_error *err) {
    if (topic->type != JSON_OBJECT) return crk_fail(err, CRK_EINVAL, "it is not an object");
    JSON_FOR_EACH (field, topic)
        if (check_field(field, err) != CRK_OK) return err->code;
    const struct json *name = json_get(topic, "topicName");
    if (name == NULL) return crk_fail(err, CRK_EINVAL, "it has no topicName");
    return name_check_topic(json_text(name), err);
}

static int check_topics(const struct json *topics, crk_error *err) {
    if (topics->type != JSON_ARRAY || json_count(topics) == 0)
        return crk_fail(err, CRK_EINVAL,
                        "it is not a list of topics, like [{\"topicName\":\"a\"}]");
    size_t number = 0;
    JSON_FOR_EACH (topic, topics) {
        number++;
        if (check_topic(topic, err) != CRK_OK) return error_wrap(err, "entry %zu", number);
    }
    return CRK_OK;
}

static int submit_at(struct remoting *r, const char *address, void *call, crk_error *err) {
    int status = remoting_ask(r, address, call, NULL, err);
    if (status != CRK_OK) return status;
    print("submit batch of topic config to %s success, please check the result later.\n", address);
    json_add_text(json_out(), NULL, address);
    return CRK_OK;
}

static int submit(const struct invocation *in, const struct json *topics, crk_error *err) {
    json_begin_array(json_out(), "topics");
    JSON_FOR_EACH (topic, topics) json_add_value(json_out(), NULL, json_get(topic, "topicName"));
    json_end_array(json_out());
    struct buf body = {0};
    struct json_writer w = {.out = &body};
    json_begin_object(&w, NULL);
    json_add_value(&w, "topicConfigList", topics);
    json_end_object(&w);
    struct call call = {.code = REQ_UPDATE_AND_CREATE_TOPIC_LIST, .body = buf_slice(&body)};
    json_begin_array(json_out(), "updated");
    int status = masters_visit(in, submit_at, &call, err);
    buf_free(&body);
    return status;
}

static int update_topic_list(const struct invocation *in, crk_error *err) {
    const char *path = flag_text(in, 'f');
    struct buf text = {0};
    struct json *topics = NULL;
    int status = file_load(path, FILE_SIZE_MAX, &text, err);
    if (status == CRK_OK && (json_parse(buf_slice(&text), &topics, err) != CRK_OK ||
                             check_topics(topics, err) != CRK_OK))
        status = error_wrap(err, "%s", path);
    else if (status == CRK_OK)
        status = submit(in, topics, err);
    json_free(topics);
    buf_free(&text);
    return status;
}

static const struct flag flags[] = {
    {'f', "filename", FLAG_EXACT, "A JSON file in UTF-8, of up to 8 MiB.", .required = true},
    MASTERS_FLAGS,
};

const struct command update_topic_list_command = {
    "updateTopicList",
    "Creates or replaces the topics that a file lists.",
    update_topic_list,
    COMMAND_FLAGS(flags),
    .details = "The file is a list of objects with topicName, and optionally readQueueNums (16), "
               "writeQueueNums (16), perm (6), order, topicSysFlag and attributes, such as "
               "{\"+message.type\":\"FIFO\"}.",
    .example = "-c DefaultCluster -f topics.json"};
