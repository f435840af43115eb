/* Statuses, out and in, and the passing of time. */
#include "broker/failover/member_internal.h"

enum {
    /* After so long without an event the process was stopped, and what it knows is stale. */
    PAUSE_MS = MEMBER_SILENCE_MS / 2,
    AFTER_PAUSE_MS = 3 * MEMBER_STATUS_MS,
    /* One is not enough. An opener can get its last reply from a member that has already answered,
     * appoint a master, and lose its own disk before it answers in turn. */
    ASKING_ROUNDS = 2,
};

int member_live_master(const struct member *m) {
    if (state_is_master(m->state)) return m->self;
    int master = m->following.master;
    return master != MEMBER_NONE && member_hears(m, master) ? master : MEMBER_NONE;
}

/* A failed member's promise may not have been saved, so it reports none. */
static void describe(const struct member *m, struct member_status *s) {
    s->nonce = m->nonce;
    s->term = m->term;
    s->state = m->state;
    s->promise = state_takes_part(m->state) ? m->record.promise : 0;
    s->position = member_position(m);
    s->confirm = m->confirm;
    s->suspect = m->record.suspect;
    s->damaged = m->record.damaged;
    s->streaming = m->following.greeted || m->wiping;
    s->hears_master = member_live_master(m) != MEMBER_NONE;
    s->resignations = m->resignations;
    s->successor = m->successor;
    s->opening = m->opening.active;
    s->fenced_by = m->fenced_by;
    s->appointee = m->opening.appointee;
}

static void tell_all(struct member *m) {
    struct member_status *own = &m->peers[m->self].status;
    describe(m, own);
    own->sequence++;
    m->status_due_ms = m->now_ms + MEMBER_STATUS_MS;
    for (int to = 0; to < m->count; to++) {
        if (to == m->self) continue;
        own->echo = m->peers[to].status.nonce;
        m->scratch.size = 0;
        member_status_encode(own, &m->scratch);
        m->host.send(m->host.context, to, buf_slice(&m->scratch));
    }
}

static bool all_have_answered(const struct member *m) {
    for (int i = 0; i < m->count; i++)
        if (i != m->self && !m->peers[i].answered) return false;
    return true;
}

static void end_round_of_asking(struct member *m) {
    for (int i = 0; i < m->count; i++) m->peers[i].answered = false;
    member_has_news(m);
    crk_error err;
    if (++m->nonce.count == ASKING_ROUNDS && member_save(m, &err) == CRK_OK)
        m->state = MEMBER_WAITING;
}

void member_settle(struct member *m) {
    if (m->state == MEMBER_BLANK && all_have_answered(m)) end_round_of_asking(m);
    if (state_takes_part(m->state)) member_coordinate(m);
    bool hears_master = member_live_master(m) != MEMBER_NONE;
    if (m->now_ms >= m->status_due_ms || hears_master != m->peers[m->self].status.hears_master)
        tell_all(m);
}

static void pass_time(struct member *m, uint64_t now_ms) {
    if (now_ms >= m->now_ms + PAUSE_MS)
        m->next_opening_ms = MAX(m->next_opening_ms, now_ms + AFTER_PAUSE_MS);
    m->now_ms = MAX(m->now_ms, now_ms);
}

void member_tick(struct member *m, uint64_t now_ms) {
    pass_time(m, now_ms);
    if (state_is_master(m->state)) member_tick_office(m);
    member_settle(m);
}

/* Whatever a blank member once promised or voted for, the member that asked it to still knows. */
static void take_answer(struct member *m, struct member_peer *peer) {
    const struct member_status *s = &peer->status;
    if (s->state == MEMBER_FAILED || !nonce_equal(s->echo, m->nonce)) return;
    peer->answered = true;
    m->record.promise = MAX(m->record.promise, s->promise);
    m->record.spent_term = MAX(m->record.spent_term, s->term);
}

static void hear_master(struct member *m, int from, const struct member_status *s) {
    if (s->promise == 0) return; /* No master has the epoch from before the group. */
    if (s->promise < m->record.promise || state_is_master(m->state)) return;
    if (s->promise > m->record.promise || m->following.master != from) member_follow(m, from);
    if (s->state == MEMBER_OPEN) m->resignations = 0;
}

static void react(struct member *m, int from, const struct member_status *s) {
    if (state_is_master(m->state) && s->promise > m->record.promise)
        member_withdraw(m, "a newer epoch has begun");
    if (from == m->following.master && !state_is_master(s->state))
        member_withdraw(m, "the master has left office");
    if (state_is_master(s->state))
        hear_master(m, from, s);
    else if (s->opening)
        member_answer_opening(m, s);
    else if (state_is_master(m->state))
        member_hear_follower(m, from);
}

static bool is_overtaken(const struct member_status *s, const struct member_status *latest) {
    return s->nonce.incarnation == latest->nonce.incarnation && s->sequence <= latest->sequence;
}

int member_receive(struct member *m, int from, struct slice status, uint64_t now_ms,
                   crk_error *err) {
    CRK_ASSERT(from >= 0 && from < m->count && from != m->self);
    struct member_peer *peer = &m->peers[from];
    struct member_status s;
    if (member_status_decode(status, &s, err) != CRK_OK) return err->code;
    pass_time(m, now_ms);
    if (is_overtaken(&s, &peer->status)) return CRK_OK;
    if (!nonce_equal(s.nonce, peer->status.nonce)) member_has_news(m);
    peer->status = s;
    peer->heard_until_ms = m->now_ms + MEMBER_SILENCE_MS;
    if (m->state == MEMBER_BLANK)
        take_answer(m, peer);
    else if (m->state != MEMBER_FAILED)
        react(m, from, &peer->status);
    member_settle(m);
    return CRK_OK;
}

void member_peer_lost(struct member *m, int peer) {
    CRK_ASSERT(peer >= 0 && peer < m->count);
    m->peers[peer].heard_until_ms = 0;
    member_settle(m);
}
