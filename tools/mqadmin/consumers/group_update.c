/* Commands that create consumer groups and change them. */
#include "../masters.h"
#include "../output.h"
#include "admin/groups.h"
#include "admin/plain_json.h"
#include "common/base/file.h"
#include "common/protocol/names.h"
#include "java_text.h"

enum { GROUP_FILE_SIZE_MAX = 8 * MIB, LIST_TIMEOUT_MS = 30000 };

static const struct flag update_flags[] = {
    MASTERS_FLAGS,
    {'g', "groupName", FLAG_TEXT, "The consumer group.", .required = true},
    {'s', "consumeEnable", FLAG_BOOL, "Whether it may consume.", .initial = "true"},
    {'m', "consumeFromMinEnable", FLAG_BOOL, "Only stored, as in Apache.", .initial = "false"},
    {'d', "consumeBroadcastEnable", FLAG_BOOL, "Whether its members may broadcast.",
     .initial = "false"},
    {'o', "consumeMessageOrderly", FLAG_BOOL, "Whether it consumes in order.", .initial = "false"},
    {'q', "retryQueueNums", FLAG_INT, "Queues of its retry topic.", .initial = "1",
     .max = INT32_MAX},
    {'r', "retryMaxTimes", FLAG_INT, "Retries before a message is a dead letter.", .initial = "16",
     .min = -1, .max = INT32_MAX},
    {'p', "groupRetryPolicy", FLAG_TEXT, "The delays between retries, as JSON.",
     .initial = "{\"type\":\"CUSTOMIZED\"}"},
    {'i', "brokerId", FLAG_INT, "The member that it reads from.", .initial = "0", .max = INT64_MAX},
    {'w', "whichBrokerWhenConsumeSlowly", FLAG_INT,
     "The member that it reads from when far behind.", .initial = "1", .max = INT64_MAX},
    {'a', "notifyConsumerIdsChanged", FLAG_BOOL, "Whether members are told when one comes or goes.",
     .initial = "true"},
    {0, "attributes", FLAG_TEXT, .help = "Edits, such as +priority.factor=50,-other."},
};

static int write_attributes(struct slice edits, struct json_writer *w, crk_error *err) {
    struct slice edit, key;
    json_begin_object(w, "attributes");
    while (slice_split(&edits, ',', &edit)) {
        struct slice value = edit;
        bool sets = slice_starts_with(edit, SLICE("+"));
        bool has_value = edit.size > 0 && memchr(edit.data, '=', edit.size) != NULL;
        if (!slice_split(&value, '=', &key) || key.size < 2 || sets != has_value ||
            (!sets && key.data[0] != '-'))
            return crk_fail(err, CRK_EINVAL,
                            "--attributes: \"%.*s\" is neither +key=value nor -key",
                            SLICE_ARG(edit));
        json_key(w, key);
        json_add(w, NULL, has_value ? value : SLICE(""));
    }
    json_end_object(w);
    return CRK_OK;
}

static int write_policy(struct slice text, struct json_writer *w, crk_error *err) {
    struct json *policy = NULL;
    if (json_parse(text, &policy, err) != CRK_OK) return error_wrap(err, "--groupRetryPolicy");
    struct slice type = json_text(json_get(policy, "type"));
    bool known =
        policy->type == JSON_OBJECT &&
        (type.data == NULL || slice_is(type, "CUSTOMIZED") || slice_is(type, "EXPONENTIAL"));
    json_add_value(w, "groupRetryPolicy", policy);
    json_free(policy);
    if (known) return CRK_OK;
    return crk_fail(err, CRK_EINVAL,
                    "--groupRetryPolicy is not an object of type CUSTOMIZED or EXPONENTIAL");
}

static int write_config(const struct invocation *in, struct buf *out, crk_error *err) {
    static const char *const switches[] = {"consumeEnable", "consumeFromMinEnable",
                                           "consumeBroadcastEnable", "consumeMessageOrderly"};
    static const char *const numbers[] = {"retryQueueNums", "retryMaxTimes", "brokerId",
                                          "whichBrokerWhenConsumeSlowly"};
    struct json_writer w = {.out = out};
    json_begin_object(&w, NULL);
    json_add(&w, "groupName", flag_slice(in, 'g'));
    for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
        json_add_bool(&w, switches[i], flag_number(in, switches[i]));
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
        json_add_int(&w, numbers[i], flag_number(in, numbers[i]));
    json_add_bool(&w, "notifyConsumerIdsChangedEnable", flag_number(in, 'a'));
    json_add_int(&w, "groupSysFlag", 0);
    json_add_int(&w, "consumeTimeoutMinute", 15);
    int status = write_policy(flag_slice(in, 'p'), &w, err);
    if (status == CRK_OK) status = write_attributes(flag_slice(in, "attributes"), &w, err);
    json_end_object(&w);
    return status;
}

