/* election.h in a build without libraft, where no election can be created. */
#include "broker/failover/election.h"

#ifndef CROCKET_HAVE_RAFT

int election_check_available(crk_error *err) {
    return crk_fail(err, CRK_ENOTSUP,
                    "this build has no automatic failover; install libraft 0.15, or 0.22 or later "
                    "(Debian's libraft-dev), and build again");
}

int election_create(const struct election_options *options, uint64_t now_ms,
                    struct election **election, crk_error *err) {
    (void)options, (void)now_ms, (void)election;
    return election_check_available(err);
}

void election_free(struct election *e) {
    CRK_ASSERT(e == NULL);
}

struct election_view election_view(const struct election *e) {
    (void)e;
    return (struct election_view){.leader = ELECTION_NOBODY};
}

void election_tick(struct election *e, uint64_t now_ms) {
    (void)e, (void)now_ms;
}

int election_receive(struct election *e, int from, struct slice message, uint64_t now_ms,
                     crk_error *err) {
    (void)e, (void)from, (void)message, (void)now_ms;
    return election_check_available(err);
}

void election_suspect(struct election *e, int member, uint64_t now_ms) {
    (void)e, (void)member, (void)now_ms;
}

#endif
