#include "broker/services.h"

#include <stdlib.h>

#include "access/gate.h"
#include "broker/access/access_requests.h"
#include "broker/assign/assign.h"
#include "broker/assign/modes.h"
#include "broker/bitmaps/bitmaps.h"
#include "broker/clients/clients.h"
#include "broker/commit_wait.h"
#include "broker/delay/delay.h"
#include "broker/duties.h"
#include "broker/expiry/expiry.h"
#include "broker/export/export.h"
#include "broker/failover/group.h"
#include "broker/groups/groups.h"
#include "broker/identity.h"
#include "broker/import/import.h"
#include "broker/inspect/inspect.h"
#include "broker/live_settings.h"
#include "broker/locks/locks.h"
#include "broker/offsets/offsets.h"
#include "broker/pop/ordered.h"
#include "broker/pop/pop.h"
#include "broker/probes/probes.h"
#include "broker/pull/parking.h"
#include "broker/pull/pull.h"
#include "broker/query/query.h"
#include "broker/queues/purge.h"
#include "broker/queues/queues.h"
#include "broker/readers/readers.h"
#include "broker/registration/registration.h"
#include "broker/replication/follower.h"
#include "broker/replication/master.h"
#include "broker/replication/replication.h"
#include "broker/reply/reply.h"
#include "broker/reset/reset.h"
#include "broker/retry/retry.h"
#include "broker/role.h"
#include "broker/scripts/scripts.h"
#include "broker/send/send.h"
#include "broker/status/status.h"
#include "broker/timers/apache_files.h"
#include "broker/timers/recall.h"
#include "broker/timers/timers.h"
#include "broker/topics/topics.h"
#include "broker/transactions/transactions.h"
#include "store/copy.h"

static void on_store_progress(void *context) {
    struct services *s = context;
    commit_wait_progress(s->commit_wait);
    transactions_progress(s->transactions);
    send_progress(s->send);
    pops_progress(s->pops);
    timers_progress(s->timers);
    delay_progress(s->delay);
    bitmaps_progress(s->bitmaps);
    export_progress(s->export);
}

static void on_queue_changed(void *context, struct queue *queue, uint64_t watchers) {
    struct services *s = context;
    parking_queue_changed(s->parking, queue, watchers);
}

void services_connection_closed(struct services *s, struct conn *conn) {
    parking_connection_closed(s->parking, conn);
    clients_connection_closed(s->clients, conn_get_id(conn));
}

static struct document_owners document_owners_of(const struct services *s) {
    return (struct document_owners){.topics = s->topics,
                                    .groups = s->groups,
                                    .offsets = s->offsets,
                                    .delay_cursors = delay_cursors(s->delay),
                                    .modes = s->modes,
                                    .scripts = scripts_library(s->scripts),
                                    .ordered = s->ordered};
}

static void open_access(struct services *s) {
    const struct broker_config *config = s->config;
    struct access_config settings = {ACCESS_SETTINGS(ACCESS_SETTING_OF_CONFIG)};
    char *ours = mem_printf("%s/crocket", config->store_root);
    char *apaches = mem_printf("%s/config", config->store_root);
    crk_error *err = &s->access_failure;
    if (access_open(&settings, ours, apaches, &s->access, err) == CRK_OK &&
        gate_open(s->access, &settings, config->cluster_name, &s->gate, err) != CRK_OK) {
        access_close(s->access);
        s->access = NULL;
    }
    free(ours);
    free(apaches);
}

