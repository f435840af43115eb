/* election.h: who leads the group in each term, as libraft decides it. Raft's log stays empty: the
 * leader only appoints the master. Does no I/O and reads no clock; given the same seed and calls,
 * it does the same. Members are numbered from 0, alike on every member.
 *
 * A term has one leader as long as no member loses its ballot. One that does may vote twice, and so
 * make a second leader, which lasts until the two meet. Nothing may rest on there being only one:
 * an epoch is kept unique by the promises, which a blank member recovers from all the others.
 * Thread: one at a time. A callback must not call back in. */
#ifndef CROCKET_BROKER_FAILOVER_ELECTION_H
#define CROCKET_BROKER_FAILOVER_ELECTION_H

#include "common/base/error.h"
#include "common/base/slice.h"

enum {
    ELECTION_NOBODY = -1,
    ELECTION_MEMBERS_MAX = 5,
    ELECTION_TICK_MS = 100,
    ELECTION_TIMEOUT_MS = 1000, /* A follower waits for between one and two of these. */
    ELECTION_MESSAGE_MAX = 32,  /* Bytes that this version sends; it takes longer ones. */
};

#define ELECTION_TERM_MAX ((UINT64_C(1) << 46) - 1) /* So that an epoch fits 63 bits. */

/* What must outlive the process. A new or blank member has BALLOT_BLANK. */
struct ballot {
    uint64_t term;
    int vote; /* In that term: a member, or ELECTION_NOBODY. */
};

#define BALLOT_BLANK ((struct ballot){.term = 0, .vote = ELECTION_NOBODY})

struct election_host {
    /* Durably, before it returns. After false, this member sends nothing and sits out one timeout;
     * then it starts over from the last ballot that was saved. */
    bool (*save)(void *context, struct ballot ballot);
    /* The message is borrowed. It may be lost, delayed, repeated or overtaken. */
    void (*send)(void *context, int to, struct slice message);
    void *context;
};

struct election_options {
    int count, self;
    struct ballot ballot; /* As last saved. */
    uint64_t seed;        /* For the timeouts; should differ among members and starts. */
    struct election_host host;
};

struct election_view {
    uint64_t term; /* Saved already. */
    int leader;    /* Or ELECTION_NOBODY. */
    bool leading;  /* It ends within two timeouts of losing touch with a majority. */
};

struct election;

/* CRK_ENOTSUP, with the remedy, in a build without libraft. */
int election_check_available(crk_error *err);
/* Calls no callback. `now_ms`, here and below, is on any clock that never goes back. */
int election_create(const struct election_options *options, uint64_t now_ms,
                    struct election **election, crk_error *err);
void election_free(struct election *e); /* Calls no callback. Takes NULL too. */

/* Any of the calls that follow it may change the view. */
struct election_view election_view(const struct election *e);

void election_tick(struct election *e, uint64_t now_ms); /* Every ELECTION_TICK_MS, or sooner. */
/* CRK_EPROTO for a malformed message, which changes nothing. */
int election_receive(struct election *e, int from, struct slice message, uint64_t now_ms,
                     crk_error *err);
/* A hint that the member has died, such as a closed connection. If it was the leader, the next is
 * chosen in a few ticks and not after a timeout. A wrong hint unseats nobody. */
void election_suspect(struct election *e, int member, uint64_t now_ms);

#endif
