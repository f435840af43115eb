/* messages.h: what members tell each other, and what each keeps on its disk, as bytes.
 * Each begins with a byte for its kind, which a change that old readers can't ignore must renew.
 * Bytes after the known fields are ignored. Checksums are the carrier's job.
 * Does no I/O. Thread: any. */
#ifndef CROCKET_BROKER_FAILOVER_MESSAGES_H
#define CROCKET_BROKER_FAILOVER_MESSAGES_H

#include "broker/failover/member.h"

/* No number is negative or above this, so arithmetic on them can't overflow. */
#define MESSAGE_NUMBER_MAX (INT64_C(1) << 62)

/* Names something that one run of one process did. An answer that repeats it is no older. */
struct nonce {
    uint64_t incarnation, count;
};

static inline bool nonce_equal(struct nonce a, struct nonce b) {
    return a.incarnation == b.incarnation && a.count == b.count;
}

/* The only control message. It states all that holds now, so the next one makes up for a loss: a
 * fence, the reply to it and an appointment are fields that stay set for as long as they apply. */
struct member_status {
    struct nonce nonce; /* The sender's incarnation, and its round of asking if it is blank. */
    struct nonce echo;  /* The last that it had from the receiver. */
    uint64_t sequence;  /* Rises within an incarnation. */
    int64_t term;
    enum member_state state;
    int64_t promise; /* For a master, and for a follower, also the epoch. */
    struct position position;
    int64_t confirm; /* As far as it knows. */
    bool suspect, damaged;
    bool streaming;    /* It has a stream from its master, or is re-seeding for one. */
    bool hears_master; /* Which may be itself. */
    /* How often it has left office since a master last opened. The fewest win, if that is safe. */
    uint8_t resignations;
    int successor; /* Whom it left office for, or MEMBER_NONE. */

    bool opening;       /* The fence: it asks everybody to accept its promise. */
    uint64_t fenced_by; /* The reply: the incarnation whose fence gave it its promise, or 0. */
    uint64_t appointee; /* While opening: the incarnation that is to take office, or 0. */
    struct member_addresses addresses;
};

struct member_hello {
    int from;
    int64_t promise;
    struct nonce nonce;
};

struct member_greeting {
    struct nonce echo;
    int64_t end;
    struct epochs epochs; /* The last is the master's own. */
};

struct member_record {
    int64_t promise;
    int64_t spent_term; /* See member_may_vote. */
    bool suspect;       /* The log may lack something that this member has acknowledged. */
    bool damaged;       /* It has a hole, which only re-seeding mends. */
    struct epochs epochs;
};

void member_status_encode(const struct member_status *status, struct buf *out);
void member_hello_encode(const struct member_hello *hello, struct buf *out);
void member_greeting_encode(const struct member_greeting *greeting, struct buf *out);
void member_record_encode(const struct member_record *record, struct buf *out);

/* CRK_EPROTO, or for a record CRK_ECORRUPT. A table must be valid beforehand, if only zeroed, and
 * is the caller's to free even after a failure. */
int member_status_decode(struct slice bytes, struct member_status *status, crk_error *err);
int member_hello_decode(struct slice bytes, struct member_hello *hello, crk_error *err);
int member_greeting_decode(struct slice bytes, struct member_greeting *greeting, crk_error *err);
int member_record_decode(struct slice bytes, struct member_record *record, crk_error *err);

#endif
