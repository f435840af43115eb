/* election_raft.h: one instance of libraft, 0.15 or 0.22 and later, behind a raft_io that only
 * takes notes. Each step returns the ballot and the messages; the caller must save the one before
 * it sends the others. So a step costs one sync at most, and libraft never sees a failure, which
 * some versions answer by aborting. Only in builds with libraft.
 * Thread: one at a time. */
#ifndef CROCKET_BROKER_FAILOVER_ELECTION_RAFT_H
#define CROCKET_BROKER_FAILOVER_ELECTION_RAFT_H

#include "broker/failover/election_message.h"

enum { VOTER_LETTERS_MAX = 2 * ELECTION_MEMBERS_MAX };

struct voter_step {
    struct ballot ballot;
    int leader; /* Perhaps this member, or ELECTION_NOBODY. */
    bool campaigning;
    size_t letter_count;
    struct voter_letter {
        int to;
        struct election_message message;
    } letters[VOTER_LETTERS_MAX];
};

struct voter;

/* It starts as a follower of nobody. The options' host is not used. */
int voter_create(const struct election_options *options, uint64_t now_ms, struct voter **voter,
                 crk_error *err);
void voter_free(struct voter *v); /* Takes NULL too. */

/* The result is valid until the next call. */
const struct voter_step *voter_tick(struct voter *v, uint64_t now_ms);
/* libraft asserts that a leader gets no heartbeat of its own term, and that a pre-vote is granted
 * for no later term than it was asked for. */
const struct voter_step *voter_receive(struct voter *v, int from,
                                       const struct election_message *message, uint64_t now_ms);

#endif
