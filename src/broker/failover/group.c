#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

#include "broker/failover/group_internal.h"
#include "broker/identity.h"
#include "broker/replication/follower.h"
#include "broker/replication/replication.h"
#include "broker/role.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "store/confirm.h"

int group_check_store(const struct broker_config *config, crk_error *err) {
    if (config->failover || !state_file_exists(config->store_root)) return CRK_OK;
    return crk_fail(err, CRK_EINVAL,
                    "this store belongs to a failover group, and enableDLegerCommitLog is not set: "
                    "to dissolve the group, stop every member and remove crocket/failover from "
                    "the store of the last master");
}

struct failover *group_create(const struct group_needs *needs) {
    struct failover *f = mem_alloc(sizeof *f);
    f->needs = *needs;
    f->office.successor = NO_HANDOVER;
    pthread_mutex_init(&f->lock, NULL);
    pthread_mutex_init(&f->board.lock, NULL);
    if (needs->config->failover) role_join_group(needs->role);
    return f;
}

uint64_t group_random(void) {
    uint64_t number;
    CRK_ASSERT(getrandom(&number, sizeof number, 0) == sizeof number);
    return number | 1;
}

void group_lock(struct failover *f) {
    pthread_mutex_lock(&f->lock);
}

void group_unlock(struct failover *f) {
    if (f->failure.code != CRK_OK) host_check_store(f);
    if (f->changed) board_publish(f);
    pthread_mutex_unlock(&f->lock);
}

static int create_member(struct failover *f, const struct saved_state *saved, crk_error *err) {
    struct store *store = f->needs.store;
    f->damage_told = store_found_damage(store);
    struct member_options options = {
        .self = f->peers.self,
        .count = f->peers.count,
        .preferred = f->peers.preferred,
        .incarnation = group_random(),
        .record = buf_slice(&saved->record),
        .lost_writes = store_may_have_lost_held(store),
        .damaged = saved->damaged || f->damage_told,
    };
    snprintf(options.addresses.rpc, ADDRESS_TEXT_SIZE, "%s", identity_address(f->needs.identity));
    snprintf(options.addresses.replication, ADDRESS_TEXT_SIZE, "%s",
             identity_replication_address(f->needs.identity));
    struct member_host host = host_of(f);
    if (member_create(&options, &host, clock_monotonic_ms(), &f->member, err) != CRK_OK)
        return err->code;
    return store_forget_loss(store, err);
}

/* An acknowledgement is of no use until the member knows that the master holds as much. */
static struct member *lock_for_stream(void *context) {
    struct failover *f = context;
    group_lock(f);
    host_report_held(f);
    return f->member;
}

static void unlock_for_stream(void *context) {
    group_unlock(context);
}

static void on_stream_met_damage(void *context) {
    struct failover *f = context;
    store_note_damage(f->needs.store);
    group_lock(f);
    host_check_store(f);
    group_unlock(f);
}

static void join_streams(struct failover *f) {
    f->hooks = (struct group_hooks){.lock = lock_for_stream,
                                    .unlock = unlock_for_stream,
                                    .met_damage = on_stream_met_damage,
                                    .context = f,
                                    .own_id = f->peers.at[f->peers.self].broker_id};
    replication_join_group(f->needs.replication, &f->hooks);
    follower_join_group(f->needs.follower, &f->hooks);
}

int group_join(struct failover *f, crk_error *err) {
    const struct broker_config *config = f->needs.config;
    if (!config->failover) return CRK_OK;
    struct saved_state saved = {0};
    int status = peers_from_config(config, &f->peers, err);
    if (status == CRK_OK)
        status = state_file_open(config->store_root, config->group_name, &f->peers, &f->file,
                                 &saved, err);
    if (status == CRK_OK) status = create_member(f, &saved, err);
    if (status == CRK_OK) status = control_open(f, saved.ballot, err);
    buf_free(&saved.record);
    if (status != CRK_OK) return error_wrap(err, "cannot join the group %s", config->group_name);
    join_streams(f);
    board_publish(f);
    return CRK_OK;
}

void group_start(struct failover *f) {
    if (f->member == NULL) return;
    office_start(f);
    control_start(f);
}

void group_stop(struct failover *f) {
    if (f->member == NULL) return;
    office_leave(f);
    control_stop(f);
    crk_error err;
    if (f->office.epoch != NO_EPOCH &&
        f->needs.duties.follow(f->needs.duties.context, &err) != CRK_OK)
        log_error("%s", err.message);
}

void group_free(struct failover *f) {
    if (f == NULL) return;
    control_free(f);
    chore_free(f->office.chore);
    if (f->member != NULL) member_free(f->member);
    state_file_close(f->file);
    pthread_mutex_destroy(&f->board.lock);
    pthread_mutex_destroy(&f->lock);
    free(f);
}
