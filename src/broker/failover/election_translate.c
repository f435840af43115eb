#include "broker/failover/election_translate.h"

#ifdef CROCKET_HAVE_RAFT

#ifdef RAFT_VERSION_NUMBER /* 0.15 has none. */
#define PRE_VOTE_REPLY(pre_vote) (pre_vote)
#define WITH_PRE_VOTE_FIELD .version = 2,
#else
#define RAFT_APPEND_ENTRIES RAFT_IO_APPEND_ENTRIES
#define RAFT_APPEND_ENTRIES_RESULT RAFT_IO_APPEND_ENTRIES_RESULT
#define RAFT_REQUEST_VOTE RAFT_IO_REQUEST_VOTE
#define RAFT_REQUEST_VOTE_RESULT RAFT_IO_REQUEST_VOTE_RESULT
#define PRE_VOTE_REPLY(pre_vote) TO_RAFT_TRIBOOL(pre_vote)
#define WITH_PRE_VOTE_FIELD
#endif

const char *to_raft_address(int member) {
    static const char *const addresses[ELECTION_MEMBERS_MAX] = {"0", "1", "2", "3", "4"};
    CRK_ASSERT(member >= 0 && member < ELECTION_MEMBERS_MAX);
    return addresses[member];
}

struct election_message from_raft_message(const struct raft_message *m) {
    switch (m->type) {
    case RAFT_APPEND_ENTRIES:
        CRK_ASSERT(m->append_entries.n_entries == 0);
        return (struct election_message){.kind = ELECTION_HEARTBEAT,
                                         .term = from_raft_term(m->append_entries.term)};
    case RAFT_APPEND_ENTRIES_RESULT:
        return (struct election_message){.kind = ELECTION_HEARTBEAT_REPLY,
                                         .term = from_raft_term(m->append_entries_result.term)};
    case RAFT_REQUEST_VOTE:
        return (struct election_message){.kind = ELECTION_VOTE_REQUEST,
                                         .term = from_raft_term(m->request_vote.term),
                                         .pre_vote = m->request_vote.pre_vote};
    default:
        CRK_ASSERT(m->type == RAFT_REQUEST_VOTE_RESULT);
        return (struct election_message){.kind = ELECTION_VOTE_REPLY,
                                         .term = from_raft_term(m->request_vote_result.term),
                                         .pre_vote = m->request_vote_result.pre_vote ==
                                                     PRE_VOTE_REPLY(true),
                                         .granted = m->request_vote_result.vote_granted};
    }
}

struct raft_message to_raft_message(int from, const struct election_message *m) {
    struct raft_message out = {.server_id = to_raft_id(from),
                               .server_address = to_raft_address(from)};
    raft_term term = to_raft_term(m->term);
    switch (m->kind) {
    case ELECTION_HEARTBEAT:
        out.type = RAFT_APPEND_ENTRIES;
        out.append_entries = (struct raft_append_entries){.term = term,
                                                          .prev_log_index = ONLY_INDEX,
                                                          .prev_log_term = ONLY_TERM,
                                                          .leader_commit = ONLY_INDEX};
        break;
    case ELECTION_HEARTBEAT_REPLY:
        out.type = RAFT_APPEND_ENTRIES_RESULT;
        out.append_entries_result =
            (struct raft_append_entries_result){.term = term, .last_log_index = ONLY_INDEX};
        break;
    case ELECTION_VOTE_REQUEST:
        out.type = RAFT_REQUEST_VOTE;
        out.request_vote = (struct raft_request_vote){.term = term,
                                                      .candidate_id = to_raft_id(from),
                                                      .last_log_index = ONLY_INDEX,
                                                      .last_log_term = ONLY_TERM,
                                                      .pre_vote = m->pre_vote,
                                                      WITH_PRE_VOTE_FIELD};
        break;
    default:
        CRK_ASSERT(m->kind == ELECTION_VOTE_REPLY);
        out.type = RAFT_REQUEST_VOTE_RESULT;
        out.request_vote_result =
            (struct raft_request_vote_result){.term = term,
                                              .vote_granted = m->granted,
                                              .pre_vote = PRE_VOTE_REPLY(m->pre_vote),
                                              WITH_PRE_VOTE_FIELD};
    }
    return out;
}

#endif
