/* election_translate.h: between the election's members, terms and messages and libraft's. Only in
 * builds with libraft. Thread: any. */
#ifndef CROCKET_BROKER_FAILOVER_ELECTION_TRANSLATE_H
#define CROCKET_BROKER_FAILOVER_ELECTION_TRANSLATE_H

#include "broker/failover/election_message.h"

#ifdef CROCKET_HAVE_RAFT

#include <raft.h>

enum { ONLY_INDEX = 1, ONLY_TERM = 1 }; /* Of the log's one entry, which lists the members. */

/* Raft's ids begin at 1, and its 0 is nobody. */
static inline raft_id to_raft_id(int member) {
    return member == ELECTION_NOBODY ? 0 : (raft_id)member + 1;
}

static inline int from_raft_id(raft_id id) {
    return (int)id - 1;
}

/* Raft's terms are one ahead of ours, since libraft 0.22 takes no log with a term of 0. */
static inline raft_term to_raft_term(uint64_t term) {
    return term + ONLY_TERM;
}

static inline uint64_t from_raft_term(raft_term term) {
    return term - ONLY_TERM;
}

/* libraft wants a distinct address for each member, and only compares them. */
const char *to_raft_address(int member);

struct raft_message to_raft_message(int from, const struct election_message *m);
struct election_message from_raft_message(const struct raft_message *m);

#endif
#endif
