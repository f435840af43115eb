/* The admin requests that create, change, delete and show groups. */
#include <stdlib.h>

#include "broker/catalog/config_json.h"
#include "broker/commit_wait.h"
#include "broker/groups/forbidden.h"
#include "broker/groups/group_json.h"
#include "broker/groups/internal.h"
#include "common/base/log.h"

static int add_config(void *context, struct update *update, const struct json *config,
                      crk_error *err) {
    const struct request *request = context;
    struct slice name = json_text(json_get(config, "groupName"));
    int status = name_check_group(name, err);
    if (status != CRK_OK) return status;
    struct stored_config stored = stored_config_find(update->catalog, name);
    struct buf json = {0};
    if (group_json_write(&json, name, config, stored.root, err) == CRK_OK)
        status = update_put(update, META_PUT, name, buf_slice(&json), err);
    else
        status = error_wrap(err, "group %.*s", SLICE_ARG(name));
    if (status == CRK_OK)
        log_limited(LOG_LEVEL_INFO, "%s asks to set group %s", conn_name(request->conn),
                    buf_text(&json));
    buf_free(&json);
    stored_config_free(&stored);
    return status;
}

static int update_groups(struct groups *groups, struct request *request, const char *list_key,
                         crk_error *err) {
    struct update update = groups_begin_update(groups);
    int64_t end;
    int status =
        update_from_body(&update, request->frame->body, list_key, add_config, request, err);
    status = update_finish(&update, status, groups->store, &end, err);
    if (status == CRK_OK)
        commit_wait_reply(groups->commit_wait, request->loop, &request->reply_to, end);
    return status;
}

int groups_handle_update(void *service, struct request *request, crk_error *err) {
    return update_groups(service, request, NULL, err);
}

int groups_handle_update_list(void *service, struct request *request, crk_error *err) {
    return update_groups(service, request, "groupConfigList", err);
}

int groups_handle_delete(void *service, struct request *request, crk_error *err) {
    struct groups *groups = service;
    struct args a = {request->frame, err, CRK_OK};
    struct slice name = args_text(&a, "groupName");
    /* Apache 4.9 calls it removeOffset. */
    bool clean = args_bool_or(&a, "cleanOffset", args_bool_or(&a, "removeOffset", false));
    int status = a.status == CRK_OK ? name_check_group(name, err) : a.status;
    /* The offsets go first, so that the deletion's end in the log covers them too. */
    if (status == CRK_OK && clean && groups->clean_offsets != NULL)
        status = groups->clean_offsets(groups->clean_context, name, err);
    if (status != CRK_OK) return status;

    struct meta_batch batch = {0};
    meta_batch_add(&batch, META_DELETE, META_GROUP, name, SLICE_NONE);
    forbidden_drop_group(groups->forbidden, name, &batch);
    int64_t end;
    status = store_append_meta(groups->store, &batch, &end, err);
    if (status != CRK_OK) return status;
    log_info("%s deleted group %.*s%s", conn_name(request->conn), SLICE_ARG(name),
             clean ? " and its offsets" : "");
    commit_wait_reply(groups->commit_wait, request->loop, &request->reply_to, end);
    return CRK_OK;
}

int groups_handle_get(void *service, struct request *request, crk_error *err) {
    struct groups *groups = service;
    struct args a = {request->frame, err, CRK_OK};
    struct slice name = args_text(&a, "group");
    struct group_config config;
    int status = a.status == CRK_OK ? groups_ensure(groups, name, &config, err) : a.status;
    if (status != CRK_OK) return status;
    struct buf json = {0};
    if (!catalog_find_json(groups->catalog, name, &json)) groups_write_default(&json, name);
    reply_ok(request->loop, &request->reply_to, buf_slice(&json));
    buf_free(&json);
    return CRK_OK;
}

struct forbidden_reply {
    struct reply_to to;
    struct buf body;
};

static void send_forbidden_reply(void *context, struct loop *loop, const crk_error *err) {
    struct forbidden_reply *reply = context;
    if (err != NULL)
        reply_error(loop, &reply->to, err);
    else
        reply_ok(loop, &reply->to, buf_slice(&reply->body));
    buf_free(&reply->body);
    free(reply);
}

int groups_handle_forbidden(void *service, struct request *request, crk_error *err) {
    struct groups *groups = service;
    struct args a = {request->frame, err, CRK_OK};
    struct slice group = args_text(&a, "group"), topic = args_text(&a, "topic");
    bool readable = args_bool_or(&a, "readable", !groups_forbids(groups, group, topic));
    int64_t end = 0;
    int status = a.status;
    if (status == CRK_OK && frame_field(request->frame, "readable").size > 0)
        status =
            forbidden_set(groups->forbidden, groups->store, group, topic, !readable, &end, err);
    if (status != CRK_OK) return status;

    struct forbidden_reply *reply = mem_alloc(sizeof *reply);
    reply->to = request->reply_to;
    struct json_writer w = {.out = &reply->body};
    json_begin_object(&w, NULL);
    json_add(&w, "group", group);
    json_add_bool(&w, "readable", readable);
    json_add(&w, "topic", topic);
    json_end_object(&w);
    commit_wait_call(groups->commit_wait, request->loop, end, send_forbidden_reply, reply);
    return CRK_OK;
}
