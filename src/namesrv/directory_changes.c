/* directory_changes.c: what brokers and operators tell the NameServer. */
#include "common/base/log.h"
#include "common/protocol/json_writer.h"
#include "namesrv/directory.h"

static void on_expiry(struct timer *timer);

static void expire_by(struct directory *d, struct loop *loop, uint64_t due_ms) {
    if (due_ms == ROUTES_NEVER || (d->expiry.loop != NULL && d->expiry.due_ms <= due_ms)) return;
    d->expiry.fire = on_expiry;
    timer_start(&d->expiry, loop, due_ms - loop_now_ms(loop));
}

/* A broker that was only stalled learns from this that it must register again. */
static void close_abandoned(void *loop, uint64_t connection) {
    struct conn *conn = conn_find(loop, connection);
    if (conn != NULL) conn_close(conn, "its broker has expired");
}

static void on_expiry(struct timer *timer) {
    struct directory *d = CONTAINER_OF(timer, struct directory, expiry);
    struct loop *loop = loop_current();
    expire_by(d, loop, routes_expire(&d->routes, loop_now_ms(loop), close_abandoned, loop));
}

static void reply_to_registration(struct directory *d, struct request *request,
                                  const struct member *member) {
    struct frame_writer w;
    reply_begin(&w, request->loop, &request->reply_to, RESULT_OK, NULL);
    const struct member *lowest = member != NULL ? replica_set_lowest(member->set) : NULL;
    if (lowest != member && lowest->id == MASTER_ID) {
        frame_add_text(&w, "masterAddr", lowest->address);
        frame_add_text(&w, "haServerAddr", lowest->ha_address);
    }
    frame_body(&w);
    if (d->config->return_order_topics) kv_list(d->kv, ORDER_TOPIC_NAMESPACE, w.out);
    frame_end(&w, 0);
}

/* Only the broker that speaks for a set's topics may remove them. As in Apache, one with static
 * topics never does. */
static bool may_prune(const struct member *member, const struct registration *r) {
    return r->mappings.count == 0 && member == replica_set_lowest(member->set) &&
           (member->id == MASTER_ID || r->knows_acting_master);
}

int directory_handle_register(void *service, struct request *request, crk_error *err) {
    struct directory *d = service;
    struct registration r;
    struct member *member = NULL;
    int status = registration_decode(request->frame, &r, err);
    if (status == CRK_OK)
        status = routes_register(&d->routes, &r, request->reply_to.conn, loop_now_ms(request->loop),
                                 &member, err);
    if (member != NULL) {
        if (d->config->delete_unlisted_topics && may_prune(member, &r))
            routes_prune(&d->routes, member->set, &r);
        expire_by(d, request->loop, member->expires_ms);
    }
    if (status == CRK_OK) reply_to_registration(d, request, member);
    registration_free(&r);
    return status;
}

/* Sets `*member` to the broker that the request names, or to NULL if it is not registered. */
static int find_named(struct directory *d, const struct request *request, struct member **member,
                      crk_error *err) {
    struct args a = {request->frame, err, CRK_OK};
    struct slice name = args_text(&a, "brokerName");
    *member = routes_find(&d->routes, name, args_text(&a, "brokerAddr"));
    return a.status;
}

int directory_handle_unregister(void *service, struct request *request, crk_error *err) {
    struct directory *d = service;
    struct member *member;
    int status = find_named(d, request, &member, err);
    if (status != CRK_OK) return status;
    if (member != NULL) routes_remove(&d->routes, member, "it unregistered");
    reply_ok(request->loop, &request->reply_to, SLICE_NONE);
    return CRK_OK;
}

int directory_handle_heartbeat(void *service, struct request *request, crk_error *err) {
    struct member *member;
    int status = find_named(service, request, &member, err);
    if (status != CRK_OK) return status;
    if (member != NULL) routes_renew(member, loop_now_ms(request->loop));
    reply_ok(request->loop, &request->reply_to, SLICE_NONE);
    return CRK_OK;
}