static int update_on(struct remoting *r, const char *address, void *config, crk_error *err) {
    if (admin_group_update(r, address, buf_slice(config), err) != CRK_OK) return err->code;
    print("create subscription group to %s success.\n", address);
    json_add_text(json_out(), NULL, address);
    return CRK_OK;
}

static int show_config(struct slice text, crk_error *err) {
    struct json *config = NULL;
    if (json_parse(text, &config, err) != CRK_OK) return err->code;
    struct buf line = {0};
    java_add_group(&line, config);
    print_bytes(buf_slice(&line));
    json_add_value(json_out(), "config", config);
    buf_free(&line);
    json_free(config);
    return CRK_OK;
}

static int visit_listing(const struct invocation *in, master_visitor *visit, struct buf *body,
                         crk_error *err) {
    json_begin_array(json_out(), "brokers");
    int status = masters_visit(in, visit, body, err);
    json_end_array(json_out());
    return status;
}

static int update_sub_group(const struct invocation *in, crk_error *err) {
    struct buf config = {0};
    int status = name_check_group(flag_slice(in, 'g'), err);
    if (status == CRK_OK) status = write_config(in, &config, err);
    if (status == CRK_OK) status = visit_listing(in, update_on, &config, err);
    if (status == CRK_OK) status = show_config(buf_slice(&config), err);
    buf_free(&config);
    return status;
}

const struct command update_sub_group_command = {
    "updateSubGroup",
    "Create a consumer group, or replace its config.",
    update_sub_group,
    COMMAND_FLAGS(update_flags),
    .example = "-c DefaultCluster -g billing -r 5\n"
               "-c DefaultCluster -g billing -p '{\"type\":\"CUSTOMIZED\","
               "\"customizedRetryPolicy\":{\"next\":[1000,5000]}}'",
    .details = "A flag that is left out goes back to its default, also in a group that exists."};

static const struct flag list_flags[] = {
    MASTERS_FLAGS,
    {'f', "filename", FLAG_TEXT, "A file with a JSON array of group configs.", .required = true},
};

static int check_list(const struct json *list, crk_error *err) {
    if (list->type != JSON_ARRAY || list->first == NULL)
        return crk_fail(err, CRK_EINVAL, "it is not an array of one or more group configs");
    size_t number = 0;
    JSON_FOR_EACH (config, list) {
        struct slice name = json_text(json_get(config, "groupName"));
        number++;
        if (name.data == NULL)
            return crk_fail(err, CRK_EINVAL, "item %zu has no groupName", number);
        if (name_check_group(name, err) != CRK_OK) return error_wrap(err, "item %zu", number);
    }
    return CRK_OK;
}

static int write_list(struct slice text, struct buf *body, crk_error *err) {
    struct json *list = NULL;
    int status = json_parse(text, &list, err);
    if (status == CRK_OK) status = check_list(list, err);
    if (status == CRK_OK) {
        struct json_writer w = {.out = body};
        json_begin_object(&w, NULL);
        json_add_value(&w, "groupConfigList", list);
        json_end_object(&w);
        json_add_int(json_out(), "groupCount", (int64_t)json_count(list));
    }
    json_free(list);
    return status;
}

static int update_list_on(struct remoting *r, const char *address, void *body, crk_error *err) {
    struct call call = {.code = REQ_UPDATE_AND_CREATE_SUBSCRIPTIONGROUP_LIST,
                        .timeout_ms = LIST_TIMEOUT_MS,
                        .body = buf_slice(body)};
    if (remoting_ask(r, address, &call, NULL, err) != CRK_OK) return err->code;
    print("submit batch of subscription group config to %s success\n", address);
    json_add_text(json_out(), NULL, address);
    return CRK_OK;
}

static int update_sub_group_list(const struct invocation *in, crk_error *err) {
    struct buf text = {0}, body = {0};
    int status = file_load(flag_text(in, 'f'), GROUP_FILE_SIZE_MAX, &text, err);
    if (status == CRK_OK && write_list(buf_slice(&text), &body, err) != CRK_OK)
        status = error_wrap(err, "%s", flag_text(in, 'f'));
    if (status == CRK_OK) status = visit_listing(in, update_list_on, &body, err);
    buf_free(&text);
    buf_free(&body);
    return status;
}

const struct command update_sub_group_list_command = {
    "updateSubGroupList",
    "Create or replace the consumer groups that a file lists.",
    update_sub_group_list,
    COMMAND_FLAGS(list_flags),
    .example = "-c DefaultCluster -f groups.json",
    .details =
        "The file, of up to 8 MiB, is like [{\"groupName\":\"billing\",\"retryMaxTimes\":5}]. "
        "getConsumerConfig shows the keys."};
