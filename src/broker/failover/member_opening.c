/* Opening an epoch: the Raft leader fences the members, and appoints one of those that reply.
 *
 * Raft only keeps openers from getting in each other's way. An epoch has one master even if two
 * open it, because a member replies only to the opener that raised its promise. */
#include "broker/failover/member_internal.h"

enum {
    EPOCHS_PER_TERM = 65536,
    /* For the replies of members that are heard but not needed: one may be the better choice. */
    STRAGGLER_MS = 2 * MEMBER_STATUS_MS,
    /* An opening gets longer each time, or slow disks would never finish one. */
    PATIENCE_MS = 1000,
    PATIENCE_DOUBLINGS_MAX = 3,
};

struct reply {
    int member;
    uint64_t incarnation;
    struct position position;
    int64_t confirm;
    bool suspect, damaged;
    uint8_t resignations;
};

struct replies {
    struct reply list[MEMBERS_MAX];
    int count, sound; /* Sound is not suspect. */
    int successor;
    bool awaited; /* Another may yet come. */
};

static bool is_present(const struct member *m, int peer) {
    return peer != m->self && member_hears(m, peer) &&
           state_takes_part(m->peers[peer].status.state);
}

/* A majority of sound logs includes one that holds whatever was confirmed. So do all the logs. */
static bool are_enough(const struct member *m, int count, int sound) {
    return sound >= member_majority(m) || count == m->count;
}

bool member_could_elect(const struct member *m) {
    int count = 1, sound = !m->record.suspect;
    for (int i = 0; i < m->count; i++) {
        if (!is_present(m, i)) continue;
        count++;
        sound += !m->peers[i].status.suspect;
    }
    return are_enough(m, count, sound);
}

/* A master that anybody hears stays: it stands down by itself if it has no majority. */
static bool should_open(const struct member *m) {
    if (!m->raft_leader || m->now_ms < m->next_opening_ms) return false;
    if (member_live_master(m) != MEMBER_NONE) return false;
    for (int i = 0; i < m->count; i++) {
        const struct member_status *s = &m->peers[i].status;
        if (is_present(m, i) && (s->hears_master || s->term > m->term)) return false;
    }
    return member_could_elect(m);
}

/* Promises can be ahead of the term, when members have lost their terms with their disks. */
static int64_t next_epoch(const struct member *m) {
    int64_t highest = MIN(m->term, MESSAGE_NUMBER_MAX / EPOCHS_PER_TERM) * EPOCHS_PER_TERM;
    for (int i = 0; i < m->count; i++) highest = MAX(highest, m->peers[i].status.promise);
    return MAX(highest, m->record.promise) + 1;
}

static bool accept_fence(struct member *m, int64_t epoch, uint64_t opener) {
    if (!member_promise(m, epoch, "a new master is being chosen")) return false;
    m->fenced_by = opener;
    return true;
}

static void open_epoch(struct member *m) {
    if (next_epoch(m) > MESSAGE_NUMBER_MAX) return; /* Its record could not be read again. */
    if (!accept_fence(m, next_epoch(m), m->nonce.incarnation)) return;
    m->opening = (struct member_opening){.active = true, .began_ms = m->now_ms};
    m->next_opening_ms = m->now_ms + ((uint64_t)PATIENCE_MS << m->failed_openings);
    if (m->failed_openings < PATIENCE_DOUBLINGS_MAX) m->failed_openings++;
}

void member_answer_opening(struct member *m, const struct member_status *opener) {
    if (opener->promise > m->record.promise && opener->term >= m->term) {
        if (accept_fence(m, opener->promise, opener->nonce.incarnation))
            m->next_opening_ms = m->now_ms + PATIENCE_MS;
    } else if (opener->promise == m->record.promise && m->fenced_by == opener->nonce.incarnation &&
               opener->appointee == m->nonce.incarnation) {
        member_take_office(m);
    }
}

static void add_reply(struct replies *replies, struct reply reply, int successor) {
    replies->list[replies->count++] = reply;
    replies->sound += !reply.suspect;
    if (successor != MEMBER_NONE) replies->successor = successor;
}

static void gather(const struct member *m, struct replies *replies) {
    *replies = (struct replies){.successor = MEMBER_NONE};
    struct reply own = {m->self,           m->nonce.incarnation, member_position(m), m->confirm,
                        m->record.suspect, m->record.damaged,    m->resignations};
    add_reply(replies, own, m->successor);
    for (int i = 0; i < m->count; i++) {
        const struct member_status *s = &m->peers[i].status;
        if (!is_present(m, i)) continue;
        struct reply reply = {i,          s->nonce.incarnation, s->position,    s->confirm,
                              s->suspect, s->damaged,           s->resignations};
        if (s->promise == m->record.promise && s->fenced_by == m->nonce.incarnation)
            add_reply(replies, reply, s->successor);
        else
            replies->awaited = true;
    }
}

/* A log with a hole is a lost log, however long: while only a minority has lost data, a whole one
 * has all that was confirmed. If the damaged member knows better, its hole is the smaller loss. */
static bool outranks(const struct reply *reply, const struct reply *candidate) {
    if (reply->damaged && !candidate->damaged && reply->confirm <= candidate->position.end)
        return false;
    return position_compare(reply->position, candidate->position) > 0;
}

/* Whether it is the highest of some set of replies that is enough. While the sound ones are enough,
 * a suspect's position counts for nothing. */
static bool is_eligible(const struct member *m, const struct replies *replies,
                        const struct reply *candidate) {
    if (candidate->suspect && replies->sound >= member_majority(m)) return false;
    int count = 0, sound = 0;
    for (int i = 0; i < replies->count; i++) {
        if (outranks(&replies->list[i], candidate)) continue;
        count++;
        sound += !replies->list[i].suspect;
    }
    return are_enough(m, count, sound);
}

/* The last of these keeps master and Raft leader apart, so that the master's death costs no
 * election of a leader. */
static bool is_better(const struct member *m, int successor, const struct reply *a,
                      const struct reply *b) {
    if (a->damaged != b->damaged) return b->damaged;
    if (a->member == successor || b->member == successor) return a->member == successor;
    if (a->resignations != b->resignations) return a->resignations < b->resignations;
    int order = position_compare(a->position, b->position);
    if (order != 0) return order > 0;
    if (a->member == m->preferred || b->member == m->preferred) return a->member == m->preferred;
    return b->member == m->self;
}

static const struct reply *choose(const struct member *m, const struct replies *replies) {
    const struct reply *best = NULL;
    for (int i = 0; i < replies->count; i++) {
        const struct reply *reply = &replies->list[i];
        if (!is_eligible(m, replies, reply)) continue;
        if (best == NULL || is_better(m, replies->successor, reply, best)) best = reply;
    }
    return best;
}

static void appoint(struct member *m) {
    struct replies replies;
    gather(m, &replies);
    if (replies.awaited && m->now_ms < m->opening.began_ms + STRAGGLER_MS) return;
    const struct reply *chosen = choose(m, &replies);
    if (chosen == NULL) return;
    m->opening.appointee = chosen->incarnation;
    member_has_news(m);
    if (chosen->member == m->self) member_take_office(m);
}

void member_coordinate(struct member *m) {
    if (m->opening.active && m->opening.appointee == 0) appoint(m);
    if (state_takes_part(m->state) && should_open(m)) open_epoch(m);
}
