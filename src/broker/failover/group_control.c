/* group_control.c: the loop of the election port. It gives the member its time, the others'
 * statuses, and Raft's outcome. */
#include "broker/failover/group_internal.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "store/confirm.h"

enum { ESCAPE_PERIOD_MS = 30000 }; /* In case every disk is failing. */

static struct loop *loop_of(struct failover *f) {
    return loops_at(f->control.loops, 0);
}

static bool save_ballot(void *context, struct ballot ballot) {
    struct failover *f = context;
    crk_error err;
    if (state_file_save_ballot(f->file, ballot, &err) == CRK_OK) return true;
    log_limited(LOG_LEVEL_ERROR, "cannot take part in an election: %s", err.message);
    return false;
}

static void send_vote(void *context, int to, struct slice message) {
    struct failover *f = context;
    if (!f->silent) mesh_send(f->control.mesh, to, MESH_ELECTION, message);
}

static void begin_voting(struct failover *f, uint64_t spent_term) {
    struct election_options options = {.count = f->peers.count,
                                       .self = f->peers.self,
                                       .ballot = f->control.ballot,
                                       .seed = group_random(),
                                       .host = {save_ballot, send_vote, f}};
    if (spent_term > 0 && spent_term >= options.ballot.term)
        options.ballot = (struct ballot){spent_term, f->peers.self};
    crk_error err;
    if (election_create(&options, clock_monotonic_ms(), &f->control.election, &err) != CRK_OK)
        log_limited(LOG_LEVEL_ERROR, "cannot take part in an election: %s", err.message);
}

/* Under the lock, after every event. */
static void reconcile(struct failover *f) {
    struct control *c = &f->control;
    int64_t spent_term = 0;
    bool may_vote = member_may_vote(f->member, &spent_term);
    if (may_vote && c->election == NULL) begin_voting(f, (uint64_t)spent_term);
    if (!may_vote) {
        election_free(c->election);
        c->election = NULL;
    }
    if (c->election == NULL) return;
    struct election_view view = election_view(c->election);
    if (view.term == c->told.term && view.leading == c->told.leading) return;
    c->told = view;
    member_raft(f->member, (int64_t)view.term, view.leading);
}

static int on_message(void *context, int from, enum mesh_channel channel, struct slice message,
                      crk_error *err) {
    struct failover *f = context;
    struct election *election = f->control.election;
    int status = CRK_OK;
    if (channel == MESH_ELECTION && election != NULL)
        status = election_receive(election, from, message, clock_monotonic_ms(), err);
    group_lock(f);
    if (channel == MESH_CONTROL)
        status = member_receive(f->member, from, message, clock_monotonic_ms(), err);
    reconcile(f);
    group_unlock(f);
    return status;
}

static void on_lost(void *context, int peer) {
    struct failover *f = context;
    if (f->control.election != NULL)
        election_suspect(f->control.election, peer, clock_monotonic_ms());
    group_lock(f);
    member_peer_lost(f->member, peer);
    reconcile(f);
    group_unlock(f);
}

/* Its log is intact, so it stays a member, and stays the master if no other is ready. */
static void escape_disk_trouble(struct failover *f) {
    uint64_t now_ms = loop_now_ms(loop_of(f));
    crk_error err;
    if (now_ms < f->control.next_escape_ms || !store_has_disk_trouble(f->needs.store) ||
        group_hand_over(f, GROUP_NOBODY, &err) != CRK_OK)
        return;
    log_error("handing over, because this member's disk is failing");
    f->control.next_escape_ms = now_ms + ESCAPE_PERIOD_MS;
}

/* Under the lock. A fence or a handover would wait for the same disk, so the master only falls
 * silent, and the others replace it. Counting ticks leaves out any time that the process stood. */
static void watch_for_hanging_disk(struct failover *f) {
    struct control *c = &f->control;
    int64_t awaited = store_awaited_offset(f->needs.store);
    bool stuck = awaited != STORE_AWAITS_NOTHING && awaited == c->awaited;
    c->awaited = awaited;
    c->awaited_ms = stuck ? c->awaited_ms + MEMBER_TICK_MS : 0;
    bool hangs = c->awaited_ms >= MAX(f->needs.config->sync_flush_timeout_ms, MEMBER_SILENCE_MS);
    if (hangs && !f->silent)
        log_error("leaving the others to elect a master, because this member's disk hangs");
    f->silent = hangs;
}

static void on_tick(struct timer *timer) {
    struct failover *f = CONTAINER_OF(timer, struct failover, control.tick);
    if (f->control.election != NULL) election_tick(f->control.election, clock_monotonic_ms());
    group_lock(f);
    host_check_store(f);
    watch_for_hanging_disk(f);
    host_report_held(f);
    reconcile(f);
    member_tick(f->member, clock_monotonic_ms());
    f->changed = true;
    group_unlock(f);
    escape_disk_trouble(f);
    timer_start(timer, loop_of(f), MEMBER_TICK_MS);
}

static void on_held(struct task *task) {
    struct failover *f = CONTAINER_OF(task, struct failover, control.held_notice);
    f->control.held_notice_posted = false;
    group_lock(f);
    if (!f->stopped) host_report_held(f);
    group_unlock(f);
}

/* Under SYNC_FLUSH the master's own sync may be the last of a majority. The store holds a lock
 * that comes after the group's, so the news goes by way of the loop. */
static void on_synced(void *context) {
    struct failover *f = context;
    if (f->lead_epoch == NO_EPOCH) return;
    if (!atomic_exchange(&f->control.held_notice_posted, true))
        loop_post(loop_of(f), &f->control.held_notice);
}

int control_open(struct failover *f, struct ballot ballot, crk_error *err) {
    struct control *c = &f->control;
    c->ballot = ballot;
    c->tick.fire = on_tick;
    c->held_notice.run = on_held;
    if (loops_create(1, &c->loops, err) != CRK_OK) return err->code;
    struct mesh_options options = {f->needs.config, &f->peers, on_message, on_lost, f};
    if (mesh_open(loop_of(f), &options, &c->mesh, err) != CRK_OK) return err->code;
    member_raft(f->member, (int64_t)ballot.term, false);
    return CRK_OK;
}

void control_start(struct failover *f) {
    store_observe_syncs(f->needs.store, on_synced, f);
    timer_start(&f->control.tick, loop_of(f), 0);
    loops_start(f->control.loops);
}

static void close_port(void *context) {
    struct failover *f = context;
    timer_stop(&f->control.tick);
    group_lock(f);
    f->stopped = true;
    member_disk_failed(f->member, "the broker is stopping");
    group_unlock(f);
    mesh_close(f->control.mesh);
    f->control.mesh = NULL;
}

void control_stop(struct failover *f) {
    store_observe_syncs(f->needs.store, NULL, NULL);
    loop_call(loop_of(f), close_port, f);
}

void control_free(struct failover *f) {
    struct control *c = &f->control;
    if (c->loops == NULL) return;
    mesh_close(c->mesh); /* Still open only if the loop never ran. */
    loops_stop(c->loops);
    loops_free(c->loops);
    election_free(c->election);
}
