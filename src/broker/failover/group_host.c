/* group_host.c: carries out the member's decisions. All of it runs under the group's lock. */
#include <inttypes.h>

#include "broker/failover/group_internal.h"
#include "broker/replication/follower.h"
#include "broker/replication/replication.h"
#include "broker/role.h"
#include "common/base/log.h"
#include "store/confirm.h"
#include "store/copy.h"

static void send_status(void *context, int to, struct slice status) {
    struct failover *f = context;
    if (!f->stopped && !f->silent) mesh_send(f->control.mesh, to, MESH_CONTROL, status);
}

static int save(void *context, struct slice record, crk_error *err) {
    struct failover *f = context;
    f->changed = true; /* Operators are shown the epochs. */
    return state_file_save_record(f->file, record, err);
}

static struct member_log look_at_log(void *context) {
    struct store *store = ((struct failover *)context)->needs.store;
    int64_t min = store_min_offset(store), readable = store_readable_offset(store);
    return (struct member_log){min, store_appended_offset(store), readable};
}

static int flush(void *context, crk_error *err) {
    return store_flush(((struct failover *)context)->needs.store, err);
}

static int cut(void *context, int64_t offset, crk_error *err) {
    return store_cut(((struct failover *)context)->needs.store, offset, err);
}

static void confirm(void *context, int64_t offset) {
    store_confirm(((struct failover *)context)->needs.store, offset);
}

static void drain(void *context) {
    struct failover *f = context;
    f->open_epoch = NO_EPOCH;
    f->changed = true;
    role_set_may_write(f->needs.role, false);
    if (!store_is_copy(f->needs.store)) store_stop_writing(f->needs.store);
}

static void fence(void *context, const char *cause) {
    struct failover *f = context;
    const struct group_needs *needs = &f->needs;
    if (f->lead_epoch != NO_EPOCH) log_info("no longer the master: %s", cause);
    role_set_refusal(needs->role, cause);
    drain(f);
    f->lead_epoch = NO_EPOCH;
    role_set_claim(needs->role, (struct claim){.broker_id = f->peers.at[f->peers.self].broker_id});
    role_set_master(needs->role, &(struct master_addresses){0});
    replication_fence(needs->replication);
    follower_aim(needs->follower, NULL);
    office_review(f);
}

static void lead(void *context, int64_t epoch, int64_t start) {
    struct failover *f = context;
    log_info("appointed master of epoch %" PRId64 ", from offset %" PRId64, epoch, start);
    crk_error err;
    if (store_claim_log(f->needs.store, &err) != CRK_OK) f->failure = err;
    f->lead_epoch = epoch;
    f->changed = true;
}

static void open_for_clients(void *context, int64_t epoch) {
    struct failover *f = context;
    f->open_epoch = epoch;
    f->changed = true;
    office_review(f);
}

static void follow(void *context, int master, int64_t epoch, const struct member_addresses *at) {
    struct failover *f = context;
    log_info("%s, at %s, is the master of epoch %" PRId64, f->peers.at[master].id, at->rpc, epoch);
    struct master_addresses addresses;
    memcpy(addresses.rpc, at->rpc, sizeof addresses.rpc);
    memcpy(addresses.replication, at->replication, sizeof addresses.replication);
    role_set_master(f->needs.role, &addresses);
    follower_aim(f->needs.follower, &addresses);
    f->changed = true;
}

struct member_host host_of(struct failover *f) {
    return (struct member_host){.context = f,
                                .send = send_status,
                                .save = save,
                                .log = look_at_log,
                                .flush = flush,
                                .cut = cut,
                                .confirm = confirm,
                                .fence = fence,
                                .lead = lead,
                                .open = open_for_clients,
                                .drain = drain,
                                .follow = follow};
}

void host_report_held(struct failover *f) {
    if (f->lead_epoch != NO_EPOCH)
        member_held(f->member, f->lead_epoch, store_held_offset(f->needs.store));
}

void host_check_store(struct failover *f) {
    if (member_state(f->member) == MEMBER_FAILED) return;
    crk_error err = f->failure;
    if (err.code != CRK_OK || store_health(f->needs.store, &err) != CRK_OK) {
        log_error("taking no part in the group until the next start: %s", err.message);
        member_disk_failed(f->member, err.message);
    } else if (!f->damage_told && store_found_damage(f->needs.store)) {
        log_error("the log is damaged, and will be copied again from another member");
        f->damage_told = true;
        member_damaged(f->member);
    }
}
