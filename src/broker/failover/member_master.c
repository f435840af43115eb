/* The master: taking office, confirming, and leaving office. */
#include "broker/failover/member_internal.h"

/* Between a handover's last confirmation and its fence, for the sends to be answered. */
enum { LAST_ANSWERS_MS = MEMBER_TICK_MS };

static void advance_confirm(struct member *m) {
    const struct member_copyist *members = m->office.members;
    int64_t confirm = -1;
    for (int i = 0; i < m->count; i++) {
        int holders = 0;
        for (int j = 0; j < m->count; j++) holders += members[j].held >= members[i].held;
        if (holders >= member_majority(m)) confirm = MAX(confirm, members[i].held);
    }
    if (confirm < epochs_last(&m->record.epochs).start) return;
    member_raise_confirm(m, confirm);
    if (m->state != MEMBER_LEADING) return;
    m->state = MEMBER_OPEN;
    m->resignations = 0;
    member_has_news(m);
    m->host.open(m->host.context, m->record.promise);
}

static int begin_epoch(struct member *m, struct epoch_entry entry, crk_error *err) {
    if (m->record.epochs.count == EPOCHS_MAX) {
        error_set(err, CRK_ELIMIT, "the group has had %d masters, which is the limit", EPOCHS_MAX);
        return member_fail(m, err);
    }
    if (member_flush(m, err) != CRK_OK) return err->code;
    epochs_add(&m->record.epochs, entry);
    m->record.suspect = m->record.damaged = false;
    return member_save(m, err);
}

void member_take_office(struct member *m) {
    CRK_ASSERT(m->state == MEMBER_WAITING);
    if (m->wiping) return;
    struct epoch_entry entry = {m->record.promise, member_log(m).end};
    crk_error err;
    if (begin_epoch(m, entry, &err) != CRK_OK) return;
    member_join_epoch(m, MEMBER_LEADING);
    m->office = (struct member_office){0};
    for (int i = 0; i < m->count; i++) m->office.members[i].held = i == m->self ? entry.start : -1;
    m->host.lead(m->host.context, entry.epoch, entry.start);
    advance_confirm(m);
}

/* A follower sends no acks while it re-seeds, which may take long. Standing down would only make it
 * start again. */
void member_hear_follower(struct member *m, int peer) {
    const struct member_status *s = &m->peers[peer].status;
    if (s->state == MEMBER_FOLLOWING && s->promise == m->record.promise && s->streaming)
        m->office.members[peer].contact_ms = m->now_ms;
}

static bool has_majority(const struct member *m) {
    int count = 0;
    for (int i = 0; i < m->count; i++)
        count += i == m->self || m->now_ms < m->office.members[i].contact_ms + MEMBER_MAJORITY_MS;
    return count >= member_majority(m);
}

/* Its own epoch gives it the highest position. Without the count it would be appointed again and
 * again, alone or in turn with another, even if no follower can reach its stream. */
static void resign(struct member *m, const char *cause) {
    if (m->resignations < UINT8_MAX) m->resignations++;
    member_withdraw(m, cause);
}

static bool is_drained(const struct member *m) {
    int64_t end = member_log(m).end;
    return m->confirm >= end &&
           (m->successor == MEMBER_NONE || m->office.members[m->successor].held >= end);
}

void member_tick_office(struct member *m) {
    struct member_office *office = &m->office;
    for (int i = 0; i < m->count && !office->timed; i++) office->members[i].contact_ms = m->now_ms;
    office->timed = true;
    if (!has_majority(m))
        resign(m, "it has lost touch with a majority of the group");
    else if (m->state == MEMBER_DRAINING && m->now_ms >= office->resign_ms)
        resign(m, "it has handed mastership over");
    else if (m->state == MEMBER_DRAINING && is_drained(m))
        office->resign_ms = MIN(office->resign_ms, m->now_ms + LAST_ANSWERS_MS);
}

static bool could_succeed(const struct member *m, int peer) {
    const struct member_status *s = &m->peers[peer].status;
    return peer != m->self && member_hears(m, peer) && s->state == MEMBER_FOLLOWING &&
           s->promise == m->record.promise && !s->suspect && m->office.members[peer].held >= 0;
}

