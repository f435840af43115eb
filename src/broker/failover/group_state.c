#include <stdio.h>

#include "broker/failover/group_internal.h"
#include "broker/role.h"

_Static_assert((int)GROUP_NOBODY == MEMBER_NONE && (int)PEERS_NONE == MEMBER_NONE, "one numbering");

static void describe_member(const struct group_peer *peer, const struct member_report *report,
                            struct group_member_state *member) {
    *member = (struct group_member_state){.broker_id = peer->broker_id,
                                          .alive = report->heard,
                                          .suspect = report->suspect,
                                          .promise = (uint64_t)report->promise,
                                          .last_epoch = (uint64_t)report->position.epoch,
                                          .end = report->position.end};
    snprintf(member->name, sizeof member->name, "%s", peer->id);
    memcpy(member->address, report->addresses.rpc, sizeof member->address);
    memcpy(member->ha_address, report->addresses.replication, sizeof member->ha_address);
}

static void describe_epochs(const struct epochs *table, struct group_state *state) {
    state->epoch_count = MIN(table->count, (size_t)GROUP_EPOCHS_SHOWN);
    for (size_t i = 0; i < state->epoch_count; i++) {
        const struct epoch_entry *entry = &table->entries[table->count - state->epoch_count + i];
        state->epochs[i] = (struct group_epoch){(uint64_t)entry->epoch, entry->start};
    }
}

static void describe(struct failover *f, const struct member_view *view, const char *cause,
                     struct group_state *state) {
    state->cluster = f->needs.config->cluster_name;
    state->broker_name = f->needs.config->broker_name;
    state->member_count = view->count;
    state->self = view->self;
    state->master = view->master;
    state->epoch = (uint64_t)view->epoch;
    state->open = role_may_write(f->needs.role);
    state->confirm = view->confirm;
    for (int i = 0; i < view->count; i++)
        describe_member(&f->peers.at[i], &view->members[i], &state->members[i]);
    describe_epochs(member_epochs(f->member), state);
    snprintf(state->problem, sizeof state->problem, "%s", view->master == MEMBER_NONE ? cause : "");
}

/* A member whose settings differ looks like one that is down, and no waiting will bring it back. */
static void add_mismatch(struct failover *f, const struct member_view *view, struct buf *cause) {
    if (f->stopped || view->master != MEMBER_NONE) return;
    for (int i = 0; i < view->count; i++) {
        crk_error err;
        if (i == view->self || mesh_check(f->control.mesh, i, &err) != CRK_EINVAL) continue;
        buf_printf(cause, "; %s", err.message);
        return;
    }
}

void board_publish(struct failover *f) {
    struct member_view view;
    member_view(f->member, &view);
    struct buf cause = {0};
    member_explain(f->member, &cause);
    if (cause.size == 0)
        buf_add_text(&cause, role_broker_id(f->needs.role) == MASTER_BROKER_ID
                                 ? "it is handing over to another member"
                                 : "it is the new master, and is about to open");
    add_mismatch(f, &view, &cause);
    role_set_refusal(f->needs.role, buf_text(&cause));
    pthread_mutex_lock(&f->board.lock);
    f->board.view = view;
    describe(f, &f->board.view, buf_text(&cause), &f->board.state);
    pthread_mutex_unlock(&f->board.lock);
    buf_free(&cause);
    f->changed = false;
}

bool group_look(struct failover *f, struct group_state *state) {
    if (!f->needs.config->failover) return false;
    pthread_mutex_lock(&f->board.lock);
    *state = f->board.state;
    pthread_mutex_unlock(&f->board.lock);
    return true;
}

/* Why that member cannot take over, or NULL. */
static const char *objection_to(const struct member_view *view, int member) {
    const struct member_report *report = &view->members[member];
    if (member == view->self) return "is the master already";
    if (!report->heard) return "cannot be reached";
    if (report->suspect) return "may have lost data, and has yet to catch up";
    return report->state == MEMBER_FOLLOWING ? NULL : "is not following the master";
}

/* The member decides, but only after the services have stopped, which a refusal should not cost. */
static int check_successor(struct failover *f, const struct member_view *view, int target,
                           crk_error *err) {
    if (target != GROUP_NOBODY) {
        const char *objection = objection_to(view, target);
        if (objection == NULL) return CRK_OK;
        return crk_fail(err, CRK_EBUSY, "%s %s", f->peers.at[target].id, objection);
    }
    for (int i = 0; i < view->count; i++)
        if (objection_to(view, i) == NULL) return CRK_OK;
    return crk_fail(err, CRK_EBUSY, "no other member is ready to take over");
}

int group_hand_over(struct failover *f, int target, crk_error *err) {
    if (!f->needs.config->failover)
        return crk_fail(err, CRK_ENOTSUP, "this broker is in no failover group");
    if (target < GROUP_NOBODY || target >= f->peers.count)
        return crk_fail(err, CRK_EINVAL, "the group has no member number %d", target);
    if (!role_may_write(f->needs.role)) return role_refuse(f->needs.role, CRK_EBUSY, err);
    pthread_mutex_lock(&f->board.lock);
    int status = check_successor(f, &f->board.view, target, err);
    pthread_mutex_unlock(&f->board.lock);
    if (status != CRK_OK) return status;
    if (!atomic_compare_exchange_strong(&f->office.successor, &(int){NO_HANDOVER}, target))
        return crk_fail(err, CRK_EBUSY, "a handover is under way");
    office_review(f);
    return CRK_OK;
}
