#include "broker/failover/member_internal.h"

#include <stdio.h>
#include <stdlib.h>

void member_withdraw(struct member *m, const char *cause) {
    if (m->state == MEMBER_FOLLOWING || state_is_master(m->state)) {
        m->state = MEMBER_WAITING;
        m->host.fence(m->host.context, cause);
    }
    m->fenced_by = 0;
    m->opening = (struct member_opening){0};
    m->following = (struct member_following){.master = MEMBER_NONE};
    member_has_news(m);
}

void member_disk_failed(struct member *m, const char *cause) {
    if (m->state == MEMBER_FAILED) return;
    snprintf(m->failure, sizeof m->failure, "%.*s", (int)sizeof m->failure - 1, cause);
    member_withdraw(m, cause);
    m->state = MEMBER_FAILED;
    member_settle(m);
}

int member_fail(struct member *m, const crk_error *err) {
    member_disk_failed(m, err->message);
    return err->code;
}

static int write_record(struct member *m, crk_error *err) {
    m->scratch.size = 0;
    member_record_encode(&m->record, &m->scratch);
    return m->host.save(m->host.context, buf_slice(&m->scratch), err);
}

int member_save(struct member *m, crk_error *err) {
    member_has_news(m);
    return write_record(m, err) == CRK_OK ? CRK_OK : member_fail(m, err);
}

int member_flush(struct member *m, crk_error *err) {
    return m->host.flush(m->host.context, err) == CRK_OK ? CRK_OK : member_fail(m, err);
}

bool member_promise(struct member *m, int64_t epoch, const char *cause) {
    CRK_ASSERT(epoch >= m->record.promise);
    member_withdraw(m, cause);
    if (epoch == m->record.promise) return true;
    m->record.promise = epoch;
    crk_error err;
    return member_save(m, &err) == CRK_OK;
}

void member_join_epoch(struct member *m, enum member_state state) {
    CRK_ASSERT(m->state == MEMBER_WAITING);
    m->state = state;
    m->fenced_by = 0;
    m->successor = MEMBER_NONE;
    m->opening = (struct member_opening){0};
    m->next_opening_ms = 0;
    m->failed_openings = 0;
    member_has_news(m);
}

void member_raise_confirm(struct member *m, int64_t offset) {
    if (offset <= m->confirm) return;
    m->confirm = offset;
    m->host.confirm(m->host.context, offset);
}

struct position member_position(const struct member *m) {
    if (m->wiping || m->state == MEMBER_FAILED) return (struct position){0};
    return (struct position){epochs_last(&m->record.epochs).epoch, member_log(m).end};
}

/* Entries past the log's end are left by a crash between a cut and its trim, or by a wipe. They go
 * durably, or they would seem valid again once the log has grown. */
static int resume(struct member *m, const struct member_options *options, crk_error *err) {
    struct member_record *record = &m->record;
    if (member_record_decode(options->record, record, err) != CRK_OK) return err->code;
    struct member_record before = *record;
    struct member_log log = member_log(m);
    record->epochs.count = epochs_reached(&record->epochs, log.end);
    record->suspect |= options->lost_writes || options->damaged;
    record->damaged = (record->damaged || options->damaged) && log.min < log.end;
    m->state = MEMBER_WAITING;
    bool same = record->epochs.count == before.epochs.count && record->suspect == before.suspect &&
                record->damaged == before.damaged;
    return same ? CRK_OK : write_record(m, err);
}

int member_create(const struct member_options *options, const struct member_host *host,
                  uint64_t now_ms, struct member **member, crk_error *err) {
    CRK_ASSERT(options->self >= 0 && options->self < options->count);
    CRK_ASSERT(options->count <= MEMBERS_MAX && options->incarnation != 0);
    struct member *m = mem_alloc(sizeof *m);
    m->host = *host;
    m->self = options->self;
    m->count = options->count;
    m->preferred = options->preferred;
    m->nonce.incarnation = options->incarnation;
    m->record = (struct member_record){.suspect = true, .damaged = options->damaged};
    m->state = MEMBER_BLANK;
    m->confirm = member_log(m).readable;
    m->now_ms = now_ms;
    m->successor = m->following.master = MEMBER_NONE;
    m->peers[m->self].status.addresses = options->addresses;
    if (options->record.size > 0 && resume(m, options, err) != CRK_OK) {
        member_free(m);
        return err->code;
    }
    *member = m;
    return CRK_OK;
}

void member_free(struct member *m) {
    if (m == NULL) return;
    epochs_free(&m->record.epochs);
    epochs_free(&m->greeting.epochs);
    buf_free(&m->scratch);
    free(m);
}

void member_raft(struct member *m, int64_t term, bool leader) {
    if (term == m->term && leader == m->raft_leader) return;
    m->term = term;
    m->raft_leader = leader;
    m->opening = (struct member_opening){0};
    member_has_news(m);
    member_settle(m);
}

bool member_may_vote(const struct member *m, int64_t *spent_term) {
    *spent_term = m->record.spent_term;
    return state_takes_part(m->state);
}

void member_damaged(struct member *m) {
    if (m->record.damaged || m->wiping || m->state == MEMBER_FAILED) return;
    m->record.suspect = m->record.damaged = true;
    if (m->state == MEMBER_BLANK) return; /* A record would end its asking, after a restart. */
    member_withdraw(m, "its log is damaged");
    crk_error err;
    if (member_save(m, &err) == CRK_OK) member_settle(m);
}
