/* election_message.h: the four messages of an election. Every member has the same Raft log, of one
 * entry, so they say nothing of it, and libraft's versions need not agree on an encoding.
 *
 *     kind:1  flags:1  term:8
 *
 * Unknown kinds and flags, and bytes after these, are ignored. Does no I/O. Thread: any. */
#ifndef CROCKET_BROKER_FAILOVER_ELECTION_MESSAGE_H
#define CROCKET_BROKER_FAILOVER_ELECTION_MESSAGE_H

#include "broker/failover/election.h"

enum { ELECTION_MESSAGE_SIZE = 10 };

enum election_kind {
    ELECTION_UNKNOWN, /* Never sent. */
    ELECTION_HEARTBEAT,
    ELECTION_HEARTBEAT_REPLY,
    ELECTION_VOTE_REQUEST,
    ELECTION_VOTE_REPLY,
};

struct election_message {
    enum election_kind kind;
    uint64_t term;
    bool pre_vote; /* Only asks whether a vote in `term` could be won; the reply repeats both. */
    bool granted;
};

void election_message_encode(const struct election_message *message,
                             uint8_t bytes[ELECTION_MESSAGE_SIZE]);
int election_message_decode(struct slice bytes, struct election_message *message, crk_error *err);

#endif
