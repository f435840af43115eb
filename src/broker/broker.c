#include "broker/broker.h"

#include <stdlib.h>

#include "access/access.h"
#include "broker/delay/levels.h"
#include "broker/export/undrained.h"
#include "broker/failover/group.h"
#include "broker/identity.h"
#include "broker/metrics/monitor.h"
#include "broker/pop/pop.h"
#include "broker/readers/readers.h"
#include "broker/registration/registration.h"
#include "broker/replication/admission.h"
#include "broker/replication/catch_up.h"
#include "broker/replication/follower.h"
#include "broker/replication/memo.h"
#include "broker/replication/replication.h"
#include "broker/requests.h"
#include "common/base/log.h"
#include "common/base/priority.h"
#include "common/net/server.h"
#include "store/copy.h"

enum { DRAIN_TIMEOUT_MS = 3000 }; /* For peers that are slow to read their last replies. */

struct broker {
    const struct broker_config *config;
    struct loops *loops;
    struct server *server;
    struct store *store;
    struct delay_levels delay_levels; /* The store borrows them. */
    struct roster *roster;
    struct services *services;
    struct dispatcher *dispatcher;
    struct monitor *monitor; /* NULL in a hand-back. */
    bool exports_stale;      /* The files under config/ may lack something that the log has. */
};

static void on_request(void *context, struct conn *conn, const struct frame *frame) {
    struct broker *b = context;
    dispatcher_handle(b->dispatcher, conn, frame);
}

static void on_connection_closed(void *context, struct conn *conn) {
    struct broker *b = context;
    services_connection_closed(b->services, conn);
}

static struct store_options store_options_of(const struct broker_config *config) {
    return (struct store_options){
        .root = config->store_root,
        .log_paths = config->store_log_paths,
        .read_only_log_paths = config->read_only_log_paths,
        .segment_size = config->segment_size,
        .queue_file_size = config->queue_file_size,
        .sync_flush = config->flush_disk_type == FLUSH_SYNC,
        .flush_interval_ms = config->flush_interval_ms,
        .index_slots = config->index_slots,
        .index_entries = config->index_entries,
        .index_off = !config->index_enabled,
        .copying = config->broker_role == BROKER_SLAVE || catch_up_is_unfinished(config),
        .confirming = config->failover,
    };
}

static int open_store(struct broker *b, crk_error *err) {
    const struct broker_config *config = b->config;
    if (group_check_store(config, err) != CRK_OK)
        return error_wrap(err, "cannot open the store %s", config->store_root);
    b->delay_levels = delay_levels_of(config->delay_levels);
    struct store_options options = store_options_of(config);
    options.delays_ms = b->delay_levels.delay_ms;
    options.delay_count = (size_t)b->delay_levels.count;
    if (store_open(&options, &b->store, err) != CRK_OK)
        return error_wrap(err, "cannot open the store %s", config->store_root);
    b->exports_stale = !store_stopped_cleanly(b->store) && !store_needs_import(b->store);
    return CRK_OK;
}