static int check_successor(const struct member *m, int successor, crk_error *err) {
    if (successor < MEMBER_NONE || successor >= m->count)
        return crk_fail(err, CRK_EINVAL, "the group has no such member");
    if (successor == m->self) return crk_fail(err, CRK_EINVAL, "that member is the master already");
    for (int i = 0; i < m->count; i++)
        if ((successor == i || successor == MEMBER_NONE) && could_succeed(m, i)) return CRK_OK;
    if (successor == MEMBER_NONE)
        return crk_fail(err, CRK_EBUSY, "no other member has caught up with the master");
    if (!member_hears(m, successor))
        return crk_fail(err, CRK_EBUSY, "the master cannot reach that member");
    return crk_fail(err, CRK_EBUSY, "that member has not caught up with the master");
}

int member_hand_over(struct member *m, int successor, crk_error *err) {
    if (m->state == MEMBER_DRAINING) return crk_fail(err, CRK_EBUSY, "a handover is under way");
    if (m->state != MEMBER_OPEN) return crk_fail(err, CRK_EREADONLY, "this is not the master");
    if (check_successor(m, successor, err) != CRK_OK) return err->code;
    if (!member_could_elect(m))
        return crk_fail(err, CRK_EBUSY, "too few members have caught up to elect another master");
    m->state = MEMBER_DRAINING;
    m->successor = successor;
    m->office.resign_ms = m->now_ms + MEMBER_DRAIN_MS;
    m->host.drain(m->host.context);
    member_has_news(m);
    member_settle(m);
    return CRK_OK;
}

static int admit(struct member *m, const struct member_hello *hello, crk_error *err) {
    if (hello->from >= m->count || hello->from == m->self)
        return crk_fail(err, CRK_EPROTO, "the follower is no other member of this group");
    if (state_is_master(m->state) && hello->promise > m->record.promise) {
        member_withdraw(m, "a newer epoch has begun");
        member_settle(m);
    }
    if (!state_is_master(m->state)) return crk_fail(err, CRK_EBUSY, "this is not the master");
    if (hello->promise != m->record.promise)
        return crk_fail(err, CRK_EBUSY, "the follower has yet to learn of epoch %jd",
                        (intmax_t)m->record.promise);
    return CRK_OK;
}

int member_greet(struct member *m, struct slice hello, struct member_stream *stream,
                 struct buf *greeting, crk_error *err) {
    struct member_hello h;
    if (member_hello_decode(hello, &h, err) != CRK_OK || admit(m, &h, err) != CRK_OK)
        return err->code;
    *stream = (struct member_stream){h.from, m->record.promise, ++m->streams};
    m->office.members[h.from].stream = stream->id;
    m->office.members[h.from].held = -1; /* It may be back with less. */
    struct member_greeting g = {h.nonce, member_log(m).end, m->record.epochs};
    member_greeting_encode(&g, greeting);
    return CRK_OK;
}

int member_acked(struct member *m, const struct member_stream *stream, struct position held,
                 crk_error *err) {
    CRK_ASSERT(stream->peer >= 0 && stream->peer < m->count);
    struct member_copyist *follower = &m->office.members[stream->peer];
    if (!state_is_master(m->state) || stream->epoch != m->record.promise ||
        stream->id != follower->stream)
        return crk_fail(err, CRK_EBUSY, "a newer epoch or stream has replaced this stream");
    if (held.epoch > stream->epoch || held.end > member_log(m).end)
        return crk_fail(err, CRK_EPROTO, "the follower acknowledges more than the master has");
    follower->contact_ms = m->now_ms;
    if (held.epoch != stream->epoch || held.end <= follower->held) return CRK_OK;
    follower->held = held.end;
    advance_confirm(m);
    if (m->status_due_ms == 0) member_settle(m);
    return CRK_OK;
}

void member_held(struct member *m, int64_t epoch, int64_t offset) {
    struct member_copyist *own = &m->office.members[m->self];
    if (!state_is_master(m->state) || epoch != m->record.promise || offset <= own->held) return;
    own->held = offset;
    advance_confirm(m);
}

int64_t member_confirm_offset(const struct member *m) {
    return m->state == MEMBER_OPEN || m->state == MEMBER_DRAINING ? m->confirm : 0;
}
