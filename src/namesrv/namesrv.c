#include "namesrv/namesrv.h"

#include <stdlib.h>

#include "access/gate.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/net/reconfigure.h"
#include "common/net/server.h"
#include "namesrv/directory.h"
#include "namesrv/kv_requests.h"

enum { DRAIN_TIMEOUT_MS = 3000 };

struct namesrv {
    struct loops *loops;
    struct server *server;
    struct access *access;
    struct gate *gate; /* NULL if nothing is checked. */
    struct directory directory;
    struct kv_service kv;
    struct reconfigure *reconfigure;
    struct health health;
    struct http_server *health_server;
};

static int handle_settings(void *service, struct request *request, crk_error *err) {
    struct reconfigure *const *reconfigure = service;
    return request->frame->code == REQ_GET_NAMESRV_CONFIG
               ? reconfigure_handle_get(*reconfigure, request, err)
               : reconfigure_handle_update(*reconfigure, request, err);
}

#define ROW(code, handler, service, need)                                                          \
    { code, #code, handler, offsetof(struct namesrv, service), need }

/* tools/compatibility-doc reads these rows. */
static const struct request_def {
    int32_t code;
    const char *name;
    request_handler *handle;
    size_t service; /* Its place in `struct namesrv`. */
    struct need need;
} requests[] = {
    ROW(REQ_GET_ROUTEINFO_BY_TOPIC, directory_handle_route, directory, ANYONE()),
    ROW(REQ_REGISTER_BROKER, directory_handle_register, directory, DAEMON()),
    ROW(REQ_UNREGISTER_BROKER, directory_handle_unregister, directory, DAEMON()),
    ROW(REQ_BROKER_HEARTBEAT, directory_handle_heartbeat, directory, DAEMON()),
    ROW(REQ_QUERY_DATA_VERSION, directory_handle_data_version, directory, DAEMON()),
    ROW(REQ_REGISTER_TOPIC_IN_NAMESRV, directory_handle_register_topic, directory, ADMIN(UPDATE)),
    ROW(REQ_DELETE_TOPIC_IN_NAMESRV, directory_handle_delete_topic, directory, ADMIN(UPDATE)),
    ROW(REQ_GET_BROKER_CLUSTER_INFO, directory_handle_cluster_info, directory, ANYONE()),
    ROW(REQ_GET_BROKER_MEMBER_GROUP, directory_handle_member_group, directory, ANYONE()),
    ROW(REQ_WIPE_WRITE_PERM_OF_BROKER, directory_handle_write_perm, directory, ADMIN(UPDATE)),
    ROW(REQ_ADD_WRITE_PERM_OF_BROKER, directory_handle_write_perm, directory, ADMIN(UPDATE)),
    ROW(REQ_GET_ALL_TOPIC_LIST_FROM_NAMESERVER, directory_handle_all_topics, directory, ANYONE()),
    ROW(REQ_GET_TOPICS_BY_CLUSTER, directory_handle_cluster_topics, directory, ANYONE()),
    ROW(REQ_GET_SYSTEM_TOPIC_LIST_FROM_NS, directory_handle_system_topics, directory, ANYONE()),
    ROW(REQ_GET_UNIT_TOPIC_LIST, directory_handle_unit_topics, directory, ANYONE()),
    ROW(REQ_GET_HAS_UNIT_SUB_TOPIC_LIST, directory_handle_unit_topics, directory, ANYONE()),
    ROW(REQ_GET_HAS_UNIT_SUB_UNUNIT_TOPIC_LIST, directory_handle_unit_topics, directory, ANYONE()),
    ROW(REQ_PUT_KV_CONFIG, kv_handle_change, kv, ADMIN(UPDATE)),
    ROW(REQ_DELETE_KV_CONFIG, kv_handle_change, kv, ADMIN(UPDATE)),
    ROW(REQ_GET_KV_CONFIG, kv_handle_get, kv, ANYONE()),
    ROW(REQ_GET_KVLIST_BY_NAMESPACE, kv_handle_list, kv, ANYONE()),
    ROW(REQ_UPDATE_NAMESRV_CONFIG, handle_settings, reconfigure, ADMIN(UPDATE)),
    ROW(REQ_GET_NAMESRV_CONFIG, handle_settings, reconfigure, ADMIN(GET)),
};

static int serve(struct namesrv *namesrv, const struct request_def *def, struct request *request,
                 crk_error *err) {
    struct permit permit;
    if (namesrv->gate != NULL &&
        gate_admit(namesrv->gate, &def->need, def->name, request, &permit, err) != CRK_OK)
        return err->code;
    int status = def->handle((char *)namesrv + def->service, request, err);
    /* Clients look for what does not exist as a matter of course. */
    if (status != CRK_OK && status != RESULT_TOPIC_NOT_EXIST && status != RESULT_QUERY_NOT_FOUND)
        log_limited(LOG_LEVEL_WARN, "refused request %d from %s: %s", def->code,
                    conn_name(request->conn), err->message);
    return status;
}

static void on_request(void *context, struct conn *conn, const struct frame *frame) {
    struct request request = request_of(conn, frame);
    for (const struct request_def *def = requests; def < requests + ARRAY_SIZE(requests); def++) {
        if (def->code != frame->code) continue;
        crk_error err;
        if (serve(context, def, &request, &err) != CRK_OK)
            reply_error(request.loop, &request.reply_to, &err);
        return;
    }
    reply_not_supported(&request);
}

static void on_closed(void *context, struct conn *conn) {
    struct namesrv *namesrv = context;
    routes_drop_connection(&namesrv->directory.routes, conn_get_id(conn));
}

static void namesrv_free(struct namesrv *namesrv) {
    if (namesrv->server != NULL) server_free(namesrv->server);
    if (namesrv->loops != NULL) loops_free(namesrv->loops);
    routes_free(&namesrv->directory.routes);
    reconfigure_free(namesrv->reconfigure);
    kv_free(namesrv->kv.store);
    gate_close(namesrv->gate);
    access_close(namesrv->access);
    free(namesrv);
}

/* No row asks for a policy, so the gate needs no cluster's name. */
static int open_gate(struct namesrv *namesrv, const struct namesrv_config *config, crk_error *err) {
    struct access_config settings = {ACCESS_SETTINGS(ACCESS_SETTING_OF_CONFIG)};
    /* No request changes its users, so a saved copy could only keep an old password alive. */
    int status = access_open(&settings, NULL, NULL, &namesrv->access, err);
    if (status != CRK_OK) return status;
    gate_warn_if_open(namesrv->access, config->bind_address);
    return gate_open(namesrv->access, &settings, "", &namesrv->gate, err);
}

static int listen_on_port(struct namesrv *namesrv, const struct namesrv_config *config,
                          crk_error *err) {
    int status = loops_create(1, &namesrv->loops, err);
    if (status != CRK_OK) return status;
    struct server_options options = {
        .bind_host = config->bind_address,
        .idle_timeout_ms = (uint64_t)config->idle_timeout_s * 1000,
        .limits = CONNECTION_LIMITS_OF(config),
        .handlers = {.request = on_request, .closed = on_closed, .context = namesrv},
    };
    namesrv->server = server_create(namesrv->loops, &options);
    status = server_listen(namesrv->server, (uint16_t)config->listen_port, err);
    if (status != CRK_OK) loops_stop(namesrv->loops);
    return status;
}

static int test_live(void *context, crk_error *err) {
    const struct namesrv *namesrv = context;
    return health_test_loops(namesrv->loops, err);
}

static int test_ready(void *context, crk_error *err) {
    const struct namesrv *namesrv = context;
    if (!directory_is_warming_up(&namesrv->directory, clock_monotonic_ms())) return CRK_OK;
    return crk_fail(err, CRK_EBUSY, "waiting for brokers to register (needWaitForService)");
}

const struct health *namesrv_health(void *service) {
    return &((struct namesrv *)service)->health;
}

/* Once the loop runs. */
static int serve_health(struct namesrv *namesrv, const struct namesrv_config *config,
                        crk_error *err) {
    namesrv->health = (struct health){test_live, test_ready, namesrv};
    if (config->health_port == 0) return CRK_OK;
    struct http_options options = {.host = config->bind_address,
                                   .port = (uint16_t)config->health_port,
                                   .handle = health_handle,
                                   .context = &namesrv->health};
    if (http_start(&options, &namesrv->health_server, err) == CRK_OK) return CRK_OK;
    return error_wrap(err, "healthPort");
}

int namesrv_start(const void *settings, void **service, crk_error *err) {
    const struct namesrv_config *config = settings;
    struct namesrv *namesrv = mem_alloc(sizeof *namesrv);
    routes_init(&namesrv->directory.routes);
    int status = kv_open(config->kv_config_path, &namesrv->kv.store, err);
    if (status == CRK_OK) status = open_gate(namesrv, config, err);
    if (status == CRK_OK) status = listen_on_port(namesrv, config, err);
    if (status != CRK_OK) {
        namesrv_free(namesrv);
        return status;
    }
    namesrv->directory.config = config;
    namesrv->directory.kv = namesrv->kv.store;
    namesrv->directory.started_ms = clock_monotonic_ms();
    namesrv->kv.writer = worker_start("kv-config", KV_PENDING_CHANGES_MAX);
    namesrv->reconfigure =
        reconfigure_create(&namesrv_schema, config, &(struct reconfigure_hooks){0});
    loops_start(namesrv->loops);
    if (serve_health(namesrv, config, err) != CRK_OK) {
        namesrv_stop(namesrv, NULL);
        return err->code;
    }
    *service = namesrv;
    return CRK_OK;
}

int namesrv_stop(void *service, crk_error *err) {
    (void)err;
    struct namesrv *namesrv = service;
    http_stop(namesrv->health_server);
    server_stop_reading(namesrv->server);
    worker_stop(namesrv->kv.writer);
    reconfigure_stop(namesrv->reconfigure);
    server_drain(namesrv->server, DRAIN_TIMEOUT_MS);
    loops_stop(namesrv->loops);
    namesrv_free(namesrv);
    return CRK_OK;
}
