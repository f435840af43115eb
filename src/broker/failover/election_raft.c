#include "broker/failover/election_raft.h"

#ifdef CROCKET_HAVE_RAFT

#include <stdlib.h>

#include "broker/failover/election_translate.h"

/* A tick that comes a little early still sends. */
enum { HEARTBEAT_MS = ELECTION_TICK_MS * 9 / 10 };

struct voter {
    struct raft raft;
    struct raft_io io;
    struct raft_fsm fsm;
    raft_io_tick_cb tick;
    raft_io_recv_cb receive;
    int count;
    uint64_t now_ms, seed;
    struct voter_step step;
    struct raft_io_send *sends[VOTER_LETTERS_MAX]; /* One for each letter. */
};

static int io_init(struct raft_io *io, raft_id id, const char *address) {
    (void)io, (void)id, (void)address;
    return 0;
}

static void io_close(struct raft_io *io, raft_io_close_cb closed) {
    closed(io);
}

static int encode_members(int count, struct raft_buffer *encoded) {
    struct raft_configuration members;
    raft_configuration_init(&members);
    int status = 0;
    for (int i = 0; i < count && status == 0; i++)
        status = raft_configuration_add(&members, to_raft_id(i), to_raft_address(i), RAFT_VOTER);
    if (status == 0) status = raft_configuration_encode(&members, encoded);
    raft_configuration_close(&members);
    return status;
}

static int io_load(struct raft_io *io, raft_term *term, raft_id *vote,
                   struct raft_snapshot **snapshot, raft_index *first_index,
                   struct raft_entry **entries, size_t *entry_count) {
    const struct voter *v = io->impl;
    struct raft_entry entry = {.term = ONLY_TERM, .type = RAFT_CHANGE};
    int status = encode_members(v->count, &entry.buf);
    if (status != 0) return status;
    entry.batch = entry.buf.base;
    *entries = raft_malloc(sizeof entry);
    CRK_ASSERT(*entries != NULL);
    **entries = entry;
    *entry_count = 1;
    *first_index = ONLY_INDEX;
    *snapshot = NULL;
    *term = to_raft_term(v->step.ballot.term);
    *vote = to_raft_id(v->step.ballot.vote);
    return 0;
}

static int io_start(struct raft_io *io, unsigned tick_ms, raft_io_tick_cb tick,
                    raft_io_recv_cb receive) {
    struct voter *v = io->impl;
    (void)tick_ms;
    v->tick = tick;
    v->receive = receive;
    return 0;
}

static int io_set_term(struct raft_io *io, raft_term entered) {
    struct ballot *ballot = &((struct voter *)io->impl)->step.ballot;
    uint64_t term = from_raft_term(entered);
    if (term != ballot->term) *ballot = (struct ballot){.term = term, .vote = ELECTION_NOBODY};
    return 0;
}

static int io_set_vote(struct raft_io *io, raft_id id) {
    ((struct voter *)io->impl)->step.ballot.vote = from_raft_id(id);
    return 0;
}

static int io_send(struct raft_io *io, struct raft_io_send *request,
                   const struct raft_message *message, raft_io_send_cb sent) {
    struct voter *v = io->impl;
    CRK_ASSERT(v->step.letter_count < VOTER_LETTERS_MAX);
    request->cb = sent;
    v->sends[v->step.letter_count] = request;
    v->step.letters[v->step.letter_count++] =
        (struct voter_letter){from_raft_id(message->server_id), from_raft_message(message)};
    return 0;
}

static int io_append(struct raft_io *io, struct raft_io_append *request,
                     const struct raft_entry entries[], unsigned count, raft_io_append_cb done) {
    (void)io, (void)request, (void)entries, (void)done;
    CRK_ASSERT(count == 0); /* This version of libraft cannot elect without a log. */
    return RAFT_INVALID;
}

static raft_time io_time(struct raft_io *io) {
    return ((const struct voter *)io->impl)->now_ms;
}

/* SplitMix64, so that neighbouring seeds give unrelated timeouts. */
static int io_random(struct raft_io *io, int min, int max) {
    uint64_t bits = ((struct voter *)io->impl)->seed += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return min + (int)((bits ^ bits >> 31) % ((uint64_t)(max - min) + 1));
}

/* What is left out serves only logs that grow. */
static const struct raft_io election_io = {
    .version = 1,
    .init = io_init,
    .close = io_close,
    .load = io_load,
    .start = io_start,
    .set_term = io_set_term,
    .set_vote = io_set_vote,
    .send = io_send,
    .append = io_append,
    .time = io_time,
    .random = io_random,
};

static int start(struct voter *v, int self) {
    int status = raft_init(&v->raft, &v->io, &v->fsm, to_raft_id(self), to_raft_address(self));
    if (status != 0) return status;
    raft_set_election_timeout(&v->raft, ELECTION_TIMEOUT_MS);
    raft_set_heartbeat_timeout(&v->raft, HEARTBEAT_MS);
    raft_set_pre_vote(&v->raft, true);
    status = raft_start(&v->raft);
    if (status != 0) raft_close(&v->raft, NULL);
    return status;
}

int voter_create(const struct election_options *options, uint64_t now_ms, struct voter **voter,
                 crk_error *err) {
    struct voter *v = mem_alloc(sizeof *v);
    v->io = election_io;
    v->io.impl = v;
    v->fsm.version = 1;
    v->count = options->count;
    v->now_ms = now_ms;
    v->seed = options->seed;
    v->step.ballot = options->ballot;
    int status = start(v, options->self);
    if (status != 0) {
        free(v);
        return crk_fail(err, CRK_EINVAL, "libraft cannot start: %s", raft_strerror(status));
    }
    *voter = v;
    return CRK_OK;
}

void voter_free(struct voter *v) {
    if (v == NULL) return;
    raft_close(&v->raft, NULL);
    free(v);
}

static void begin_step(struct voter *v, uint64_t now_ms) {
    v->now_ms = now_ms;
    v->step.letter_count = 0;
}

/* libraft still uses a request after io_send returns, so it learns only now that it is done. */
static const struct voter_step *end_step(struct voter *v) {
    raft_id leader;
    const char *address;
    for (size_t i = 0; i < v->step.letter_count; i++) v->sends[i]->cb(v->sends[i], 0);
    raft_leader(&v->raft, &leader, &address);
    v->step.leader = from_raft_id(leader);
    v->step.campaigning = raft_state(&v->raft) == RAFT_CANDIDATE;
    return &v->step;
}

const struct voter_step *voter_tick(struct voter *v, uint64_t now_ms) {
    begin_step(v, now_ms);
    v->tick(&v->io);
    return end_step(v);
}

const struct voter_step *voter_receive(struct voter *v, int from,
                                       const struct election_message *message, uint64_t now_ms) {
    struct raft_message converted = to_raft_message(from, message);
    begin_step(v, now_ms);
    v->receive(&v->io, &converted);
    return end_step(v);
}

#endif
