/* group_office.c: opens the broker for clients, and closes it. A fence may come at any moment and
 * waits for none of this. So whatever lets the broker write is done under the lock, and only if
 * the epoch still stands. */
#include <inttypes.h>

#include "broker/failover/group_internal.h"
#include "broker/registration/registration.h"
#include "broker/replication/bell.h"
#include "broker/role.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "store/copy.h"
#include "store/office.h"

enum {
    CATCH_UP_STEP_MS = 2,
    REOPEN_MS = 250,
    SETTLE_MS = 1000, /* For what was appended before a handover to be confirmed. */
    SUCCESSION_MS = MEMBER_DRAIN_MS + 1000,
};

static int64_t wanted_epoch(struct failover *f) {
    group_lock(f);
    int64_t epoch = f->open_epoch;
    group_unlock(f);
    return epoch;
}

static int check_standing(const struct failover *f, crk_error *err) {
    if (f->open_epoch == f->office.epoch) return CRK_OK;
    return crk_fail(err, CRK_EREADONLY, "its epoch has ended");
}

static int begin_writing(struct failover *f, crk_error *err) {
    group_lock(f);
    int status = check_standing(f, err);
    if (status == CRK_OK) status = store_begin_writing(f->needs.store, err);
    group_unlock(f);
    return status;
}

static int admit_clients(struct failover *f, crk_error *err) {
    group_lock(f);
    int status = check_standing(f, err);
    if (status == CRK_OK) {
        role_set_claim(f->needs.role, (struct claim){MASTER_BROKER_ID, f->office.epoch});
        role_set_may_write(f->needs.role, true);
        f->changed = true;
    }
    group_unlock(f);
    return status;
}

static void close_office(struct failover *f) {
    const struct group_duties *duties = &f->needs.duties;
    crk_error err;
    if (duties->follow(duties->context, &err) != CRK_OK) log_error("%s", err.message);
    f->office.epoch = NO_EPOCH;
}

static int open_office(struct failover *f, int64_t epoch, crk_error *err) {
    const struct group_duties *duties = &f->needs.duties;
    f->office.epoch = epoch;
    duties->rest(duties->context);
    if (begin_writing(f, err) != CRK_OK || duties->lead(duties->context, err) != CRK_OK ||
        admit_clients(f, err) != CRK_OK)
        return err->code;
    registration_renew(f->needs.registration);
    log_info("open for clients as the master of epoch %" PRId64, epoch);
    return CRK_OK;
}

/* Sends under way still succeed, and the successor finds the latest offsets and cursors. */
static int hand_over(struct failover *f, int successor, crk_error *err) {
    const struct group_duties *duties = &f->needs.duties;
    role_set_refusal(f->needs.role, "it is handing over to another member");
    duties->rest(duties->context);
    if (store_await_appended(f->needs.store, SETTLE_MS, err) != CRK_OK)
        log_warn("handing over with writes unconfirmed: %s", err->message);
    duties->rest(duties->context); /* The loops answer what has just been confirmed. */
    group_lock(f);
    int status = check_standing(f, err);
    if (status == CRK_OK) status = member_hand_over(f->member, successor, err);
    group_unlock(f);
    return status;
}

/* The member stays the master if its services fail to start, so another should have a try. */
static void give_up(struct failover *f, const crk_error *cause) {
    crk_error err;
    group_lock(f);
    if (check_standing(f, &err) == CRK_OK) {
        log_limited(LOG_LEVEL_ERROR, "cannot open for clients: %s", cause->message);
        member_hand_over(f->member, MEMBER_NONE, &err);
    }
    group_unlock(f);
}

static uint64_t review(void *context) {
    struct failover *f = context;
    struct store *store = f->needs.store;
    crk_error err;
    int successor = atomic_exchange(&f->office.successor, NO_HANDOVER);
    if (successor != NO_HANDOVER && role_may_write(f->needs.role)) {
        if (hand_over(f, successor, &err) != CRK_OK) log_warn("cannot hand over: %s", err.message);
        close_office(f);
    }
    if (f->office.epoch != NO_EPOCH && f->office.epoch != wanted_epoch(f)) close_office(f);
    int64_t epoch = wanted_epoch(f);
    if (epoch == NO_EPOCH || f->office.epoch != NO_EPOCH) return CHORE_IDLE;
    if (store_readable_offset(store) < store_appended_offset(store)) return CATCH_UP_STEP_MS;
    if (open_office(f, epoch, &err) == CRK_OK) return CHORE_IDLE;
    give_up(f, &err);
    close_office(f);
    return REOPEN_MS;
}

void office_start(struct failover *f) {
    f->office.chore = chore_start("office", review, f);
}

void office_review(struct failover *f) {
    if (f->office.chore != NULL) chore_request(f->office.chore, 0);
}

static bool reaches_majority(const struct member_view *view) {
    int heard = 0;
    for (int i = 0; i < view->count; i++) heard += view->members[i].heard;
    return heard > view->count / 2;
}

/* This member's answer may be needed to appoint the successor, and its log to confirm the epoch. */
static void await_successor(struct failover *f) {
    uint64_t deadline_ms = clock_monotonic_ms() + SUCCESSION_MS;
    while (clock_monotonic_ms() < deadline_ms) {
        struct member_view view;
        group_lock(f);
        member_view(f->member, &view);
        group_unlock(f);
        if (view.master != MEMBER_NONE && view.master != view.self) {
            log_info("handed over to %s", f->peers.at[view.master].id);
            return;
        }
        if (!reaches_majority(&view)) break;
        bell_wait(NULL, -1, 0, CATCH_UP_STEP_MS);
    }
    log_warn("stopping although no other member has taken over");
}

void office_leave(struct failover *f) {
    chore_stop(f->office.chore);
    if (!role_may_write(f->needs.role)) return;
    crk_error err;
    if (hand_over(f, MEMBER_NONE, &err) == CRK_OK)
        await_successor(f);
    else
        log_info("stopping without a successor: %s", err.message);
}
