/* handshake.h: how two nodes learn that they are of one group and share its secret.
 *
 *     caller: magic, GREETING     callee: GREETING     caller: PROOF     callee: PROOF
 *
 * A proof is an HMAC-SHA256 of both greetings, each of which holds a random challenge. The caller
 * proves itself first, so merely connecting yields nothing to test guesses against. Under TLS it
 * also covers a key of that session, so that nobody in the middle can pass it on. Without TLS, what
 * follows is neither encrypted nor signed, except what is sealed with the link's key.
 * Thread: the link's. */
#ifndef CROCKET_BROKER_REPLICATION_HANDSHAKE_H
#define CROCKET_BROKER_REPLICATION_HANDSHAKE_H

#include "broker/config.h"
#include "broker/replication/link.h"

/* Read as Apache's first report, it is a negative offset, which no slave sends. */
#define HANDSHAKE_MAGIC                                                                            \
    "\x89"                                                                                         \
    "CROCKET"

enum { HANDSHAKE_MAGIC_SIZE = 8, HANDSHAKE_VERSION = 1, HANDSHAKE_TERMS_SIZE = 1024 };

/* What a node says of itself. The texts are borrowed. Both sides must have the same `service`,
 * `cluster`, `group`, `terms` and `secret`. */
struct introduction {
    const char *service; /* What the link is for, as a noun. */
    const char *cluster, *group;
    char terms[HANDSHAKE_TERMS_SIZE]; /* Settings that must agree, as "key=value". */
    const char *secret;               /* Empty for none. */
    int64_t id;
    const char *address; /* Of its port for requests. */
};

struct introduction introduction_for_replication(const struct broker_config *config, int64_t id,
                                                 const char *address);

/* What the other side said of itself. */
struct acquaintance {
    uint16_t version; /* The highest that both speak. */
    int64_t id;
    char address[ADDRESS_TEXT_SIZE];
};

/* The caller's whole side, on a link that has just been dialled. Blocks. CRK_EINVAL: one of the two
 * has refused the other, and the cause names the setting. */
int handshake_call(struct link *link, const struct introduction *own, struct acquaintance *peer,
                   crk_error *err);

/* Either side, for a thread that must not block. */
enum handshake_side { HANDSHAKE_CALLER, HANDSHAKE_CALLEE };
enum handshake_stage { AWAITING_MAGIC, AWAITING_GREETING, AWAITING_PROOF, HANDSHAKE_DONE };

struct handshake {
    enum handshake_side side;
    enum handshake_stage stage;
    struct acquaintance peer; /* To be believed only at HANDSHAKE_DONE. */
    struct buf transcript;
};

/* These two only take from the link's input, add to its `out`, and at last key its seal. */
void handshake_begin(struct handshake *h, enum handshake_side side, const struct introduction *own,
                     struct link *link);
int handshake_advance(struct handshake *h, const struct introduction *own, struct link *link,
                      crk_error *err);
void handshake_free(struct handshake *h);

#endif