struct services *services_create(const struct broker_config *config, struct store *store,
                                 struct loops *loops) {
    struct services *s = mem_alloc(sizeof *s);
    s->config = config;
    s->store = store;
    s->loops = loops;
    open_access(s);
    s->role = role_create(config_broker_id(config));
    s->master = master_create(s->role);
    s->identity = identity_create(config);
    s->replicas = replicas_create();
    s->replication = replication_create(&(struct replication_needs){
        config, loops, store, s->replicas, s->identity, s->role, s->master});
    s->commit_wait = commit_wait_create(loops, store, config);
    s->access_requests = access_requests_create(
        &(struct access_requests_needs){.access = s->access,
                                        .store = store,
                                        .commit_wait = s->commit_wait,
                                        .role = s->role,
                                        .cluster_name = config->cluster_name,
                                        .broker_name = config->broker_name,
                                        .address = identity_address(s->identity)});
    s->readers = readers_create(store, loops);
    s->parking = parking_create(loops);
    s->topics = topics_create(config, store, s->commit_wait);
    s->groups = groups_create(config, store, s->commit_wait);
    s->bitmaps = bitmaps_create(config, store, s->topics);
    s->clients = clients_create(config, loops, s->topics, s->groups, s->bitmaps);
    s->modes =
        modes_create(&(struct modes_needs){config, store, s->commit_wait, s->topics, s->groups});
    s->assign = assign_create(config, loops, s->modes, s->clients);
    s->locks = locks_create();
    s->scripts = scripts_create(&(struct scripts_needs){config->filter_server_socket, loops, store,
                                                        s->readers, s->commit_wait, s->topics});
    s->offsets =
        offsets_create(config, store, s->topics, s->groups, s->clients, s->readers, s->master);
    s->send =
        send_create(loops, &(struct send_needs){config, store, s->commit_wait, s->topics,
                                                s->identity, s->groups, s->locks, s->replicas});
    s->replies = replies_create(config, loops, s->send, s->clients);
    s->ordered = ordered_create(&(struct ordered_needs){store, s->parking, s->topics, s->offsets});
    s->pulls = pulls_create(&(struct pull_needs){config, store, s->readers, s->parking, s->topics,
                                                 s->groups, s->clients, s->offsets, s->bitmaps,
                                                 s->scripts, s->role, s->master, s->commit_wait});
    s->queues = queues_create(config, store, s->readers, s->topics);
    s->expiry = expiry_create(config, store, s->offsets, s->role);
    struct relay_needs relay = {store, s->topics, s->identity};
    s->delay = delay_create(config, &relay, s->expiry);
    s->retry = retry_create(&(struct retry_needs){config, relay, s->groups, s->readers,
                                                  s->commit_wait, send_slave_wait(s->send)});
    s->timers = timers_create(config, &relay, s->expiry);
    s->status = status_create(
        &(struct status_needs){config, store, s->readers, s->expiry, s->bitmaps, s->timers});
    s->recalls = recalls_create(config, &relay, s->commit_wait);
    s->transactions = transactions_create(&(struct transaction_needs){
        config, loops, relay, s->commit_wait, s->clients, s->offsets, s->expiry});
    s->pops = pops_create(&(struct pop_needs){config, store, s->readers, s->parking, s->commit_wait,
                                              s->identity, s->topics, s->groups, s->offsets,
                                              s->bitmaps, s->scripts, s->role},
                          s->ordered);
    struct retention_holder popped = pops_holder(s->pops);
    expiry_add_master_holder(s->expiry, &popped);
    s->query = query_create(config, store, s->readers);
    s->resets = resets_create(&(struct reset_needs){config, loops, store, s->readers, s->parking,
                                                    s->topics, s->groups, s->clients, s->offsets});
    struct document_owners owners = document_owners_of(s);
    s->export = export_create(config->store_root, loops, &owners);
    s->probes = probes_create(
        &(struct probe_needs){config, loops, s->readers, s->topics, s->groups, s->clients});
    s->purges = purges_create(store, s->readers);
    s->inspector = inspector_create(&(struct inspector){
        config, store, s->identity, s->readers, s->topics, s->groups, s->clients, s->offsets,
        s->timers, delay_cursors(s->delay), s->transactions, s->export});
    s->registration = registration_create(config, loops, s->identity, s->topics, s->role);
    s->follower = follower_create(
        &(struct follower_needs){config, loops, store, s->identity, s->role, s->master, owners});
    if (s->access != NULL) replication_share_users(s->replication, s->access);
    if (s->access != NULL) follower_share_users(s->follower, s->access);
    s->failover =
        group_create(&(struct group_needs){config, store, s->identity, s->role, s->replication,
                                           s->follower, s->registration, duties_for_group(s)});
    s->reconfigure = live_settings_create(s);
    topics_on_update(s->topics, registration_announce, s->registration);
    store_observe(store, &(struct store_observer){on_store_progress, on_queue_changed, s});
    return s;
}

