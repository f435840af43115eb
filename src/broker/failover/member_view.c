/* What a member knows, for operators and for refusals. */
#include "broker/failover/member_internal.h"

enum member_state member_state(const struct member *m) {
    return m->state;
}

const struct epochs *member_epochs(const struct member *m) {
    return &m->record.epochs;
}

static void report_on(const struct member *m, int peer, struct member_report *report) {
    const struct member_status *s = &m->peers[peer].status;
    bool own = peer == m->self;
    report->heard = member_hears(m, peer);
    report->state = own ? m->state : s->state;
    report->suspect = own ? m->record.suspect : s->suspect;
    report->promise = own ? m->record.promise : s->promise;
    report->position = own ? member_position(m) : s->position;
    report->held = state_is_master(m->state) ? m->office.members[peer].held : -1;
    report->addresses = s->addresses;
}

void member_view(const struct member *m, struct member_view *view) {
    int master = member_live_master(m);
    *view = (struct member_view){.self = m->self,
                                 .count = m->count,
                                 .master = master,
                                 .epoch = master != MEMBER_NONE ? m->record.promise : 0,
                                 .confirm = m->confirm,
                                 .term = m->term,
                                 .raft_leader = m->raft_leader};
    for (int i = 0; i < m->count; i++) report_on(m, i, &view->members[i]);
}

static int count_reached(const struct member *m) {
    int count = 0;
    for (int i = 0; i < m->count; i++)
        count += member_hears(m, i) && m->peers[i].status.state != MEMBER_FAILED;
    return count;
}

static void explain_no_master(const struct member *m, struct buf *out) {
    int reached = count_reached(m);
    if (reached < member_majority(m))
        buf_printf(out, "only %d of the group's %d members can be reached, which is no majority",
                   reached, m->count);
    else if (reached < m->count && (m->state == MEMBER_BLANK || !member_could_elect(m)))
        buf_printf(out,
                   "only %d of the group's %d members can be reached, and all are needed while %s "
                   "new or may have lost data",
                   reached, m->count, m->state == MEMBER_BLANK ? "this one is" : "some are");
    else
        buf_add_text(out, "the group is electing a master");
}

void member_explain(const struct member *m, struct buf *out) {
    int master = member_live_master(m);
    if (m->state == MEMBER_OPEN) return;
    if (m->state == MEMBER_FAILED)
        buf_printf(out, "this member's disk has failed: %s", m->failure);
    else if (m->state == MEMBER_DRAINING)
        buf_add_text(out, "the master is handing over to another member");
    else if (m->state == MEMBER_LEADING)
        buf_add_text(out, "the new master is waiting for a majority of the group to catch up");
    else if (master != MEMBER_NONE)
        buf_printf(out, "this member is not the master, which is %s",
                   m->peers[master].status.addresses.rpc);
    else
        explain_no_master(m, out);
}
