/* The admin requests that create, change, delete and show topics. */
#include <stdlib.h>

#include "broker/catalog/config_json.h"
#include "broker/commit_wait.h"
#include "broker/config.h"
#include "broker/topics/internal.h"
#include "broker/topics/topic_json.h"
#include "common/base/log.h"

/* A topic as a request describes it: by header fields and an edit list, or by JSON. */
struct draft {
    struct slice name;
    struct topic_config config;
    struct slice edit_list;
    const struct json *json;
};

static int check_name(const struct topics *topics, struct slice name, crk_error *err) {
    int status = name_check_topic(name, err);
    if (status == CRK_OK && topics->config->protect_system_topics &&
        system_topics_reserve(&topics->system, name))
        return crk_fail(err, CRK_EINVAL, "%.*s is the name of a system topic", SLICE_ARG(name));
    return status;
}

static int write_draft(const struct topics *topics, const struct draft *draft,
                       const struct json *stored, struct buf *out, crk_error *err) {
    struct attributes attributes = {.rules = topic_attribute_rules,
                                    .stored = json_get(stored, "attributes")};
    int status = draft->json != NULL
                     ? attributes_edit_map(&attributes, json_get(draft->json, "attributes"), err)
                     : attributes_edit_list(&attributes, draft->edit_list, err);
    if (status != CRK_OK) return status;
    if (!topics->config->mixed_message_type &&
        slice_is(attributes_edited(&attributes, MESSAGE_TYPE_ATTRIBUTE), "MIXED"))
        return crk_fail(err, CRK_EINVAL, "message.type MIXED needs enableMixedMessageType");
    struct json_writer w = {.out = out};
    topic_json_begin(&w, draft->name, &draft->config);
    attributes_write(&attributes, &w);
    return config_json_end(&w, draft->json != NULL ? draft->json : stored, err);
}

static int add_draft(struct topics *topics, struct update *update, const struct draft *draft,
                     crk_error *err) {
    int status = check_name(topics, draft->name, err);
    if (status == CRK_OK)
        status = topics_reserve_queues(topics, update, draft->name, &draft->config, err);
    if (status != CRK_OK) return status;
    struct stored_config stored = stored_config_find(topics->catalog, draft->name);
    struct buf json = {0};
    if (write_draft(topics, draft, stored.root, &json, err) == CRK_OK)
        status = update_put(update, META_PUT, draft->name, buf_slice(&json), err);
    else
        status = error_wrap(err, "topic %.*s", SLICE_ARG(draft->name));
    buf_free(&json);
    stored_config_free(&stored);
    return status;
}

struct pending_update {
    struct commit_waiter waiter;
    struct topics *topics;
    struct reply_to reply_to;
};

static void update_committed(struct commit_waiter *waiter, struct loop *loop,
                             const crk_error *err) {
    struct pending_update *pending = CONTAINER_OF(waiter, struct pending_update, waiter);
    const struct topics *topics = pending->topics;
    if (err != NULL)
        reply_error(loop, &pending->reply_to, err);
    else if (topics->announce == NULL ||
             !topics->announce(topics->announce_context, &pending->reply_to))
        reply_ok(loop, &pending->reply_to, SLICE_NONE);
    free(pending);
}

static int commit_update(struct topics *topics, struct update *update, int status,
                         struct request *request, crk_error *err) {
    int64_t end;
    status = update_finish(update, status, topics->store, &end, err);
    if (status != CRK_OK) return status;
    struct pending_update *pending = mem_alloc(sizeof *pending);
    *pending =
        (struct pending_update){{.done = update_committed, .end = end}, topics, request->reply_to};
    commit_wait_add(topics->commit_wait, request->loop, &pending->waiter);
    return CRK_OK;
}

static int read_header(const struct frame *frame, struct draft *draft, crk_error *err) {
    struct args a = {frame, err, CRK_OK};
    draft->name = args_text(&a, "topic");
    draft->config.read_queues = (int32_t)args_int(&a, "readQueueNums", 0, TOPIC_QUEUES_MAX);
    draft->config.write_queues = (int32_t)args_int(&a, "writeQueueNums", 0, TOPIC_QUEUES_MAX);
    draft->config.perm = (int32_t)args_int(&a, "perm", 0, TOPIC_PERM_MAX);
    draft->config.sys_flag = (int32_t)args_int_or(&a, "topicSysFlag", INT32_MIN, INT32_MAX, 0);
    draft->config.order = args_bool_or(&a, "order", false);
    draft->edit_list = frame_field(frame, "attributes");
    if (a.status != CRK_OK) return a.status;
    return topic_filter_type_read(frame_field(frame, "topicFilterType"), &draft->config.multi_tag,
                                  err);
}