static int listen_for_clients(struct broker *b, crk_error *err) {
    const struct broker_config *config = b->config;
    size_t count = config->event_loops > 0 ? (size_t)config->event_loops : loops_default_count();
    if (loops_create(count, &b->loops, err) != CRK_OK) return err->code;
    struct server_options options = {
        .bind_host = config->bind_address,
        .idle_timeout_ms = (uint64_t)config->idle_timeout_s * 1000,
        .handlers = {.request = on_request, .closed = on_connection_closed, .context = b},
        .limits = CONNECTION_LIMITS_OF(config),
        .descriptors_kept = readers_descriptors_max(count),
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
    server_free(b->server);
    if (b->loops != NULL) loops_free(b->loops);
    services_free(b->services);
    roster_free(b->roster);
    free(b->dispatcher);
    if (b->exports_stale) store_keep_marker(b->store);
    int status = store_close(b->store, err);
    free(b);
    return status;
}

/* Dismantles a broker, keeping an earlier failure in `err`. */
static int dismantle_after(struct broker *b, int status, crk_error *err) {
    if (status == CRK_OK) return dismantle(b, err);
    crk_error also;
    if (dismantle(b, &also) != CRK_OK) log_error("%s", also.message);
    return status;
}

/* In Apache's words, which scripts match. */
static void announce(const struct broker *b) {
    const char *namesrvs = b->config->namesrv_addr;
    if (namesrvs[0] == '\0')
        log_warn("no NameServer is set, so clients cannot find this broker: use -n, namesrvAddr "
                 "or NAMESRV_ADDR");
    daemon_ready("The broker[%s, %s] boot success. serializeType=JSON%s%s", b->config->broker_name,
                 identity_address(b->services->identity),
                 namesrvs[0] != '\0' ? " and name server is " : "", namesrvs);
}

static int prepare_to_serve(struct broker *b, crk_error *err) {
    if (roster_load(b->config->store_root, &b->roster, err) != CRK_OK) return err->code;
    if (!b->config->failover && catch_up(b->config, b->store, b->roster, err) != CRK_OK)
        return err->code;
    return listen_for_clients(b, err);
}

static int prepare_to_hand_back(struct broker *b, crk_error *err) {
    if (roster_load(b->config->store_root, &b->roster, err) != CRK_OK) return err->code;
    if (catch_up_require_none(b->config, b->store, b->roster, err) == CRK_OK)
        return loops_create(1, &b->loops, err);
    b->exports_stale = true; /* Keeps the marker, which makes the next start ask. */
    return err->code;
}

/* A loop may share its core with the threads that sync, index and read from the disk. */
static void favour_loop(void *unused) {
    (void)unused;
    priority_wake_promptly();
}

/* The ports open only after recovery, so that clients fail over at once instead of waiting on a
 * broker that cannot answer yet. */
static int start_services(struct broker *b, enum purpose purpose, crk_error *err) {
    int status = purpose == PURPOSE_SERVE ? prepare_to_serve(b, err) : prepare_to_hand_back(b, err);
    if (status != CRK_OK) return status;
    b->services = services_create(b->config, b->store, b->loops);
    b->dispatcher = dispatcher_create(b->services);
    struct slave_observer observer = roster_observer(b->roster);
    if (purpose == PURPOSE_SERVE && !b->config->failover)
        replication_observe(b->services->replication, &observer);
    if (services_start(b->services, purpose, err) != CRK_OK) return err->code;
    loops_start(b->loops);
    for (size_t i = 0; i < loops_count(b->loops); i++)
        loop_call(loops_at(b->loops, i), favour_loop, NULL);
    return CRK_OK;
}

/* NULL on failure. */
static struct broker *assemble(const struct broker_config *config, enum purpose purpose,
                               crk_error *err) {
    struct broker *b = mem_alloc(sizeof *b);
    b->config = config;
    if (open_store(b, err) != CRK_OK) {
        free(b);
        return NULL;
    }
    int status = start_services(b, purpose, err);
    if (status == CRK_OK) return b;
    dismantle_after(b, status, err);
    return NULL;
}

static void attach_monitor(const struct broker *b) {
    const struct services *s = b->services;
    monitor_attach(b->monitor, &(struct monitored){
                                   b->config, b->store, b->loops, s->role, s->master, s->replicas,
                                   s->registration, s->topics, s->groups, s->clients, s->offsets,
                                   s->timers, s->transactions, pops_reviver(s->pops)});
}

static int broker_start(const void *config, void **service, crk_error *err) {
    struct monitor *monitor;
    if (monitor_open(config, &monitor, err) != CRK_OK) return err->code;
    struct broker *b = assemble(config, PURPOSE_SERVE, err);
    if (b == NULL) {
        monitor_close(monitor);
        return err->code;
    }
    b->monitor = monitor;
    registration_start(b->services->registration);
    if (store_is_copy(b->store)) follower_start(b->services->follower, daemon_summon);
    group_start(b->services->failover);
    attach_monitor(b);
    announce(b);
    *service = b;
    return CRK_OK;
}

static void do_nothing(void *context) {
    (void)context;
}

/* Releases the replies that wait for the disk, and returns once the loops have written them. After
 * a failure they carry its cause, and closing the store reports it again. */
static void settle(struct broker *b) {
    crk_error err;
    if (store_flush(b->store, &err) != CRK_OK) log_error("%s", err.message);
    for (size_t i = 0; i < loops_count(b->loops); i++)
        loop_call(loops_at(b->loops, i), do_nothing, NULL);
}

static int stop_services(struct broker *b, crk_error *err) {
    settle(b); /* So that the last export has every change. */
    int status = services_stop(b->services, err);
    settle(b);
    b->exports_stale = status != CRK_OK;
    return status == CRK_OK ? CRK_OK
                            : error_wrap(err, "the store is not ready for Apache RocketMQ");
}

static int broker_stop(void *service, crk_error *err) {
    struct broker *b = service;
    struct monitor *monitor = b->monitor;
    monitor_detach(monitor);
    registration_stop(b->services->registration); /* First, so that clients turn elsewhere. */
    server_stop_reading(b->server);
    group_stop(b->services->failover);
    follower_stop(b->services->follower);
    int status = stop_services(b, err);
    if (!b->config->failover) replication_drain(b->services->replication);
    server_drain(b->server, DRAIN_TIMEOUT_MS);
    status = dismantle_after(b, status, err);
    monitor_close(monitor);
    return status;
}

/* Every service has state that was derived from the log, so all of them go with it. */
static int broker_reseed(void **service, crk_error *err) {
    struct broker *b = *service;
    if (!follower_is_spent(b->services->follower)) return CRK_OK;
    const struct broker_config *config = b->config;
    struct store_options options = store_options_of(config);
    log_warn("re-seeding: emptying %s, to copy the master's log again", config->store_root);
    if (broker_stop(b, err) != CRK_OK) log_warn("%s", err->message);
    if (store_wipe(&options, err) != CRK_OK ||
        memo_remove(config->store_root, MEMO_ASTRAY, err) != CRK_OK ||
        broker_start(config, service, err) != CRK_OK)
        return error_wrap(err, "cannot re-seed");
    return CRK_OK;
}

int broker_start_and_stop(const struct broker_config *config, crk_error *err) {
    if (config->failover)
        return crk_fail(err, CRK_EINVAL,
                        "a member of a failover group cannot be handed back: dissolve the group, "
                        "and take enableDLegerCommitLog out of the config file");
    struct broker *b = assemble(config, PURPOSE_HAND_BACK, err);
    if (b == NULL) return err->code;
    const struct services *s = b->services;
    struct document_owners owners = {
        .topics = s->topics, .groups = s->groups, .offsets = s->offsets};
    int status = stop_services(b, err);
    if (status == CRK_OK) status = undrained_warn(config, b->store, &owners, s->timers, err);
    return dismantle_after(b, status, err);
}

static int broker_check(const void *settings, crk_error *err) {
    const struct broker_config *config = settings;
    struct access_config access = {ACCESS_SETTINGS(ACCESS_SETTING_OF_CONFIG)};
    int status = access_validate(&access, err);
    return status == CRK_OK ? admission_check_config(config, err) : status;
}

const struct daemon broker_daemon = {
    .name = "mqbroker",
    .summary = "Stores messages and serves them to Apache RocketMQ's clients.",
    .schema = &broker_schema,
    .check = broker_check,
    .start = broker_start,
    .stop = broker_stop,
    .attend = broker_reseed,
};
