#include "common/protocol/json.h"
#include "console/api/handlers.h"

enum route_kind { ROUTE_READ, ROUTE_CHANGE, ROUTE_PUBLIC_READ, ROUTE_PUBLIC_POST };

static const struct api_route {
    const char *path;
    enum route_kind kind;
    api_handler *handle;
} routes[] = {
    {"session", ROUTE_PUBLIC_READ, api_show_session},
    {"login", ROUTE_PUBLIC_POST, api_login},
    {"logout", ROUTE_PUBLIC_POST, api_logout},
    {"overview", ROUTE_READ, api_show_overview},
    {"cluster", ROUTE_READ, api_show_cluster},
    {"topics", ROUTE_READ, api_list_topics},
    {"topic", ROUTE_READ, api_show_topic},
    {"topic/create", ROUTE_CHANGE, api_create_topic},
    {"groups", ROUTE_READ, api_list_groups},
    {"group", ROUTE_READ, api_show_group},
    {"group/plan-reset", ROUTE_READ, api_plan_reset},
    {"group/reset", ROUTE_CHANGE, api_reset},
    {"messages", ROUTE_READ, api_search_messages},
    {"message", ROUTE_READ, api_show_message},
    {"message/trace", ROUTE_READ, api_show_trace},
    {"message/send", ROUTE_CHANGE, api_send_message},
    {"dead-letters/groups", ROUTE_READ, api_list_dead_letter_groups},
    {"dead-letters", ROUTE_READ, api_list_dead_letters},
    {"dead-letters/replay-one", ROUTE_CHANGE, api_replay_one},
    {"dead-letters/replay-all", ROUTE_CHANGE, api_replay_all},
};

void api_refuse(struct http_reply *reply, unsigned status, const char *cause) {
    struct json_writer w = {.out = &reply->body};
    reply->status = status;
    reply->content_type = "application/json";
    reply->body.size = 0;
    json_begin_object(&w, NULL);
    json_add_text(&w, "error", cause);
    json_end_object(&w);
}

static unsigned status_of(int code) {
    switch (code) {
    case CRK_EINVAL:
    case CRK_ELIMIT: return HTTP_BAD_REQUEST;
    case CRK_ENOTFOUND:
    case RESULT_TOPIC_NOT_EXIST: return HTTP_NOT_FOUND;
    default: return HTTP_BAD_GATEWAY;
    }
}

static void run(api_handler *handle, struct api_call *call) {
    struct http_reply *reply = call->reply;
    crk_error err;
    reply->content_type = "application/json";
    json_begin_object(call->out, NULL);
    int status = handle(call, &err);
    if (status != CRK_OK) {
        api_refuse(reply, reply->status == HTTP_OK ? status_of(status) : reply->status,
                   err.message);
        return;
    }
    if (call->warning.code != CRK_OK) json_add_text(call->out, "warning", call->warning.message);
    json_end_object(call->out);
}

static void run_post(api_handler *handle, struct api_call call) {
    struct json *fields = NULL;
    crk_error err;
    if (json_parse(call.request->body, &fields, &err) == CRK_OK && fields->type == JSON_OBJECT) {
        call.fields = fields;
        run(handle, &call);
    } else {
        api_refuse(call.reply, HTTP_BAD_REQUEST, "the request's body is not a JSON object");
    }
    json_free(fields);
}

static void follow(const struct api_route *route, const struct api *api,
                   const struct http_request *request, struct http_reply *reply) {
    bool is_post = route->kind == ROUTE_CHANGE || route->kind == ROUTE_PUBLIC_POST;
    bool is_public = route->kind == ROUTE_PUBLIC_READ || route->kind == ROUTE_PUBLIC_POST;
    if (!http_require_method(request, is_post ? "POST" : "GET", reply)) return;
    struct json_writer out = {.out = &reply->body};
    struct api_call call = {api, api->remoting, request, .out = &out, .reply = reply};
    if (!is_public && !api_is_signed_in(api, request))
        api_refuse(reply, HTTP_UNAUTHORIZED, "sign in first");
    else if (is_post)
        run_post(route->handle, call);
    else
        run(route->handle, &call);
}

void api_answer(const struct api *api, const struct http_request *request,
                struct http_reply *reply) {
    const char *path = request->path + strlen(API_PREFIX);
    for (size_t i = 0; i < ARRAY_SIZE(routes); i++) {
        if (strcmp(routes[i].path, path) != 0) continue;
        follow(&routes[i], api, request, reply);
        return;
    }
    api_refuse(reply, HTTP_NOT_FOUND, "no such route");
}

bool api_tolerate(struct api_call *call, int status, const crk_error *err) {
    if (status != CRK_OK && call->warning.code == CRK_OK) call->warning = *err;
    return status == CRK_OK;
}