int topics_handle_update(void *service, struct request *request, crk_error *err) {
    struct topics *topics = service;
    struct draft draft = {0};
    struct update update = topics_begin_update(topics);
    int status = read_header(request->frame, &draft, err);
    if (status == CRK_OK) status = add_draft(topics, &update, &draft, err);
    status = commit_update(topics, &update, status, request, err);
    if (status == CRK_OK)
        log_limited(LOG_LEVEL_INFO, "%s set topic %.*s: %d read queues, %d write queues, perm %d",
                    conn_name(request->conn), SLICE_ARG(draft.name), draft.config.read_queues,
                    draft.config.write_queues, draft.config.perm);
    return status;
}

static int add_listed(void *context, struct update *update, const struct json *json,
                      crk_error *err) {
    struct draft draft = {.name = json_text(json_get(json, "topicName")), .json = json};
    if (topic_json_read(json, &draft.config, err) != CRK_OK)
        return error_wrap(err, "topic %.*s", SLICE_ARG(draft.name));
    return add_draft(context, update, &draft, err);
}

int topics_handle_update_list(void *service, struct request *request, crk_error *err) {
    struct topics *topics = service;
    struct update update = topics_begin_update(topics);
    int status =
        update_from_body(&update, request->frame->body, "topicConfigList", add_listed, topics, err);
    status = commit_update(topics, &update, status, request, err);
    if (status == CRK_OK)
        log_limited(LOG_LEVEL_INFO, "%s set a list of topics, %zu of them new",
                    conn_name(request->conn), update.created);
    return status;
}

int topics_handle_delete(void *service, struct request *request, crk_error *err) {
    struct topics *topics = service;
    struct slice name = frame_field(request->frame, "topic");
    int status = check_name(topics, name, err);
    if (status != CRK_OK) return status;
    const struct system_topic *system = table_get(&topics->system, name);
    if (system != NULL && system->built_in)
        return crk_fail(err, CRK_EINVAL, "built-in topic %.*s cannot be deleted", SLICE_ARG(name));

    /* Appended even if the topic is not in the table: its creation may be waiting for a sync. */
    struct meta_batch batch = {0};
    meta_batch_add(&batch, META_DELETE, META_TOPIC, name, SLICE_NONE);
    int64_t end;
    status = store_append_meta(topics->store, &batch, &end, err);
    if (status != CRK_OK) return status;
    log_info("%s deleted topic %.*s", conn_name(request->conn), SLICE_ARG(name));
    commit_wait_reply(topics->commit_wait, request->loop, &request->reply_to, end);
    return CRK_OK;
}

int topics_handle_get(void *service, struct request *request, crk_error *err) {
    struct topics *topics = service;
    struct args a = {request->frame, err, CRK_OK};
    struct slice name = args_text(&a, "topic");
    if (a.status != CRK_OK) return a.status;
    struct buf json = {0};
    if (!catalog_find_json(topics->catalog, name, &json))
        return crk_fail(err, RESULT_TOPIC_NOT_EXIST, "topic %.*s does not exist on this broker",
                        SLICE_ARG(name));
    reply_ok(request->loop, &request->reply_to, buf_slice(&json));
    buf_free(&json);
    return CRK_OK;
}

int topics_handle_get_system(void *service, struct request *request, crk_error *err) {
    (void)err;
    struct topics *topics = service;
    struct buf body = {0};
    struct json_writer w = {.out = &body};
    json_begin_object(&w, NULL);
    json_begin_array(&w, "topicList");
    TABLE_FOR_EACH (entry, &topics->system) json_add(&w, NULL, entry->key);
    json_end_array(&w);
    json_end_object(&w);
    reply_ok(request->loop, &request->reply_to, buf_slice(&body));
    buf_free(&body);
    return CRK_OK;
}
