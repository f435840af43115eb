#include "audit.h"

void audit_vouch(struct node *n, int64_t epoch, int end) {
    if (n->dying) return;
    for (int i = end - 1; i >= n->disk.min && n->vouched_in[i] < epoch; i--)
        n->vouched_in[i] = epoch;
}

void audit_office(struct node *master, int64_t epoch) {
    struct world *w = master->world;
    for (struct node *n = w->nodes; n < w->nodes + w->count; n++)
        if (n == master || (n->promise >= epoch && n->disk.saved_size > 0))
            n->bound_epoch = MAX(n->bound_epoch, epoch);
}

static void audit_log(struct node *n) {
    struct oracle *o = &n->world->oracle;
    for (int i = oracle_first_missing(o, &n->disk, o->end); i < o->end; i++)
        if (n->vouched_in[i] >= o->confirmed_in[i] && n->vouched_in[i] > 0)
            oracle_fail(o, "unsafe: n%d is trusted without the message that it held at %jd", n->id,
                        offset_of(i));
}

static void audit_table(struct node *n) {
    struct world *w = n->world;
    const struct epochs *table = member_epochs(n->process.member);
    for (int i = n->disk.min; i < n->disk.end; i++) {
        size_t reached = epochs_reached(table, offset_of(i));
        int64_t epoch = reached > 0 ? table->entries[reached - 1].epoch : 0;
        if (epoch != w->written_in[n->disk.records[i] & (RECORD_DAMAGED - 1)])
            oracle_fail(&w->oracle, "unsafe: n%d has the wrong epoch for the message at %jd", n->id,
                        offset_of(i));
    }
}

void audit_member(struct node *n) {
    struct member_view view;
    member_view(n->process.member, &view);
    const struct member_report *own = &view.members[n->id];
    if (own->state == MEMBER_FAILED) return;
    n->promise = own->state == MEMBER_BLANK ? 0 : own->promise;
    if (own->state != MEMBER_BLANK && own->promise < n->bound_epoch)
        oracle_fail(&n->world->oracle, "unsafe: n%d has forgotten that it promised epoch %jd",
                    n->id, n->bound_epoch);
    if (n->process.wiped_ms == 0 &&
        epochs_last(member_epochs(n->process.member)).start > offset_of(n->disk.end))
        oracle_fail(&n->world->oracle, "unsafe: n%d has an epoch past its log's end", n->id);
    if (own->suspect) return;
    audit_log(n);
    audit_table(n);
}
