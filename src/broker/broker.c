#include "broker/broker.h"

#include <stdlib.h>

#include "broker/commit_wait.h"
#include "broker/config.h"
#include "broker/groups/groups.h"
#include "broker/identity.h"
#include "broker/registration/registration.h"
#include "broker/requests.h"
#include "broker/topics/topics.h"
#include "common/base/log.h"
#include "common/net/server.h"

enum { DRAIN_TIMEOUT_MS = 3000 }; /* For peers that are slow to read their last replies. */

struct broker {
    const struct broker_config *config;
    struct loops *loops;
    struct server *server;
    struct store *store;
    struct identity *identity;
    struct services services;
    struct dispatcher *dispatcher;
};

static void on_request(void *context, struct conn *conn, const struct frame *frame) {
    struct broker *b = context;
    dispatcher_handle(b->dispatcher, conn, frame);
}

static void on_connection_closed(void *context, struct conn *conn) {
    struct services *s = &((struct broker *)context)->services;
    (void)s;
    (void)conn;
}

static void on_store_progress(void *context) {
    struct services *s = context;
    commit_wait_progress(s->commit_wait);
}

static void on_queue_changed(void *context, struct queue *queue, uint64_t watchers) {
    struct services *s = context;
    (void)s;
    (void)queue;
    (void)watchers;
}

static void announce(void *context) {
    const struct broker *b = context;
    const char *namesrvs = b->config->namesrv_addr;
    daemon_ready("The broker[%s, %s] boot success. serializeType=JSON%s%s", b->config->broker_name,
                 identity_address(b->identity), namesrvs[0] != '\0' ? " and name server is " : "",
                 namesrvs);
}

static void create_services(struct broker *b) {
    struct services *s = &b->services;
    s->commit_wait =
        commit_wait_create(b->loops, b->store, (uint64_t)b->config->sync_flush_timeout_ms);
    s->topics = topics_create(b->config, b->store, s->commit_wait);
    s->groups = groups_create(b->config, b->store, s->commit_wait);
    s->registration = registration_create(b->config, b->loops, b->identity, s->topics);
    topics_on_update(s->topics, registration_announce, s->registration);
}

/* Before the loops run, so before any request. */
static int start_services(struct broker *b, crk_error *err) {
    (void)b;
    (void)err;
    return CRK_OK;
}

/* The loops still run, but no request arrives any more. */
static void stop_services(struct services *s) {
    (void)s;
}

/* After loops_free and before the store closes, in the reverse order of creation. */
static void free_services(struct services *s) {
    registration_free(s->registration);
    groups_free(s->groups);
    topics_free(s->topics);
    commit_wait_free(s->commit_wait);
}

static int open_store(struct broker *b, crk_error *err) {
    const struct broker_config *config = b->config;
    struct store_options options = {
        .root = config->store_root,
        .log_paths = config->store_log_paths,
        .segment_size = config->segment_size,
        .queue_file_size = config->queue_file_size,
        .sync_flush = config->flush_disk_type == FLUSH_SYNC,
        .flush_interval_ms = config->flush_interval_ms,
    };
    if (store_open(&options, &b->store, err) == CRK_OK) return CRK_OK;
    return error_wrap(err, "cannot open the store %s", config->store_root);
}

static int listen_for_clients(struct broker *b, crk_error *err) {
    const struct broker_config *config = b->config;
    size_t count = config->event_loops > 0 ? (size_t)config->event_loops : loops_default_count();
    if (loops_create(count, &b->loops, err) != CRK_OK) return err->code;
    struct server_options options = {
        .bind_host = config->bind_address,
        .idle_timeout_ms = (uint64_t)config->idle_timeout_s * 1000,
        .handlers = {.request = on_request, .closed = on_connection_closed, .context = b},
    };
    b->server = server_create(b->loops, &options);
    if (server_listen(b->server, (uint16_t)config->listen_port, err) != CRK_OK) return err->code;
    if (server_listen(b->server, (uint16_t)(config->listen_port - VIP_PORT_DISTANCE), err) !=
        CRK_OK)
        return error_wrap(err, "the VIP port, which is listenPort - %d", VIP_PORT_DISTANCE);
    return CRK_OK;
}

/* Ends a broker whose store is open, however far its start went. */
static int dismantle(struct broker *b, crk_error *err) {
    if (b->loops != NULL) loops_stop(b->loops);
    store_observe(b->store, NULL);
    if (b->server != NULL) server_free(b->server);
    if (b->loops != NULL) loops_free(b->loops);
    if (b->dispatcher != NULL) free_services(&b->services);
    free(b->dispatcher);
    identity_free(b->identity);
    int status = store_close(b->store, err);
    free(b);
    return status;
}

/* The ports open only after recovery, so that clients fail over at once instead of waiting on a
 * broker that cannot answer yet. */
static int serve(struct broker *b, crk_error *err) {
    b->identity = identity_create(b->config);
    if (listen_for_clients(b, err) != CRK_OK) return err->code;
    create_services(b);
    b->dispatcher = dispatcher_create(&b->services);
    store_observe(b->store, &(struct store_observer){.progress = on_store_progress,
                                                     .queue_changed = on_queue_changed,
                                                     .context = &b->services});
    if (start_services(b, err) != CRK_OK) return err->code;
    loops_start(b->loops);
    if (b->config->namesrv_addr[0] == '\0')
        log_warn("no NameServer is set, so clients cannot find this broker: use -n, namesrvAddr "
                 "or NAMESRV_ADDR");
    registration_start(b->services.registration);
    announce(b);
    return CRK_OK;
}

static int broker_start(const void *config, void **service, crk_error *err) {
    struct broker *b = mem_alloc(sizeof *b);
    b->config = config;
    if (open_store(b, err) != CRK_OK) {
        free(b);
        return err->code;
    }
    if (serve(b, err) != CRK_OK) {
        crk_error also;
        if (dismantle(b, &also) != CRK_OK) log_error("%s", also.message);
        return err->code;
    }
    *service = b;
    return CRK_OK;
}

static void do_nothing(void *context) {
    (void)context;
}

/* Returns once every loop has run the tasks that were posted to it before. */
static void settle(struct loops *loops) {
    for (size_t i = 0; i < loops_count(loops); i++) loop_call(loops_at(loops, i), do_nothing, NULL);
}

static int broker_stop(void *service, crk_error *err) {
    struct broker *b = service;
    registration_stop(b->services.registration); /* First, so that clients turn elsewhere. */
    server_stop_reading(b->server);
    settle(b->loops);
    stop_services(&b->services);
    /* The flush releases the acknowledgements that wait for the disk. If it fails, they are
     * answered with its error, which closing the store reports again. */
    if (store_flush(b->store, err) != CRK_OK) log_error("%s", err->message);
    settle(b->loops);
    server_drain(b->server, DRAIN_TIMEOUT_MS);
    return dismantle(b, err);
}

const struct daemon broker_daemon = {
    .name = "mqbroker",
    .summary = "Stores messages and serves them to Apache RocketMQ's clients.",
    .schema = &broker_schema,
    .start = broker_start,
    .stop = broker_stop,
};
