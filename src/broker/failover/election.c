#include "broker/failover/election.h"

#ifdef CROCKET_HAVE_RAFT

#include <stdlib.h>

#include "broker/failover/election_raft.h"

#define NEVER UINT64_MAX

/* A turn may begin a tick late, and must still be over before the next. */
enum { TURN_MS = 2 * ELECTION_TICK_MS };

struct election {
    struct election_options options; /* Its ballot is the one that was last saved. */
    struct voter *voter;             /* NULL while it sits out. */
    int leader;
    bool campaigning;
    uint64_t resume_ms;  /* When sitting out ends. */
    uint64_t give_up_ms; /* When to stop waiting for a leader that is suspected, or NEVER. */
    uint64_t skipped_ms; /* How far the voter's clock is ahead of the host's. */
};

int election_check_available(crk_error *err) {
    (void)err;
    return CRK_OK;
}

static void stop_voter(struct election *e, uint64_t resume_ms) {
    voter_free(e->voter);
    e->voter = NULL;
    e->leader = ELECTION_NOBODY;
    e->campaigning = false;
    e->give_up_ms = NEVER;
    e->resume_ms = resume_ms;
}

static int start_voter(struct election *e, uint64_t now_ms, crk_error *err) {
    e->options.seed++;
    return voter_create(&e->options, now_ms + e->skipped_ms, &e->voter, err);
}

static bool is_voting(struct election *e, uint64_t now_ms) {
    crk_error ignored; /* It has started before, so only memory can be short: try again later. */
    if (e->voter == NULL && now_ms >= e->resume_ms) start_voter(e, now_ms, &ignored);
    return e->voter != NULL;
}

int election_create(const struct election_options *options, uint64_t now_ms,
                    struct election **election, crk_error *err) {
    CRK_ASSERT(options->count >= 3 && options->count <= ELECTION_MEMBERS_MAX);
    CRK_ASSERT(options->self >= 0 && options->self < options->count);
    struct election *e = mem_alloc(sizeof *e);
    *e = (struct election){.options = *options, .leader = ELECTION_NOBODY, .give_up_ms = NEVER};
    if (start_voter(e, now_ms, err) != CRK_OK) {
        free(e);
        return err->code;
    }
    *election = e;
    return CRK_OK;
}

void election_free(struct election *e) {
    if (e == NULL) return;
    voter_free(e->voter);
    free(e);
}

struct election_view election_view(const struct election *e) {
    return (struct election_view){.term = e->options.ballot.term,
                                  .leader = e->leader,
                                  .leading = e->leader == e->options.self};
}

static bool save(struct election *e, struct ballot ballot, uint64_t now_ms) {
    struct election_options *o = &e->options;
    if (ballot.term == o->ballot.term && ballot.vote == o->ballot.vote) return true;
    if (!o->host.save(o->host.context, ballot)) {
        stop_voter(e, now_ms + ELECTION_TIMEOUT_MS);
        return false;
    }
    o->ballot = ballot;
    return true;
}

static void carry_out(struct election *e, const struct voter_step *step, uint64_t now_ms) {
    const struct election_host *host = &e->options.host;
    if (!save(e, step->ballot, now_ms)) return;
    if (step->leader != e->leader) e->give_up_ms = NEVER;
    e->leader = step->leader;
    e->campaigning = step->campaigning;
    for (size_t i = 0; i < step->letter_count; i++) {
        uint8_t bytes[ELECTION_MESSAGE_SIZE];
        election_message_encode(&step->letters[i].message, bytes);
        host->send(host->context, step->letters[i].to, slice_of(bytes, sizeof bytes));
    }
}

void election_tick(struct election *e, uint64_t now_ms) {
    if (!is_voting(e, now_ms)) return;
    if (now_ms >= e->give_up_ms) {
        e->skipped_ms += 2 * (uint64_t)ELECTION_TIMEOUT_MS;
        e->give_up_ms = NEVER;
    }
    carry_out(e, voter_tick(e->voter, now_ms + e->skipped_ms), now_ms);
}

/* A pre-vote's reply names a term that may never begin. Given a late one, libraft 0.22 enters that
 * term, and so unseats a healthy leader. */
static bool is_stale_reply(const struct election *e, const struct election_message *m) {
    return m->kind == ELECTION_VOTE_REPLY &&
           (!e->campaigning || (m->pre_vote && m->term != e->options.ballot.term + 1));
}

static bool is_from_rival(const struct election *e, const struct election_message *m) {
    return m->kind == ELECTION_HEARTBEAT && e->leader == e->options.self &&
           m->term == e->options.ballot.term;
}

/* libraft has no call for stepping down, but it takes up whatever ballot it starts with. */
static void leave_term(struct election *e, uint64_t now_ms) {
    uint64_t next = e->options.ballot.term + 1;
    stop_voter(e, now_ms);
    if (next <= ELECTION_TERM_MAX)
        save(e, (struct ballot){.term = next, .vote = ELECTION_NOBODY}, now_ms);
}

int election_receive(struct election *e, int from, struct slice message, uint64_t now_ms,
                     crk_error *err) {
    struct election_message m;
    CRK_ASSERT(from >= 0 && from < e->options.count && from != e->options.self);
    if (election_message_decode(message, &m, err) != CRK_OK) return err->code;
    if (is_from_rival(e, &m)) leave_term(e, now_ms);
    if (m.kind == ELECTION_UNKNOWN || !is_voting(e, now_ms) || is_stale_reply(e, &m)) return CRK_OK;
    if (m.kind == ELECTION_HEARTBEAT && from == e->leader) e->give_up_ms = NEVER;
    carry_out(e, voter_receive(e->voter, from, &m, now_ms + e->skipped_ms), now_ms);
    return CRK_OK;
}

/* Nobody votes while it still has a leader, so the followers give up in turn: the one that
 * completes a majority wins, and the vote is not split. */
void election_suspect(struct election *e, int member, uint64_t now_ms) {
    int self = e->options.self;
    if (member != e->leader || member == self || member == ELECTION_NOBODY) return;
    int turn = self < member ? self : self - 1;
    e->give_up_ms = MIN(e->give_up_ms, now_ms + (uint64_t)turn * TURN_MS);
    if (turn == 0) election_tick(e, now_ms);
}

#endif
