#include "broker/duties.h"

#include "broker/delay/delay.h"
#include "broker/hand_back.h"
#include "broker/offsets/offsets.h"
#include "broker/pop/ordered.h"
#include "broker/pop/pop.h"
#include "broker/queues/purge.h"
#include "broker/registration/registration.h"
#include "broker/role.h"
#include "broker/timers/timers.h"
#include "broker/transactions/transactions.h"
#include "store/copy.h"

static int start_appending(struct services *s, enum purpose purpose, crk_error *err) {
    int status = purges_start(s->purges, err);
    if (status == CRK_OK) status = offsets_start(s->offsets, err);
    if (status == CRK_OK) status = transactions_start(s->transactions, err);
    if (status == CRK_OK && purpose == PURPOSE_SERVE) status = timers_start(s->timers, err);
    if (status != CRK_OK) {
        duties_stop(s);
        return status;
    }
    ordered_start(s->ordered);
    if (purpose == PURPOSE_SERVE) delay_start(s->delay);
    if (purpose == PURPOSE_SERVE) pops_start(s->pops);
    hand_back_note_role(s->config->store_root, false);
    return CRK_OK;
}

/* Requests may write only at the end, as each service corrects its cursor before any send. */
static int start_leading(struct services *s, enum purpose purpose, crk_error *err) {
    if (start_appending(s, purpose, err) != CRK_OK) return err->code;
    role_set_may_write(s->role, true);
    return CRK_OK;
}

static int start_following(struct services *s, crk_error *err) {
    hand_back_note_role(s->config->store_root, true);
    return offsets_follow(s->offsets, err);
}

int duties_start(struct services *s, enum purpose purpose, crk_error *err) {
    return store_is_copy(s->store) ? start_following(s, err) : start_leading(s, purpose, err);
}

void duties_stop(struct services *s) {
    timers_stop(s->timers);
    delay_stop(s->delay);
    transactions_stop(s->transactions);
    ordered_stop(s->ordered);
    pops_stop(s->pops);
    offsets_stop(s->offsets); /* Last, as the others keep cursors there. */
}

static void do_nothing(void *context) {
    (void)context;
}

/* A send is appended at the end of its turn, which the second call is sure to follow. */
static void await_requests_under_way(struct loops *loops) {
    for (size_t i = 0; i < 2 * loops_count(loops); i++)
        loop_call(loops_at(loops, i / 2), do_nothing, NULL);
}

int services_follow(struct services *s, int64_t broker_id, crk_error *err) {
    CRK_ASSERT(broker_id != MASTER_BROKER_ID);
    role_set_master_range(s->role, 0, 0);
    role_set_may_write(s->role, false);
    role_set_claim(s->role, (struct claim){.broker_id = broker_id});
    registration_renew(s->registration);
    await_requests_under_way(s->loops);
    duties_stop(s);
    if (!store_is_copy(s->store)) store_stop_writing(s->store);
    return start_following(s, err);
}

static void rest_for_group(void *context) {
    struct services *s = context;
    role_set_may_write(s->role, false);
    await_requests_under_way(s->loops);
    duties_stop(s);
}

static int lead_for_group(void *context, crk_error *err) {
    return start_appending(context, PURPOSE_SERVE, err);
}

static int follow_for_group(void *context, crk_error *err) {
    struct services *s = context;
    return services_follow(s, config_broker_id(s->config), err);
}

struct group_duties duties_for_group(struct services *s) {
    return (struct group_duties){s, rest_for_group, lead_for_group, follow_for_group};
}