int services_start(struct services *s, enum purpose purpose, crk_error *err) {
    if (s->access == NULL) {
        *err = s->access_failure;
        return err->code;
    }
    if (purpose == PURPOSE_SERVE) gate_warn_if_open(s->access, s->config->bind_address);
    if (purpose == PURPOSE_SERVE && replication_listen(s->replication, err) != CRK_OK)
        return err->code;
    const char *root = s->config->store_root;
    struct document_owners owners = document_owners_of(s);
    struct hashes hashes;
    if (timers_import(s->store, root, err) != CRK_OK) return err->code;
    if (import_documents(s->store, root, &owners, &hashes, err) != CRK_OK) return err->code;
    if (purpose == PURPOSE_SERVE && group_join(s->failover, err) != CRK_OK) return err->code;
    if (duties_start(s, purpose, err) != CRK_OK) return err->code;
    if (purpose == PURPOSE_HAND_BACK) topics_forget_built_in(s->topics);
    readers_start(s->readers);
    parking_start(s->parking);
    clients_start(s->clients);
    export_start(s->export, &hashes);
    if (purpose == PURPOSE_SERVE) bitmaps_start(s->bitmaps);
    if (purpose == PURPOSE_SERVE) expiry_start(s->expiry);
    return CRK_OK;
}

int services_stop(struct services *s, crk_error *err) {
    reconfigure_stop(s->reconfigure);
    access_requests_stop(s->access_requests);
    expiry_stop(s->expiry);
    bitmaps_stop(s->bitmaps);
    scripts_stop(s->scripts);
    parking_stop(s->parking); /* Before the readers, which a woken pull may need. */
    readers_stop(s->readers);
    duties_stop(s);
    assign_stop(s->assign);
    clients_stop(s->clients);
    if (store_is_copy(s->store)) ordered_load(s->ordered);
    if (export_stop(s->export, s->store, err) != CRK_OK) return err->code;
    return timers_hand_back(s->timers, s->store, s->config, err);
}

void services_free(struct services *s) {
    if (s == NULL) return;
    reconfigure_free(s->reconfigure);
    access_requests_free(s->access_requests);
    group_free(s->failover);
    registration_free(s->registration);
    inspector_free(s->inspector);
    purges_free(s->purges);
    probes_free(s->probes);
    export_free(s->export);
    follower_free(s->follower);
    status_free(s->status);
    expiry_free(s->expiry);
    timers_free(s->timers);
    recalls_free(s->recalls);
    retry_free(s->retry);
    delay_free(s->delay);
    pops_free(s->pops);
    query_free(s->query);
    transactions_free(s->transactions);
    resets_free(s->resets);
    queues_free(s->queues);
    pulls_free(s->pulls);
    replies_free(s->replies);
    send_free(s->send);
    ordered_free(s->ordered);
    scripts_free(s->scripts);
    assign_free(s->assign);
    modes_free(s->modes);
    offsets_free(s->offsets);
    locks_free(s->locks);
    clients_free(s->clients);
    bitmaps_free(s->bitmaps);
    groups_free(s->groups);
    topics_free(s->topics);
    parking_free(s->parking);
    readers_free(s->readers);
    commit_wait_free(s->commit_wait);
    replication_free(s->replication);
    replicas_free(s->replicas);
    identity_free(s->identity);
    master_free(s->master);
    role_free(s->role);
    gate_close(s->gate);
    access_close(s->access);
    free(s);
}