static void write_data_version(struct buf *out, const struct data_version *version) {
    struct json_writer w = {.out = out};
    json_begin_object(&w, NULL);
    json_add_int(&w, "counter", version->counter);
    json_add_int(&w, "stateVersion", version->state_version);
    json_add_int(&w, "timestamp", version->timestamp);
    json_end_object(&w);
}

int directory_handle_data_version(void *service, struct request *request, crk_error *err) {
    struct member *member;
    struct json *body;
    int status = find_named(service, request, &member, err);
    if (status == CRK_OK) status = json_parse(request->frame->body, &body, err);
    if (status != CRK_OK) return status;
    struct data_version version = data_version_read(body);
    json_free(body);

    bool changed = member == NULL || !data_version_equal(&member->version, &version);
    struct frame_writer w;
    reply_begin(&w, request->loop, &request->reply_to, RESULT_OK, NULL);
    frame_add_text(&w, "changed", changed ? "true" : "false");
    frame_body(&w);
    if (member != NULL) {
        routes_renew(member, loop_now_ms(request->loop));
        write_data_version(w.out, &member->version);
    }
    frame_end(&w, 0);
    return CRK_OK;
}

/* A broker that is not registered is passed over: its next registration brings the topic. */
static void put_queue_datas(struct routes *routes, struct slice name, const struct json *list) {
    JSON_FOR_EACH (data, list) {
        struct replica_set *set = table_get(&routes->sets, json_text(json_get(data, "brokerName")));
        struct registered_topic topic = {name, queue_config_read(data)};
        if (set != NULL) routes_put_entry(routes, set, &topic, false);
    }
}

int directory_handle_register_topic(void *service, struct request *request, crk_error *err) {
    struct directory *d = service;
    struct args a = {request->frame, err, CRK_OK};
    struct slice topic = args_text(&a, "topic");
    struct json *route;
    int status = a.status != CRK_OK ? a.status : registered_name_check("topic", topic, err);
    if (status == CRK_OK) status = json_parse(request->frame->body, &route, err);
    if (status != CRK_OK) return status;
    const struct json *queue_datas = json_get(route, "queueDatas");
    status = routes_check_room(&d->routes, json_count(queue_datas), err);
    if (status == CRK_OK) {
        put_queue_datas(&d->routes, topic, queue_datas);
        reply_ok(request->loop, &request->reply_to, SLICE_NONE);
    }
    json_free(route);
    return status;
}

int directory_handle_delete_topic(void *service, struct request *request, crk_error *err) {
    struct directory *d = service;
    struct args a = {request->frame, err, CRK_OK};
    struct slice topic = args_text(&a, "topic");
    if (a.status != CRK_OK) return a.status;
    routes_delete_topic(&d->routes, topic, frame_field(request->frame, "clusterName"));
    log_limited(LOG_LEVEL_INFO, "%s deleted the route of topic %.*s", conn_name(request->conn),
                SLICE_ARG(topic));
    reply_ok(request->loop, &request->reply_to, SLICE_NONE);
    return CRK_OK;
}

int directory_handle_write_perm(void *service, struct request *request, crk_error *err) {
    struct directory *d = service;
    struct args a = {request->frame, err, CRK_OK};
    struct slice name = args_text(&a, "brokerName");
    if (a.status != CRK_OK) return a.status;
    bool allow = request->frame->code == REQ_ADD_WRITE_PERM_OF_BROKER;
    struct replica_set *set = table_get(&d->routes.sets, name);
    size_t count = set != NULL ? replica_set_allow_writes(set, allow) : 0;
    log_limited(LOG_LEVEL_INFO, "%s %s write permission on %zu topics of broker %.*s",
                conn_name(request->conn), allow ? "added" : "wiped", count, SLICE_ARG(name));

    struct frame_writer w;
    reply_begin(&w, request->loop, &request->reply_to, RESULT_OK, NULL);
    frame_add_int(&w, allow ? "addTopicCount" : "wipeTopicCount", (int64_t)count);
    frame_end(&w, 0);
    return CRK_OK;
}
