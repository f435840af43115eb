/* signature.h: how a request proves who sent it, under ACL 1.0 and 2.0 alike. Its `Signature` is
 * Base64(HMAC-SHA1(secret, the other fields' values in the order of their keys, then the body)).
 * Code, keys and time are not covered, so only TLS keeps a request from being replayed or recast.
 * Thread: any. Keys and credentials are plain values, never changed by use, and OpenSSL is not
 * initialised for them. */
#ifndef CROCKET_COMMON_PROTOCOL_SIGNATURE_H
#define CROCKET_COMMON_PROTOCOL_SIGNATURE_H

#include <openssl/sha.h>

#include "common/protocol/frame.h"

#define FIELD_ACCESS_KEY "AccessKey"
#define FIELD_SIGNATURE "Signature"
#define FIELD_SECURITY_TOKEN "SecurityToken"

enum { SIGNATURE_SIZE = 28, ACCESS_KEY_SIZE_MAX = 255 };

/* A secret, prepared for use. It signs as well as the secret does: guard it likewise. */
struct signing_key {
    SHA_CTX inner, outer;
};

void signing_key_init(struct signing_key *key, struct slice secret);

/* Whether the request's `Signature` was made with `key`. Compares in constant time and allocates
 * nothing. It accepts the few fields that stock clients send unsigned, listed in signature.c. */
bool signature_verify(const struct signing_key *key, const struct frame *request);

/* The signature of any bytes, not terminated, for a challenge outside of frames. */
void signature_of_bytes(const struct signing_key *key, struct slice bytes,
                        char signature[SIGNATURE_SIZE]);

struct credentials {
    char access_key[ACCESS_KEY_SIZE_MAX + 1]; /* Under ACL 2.0, the user's name. */
    struct signing_key key;
};

/* CRK_EINVAL if either is empty or the access key is too long. The cause quotes neither. */
int credentials_init(struct credentials *c, struct slice access_key, struct slice secret,
                     crk_error *err);
void credentials_wipe(struct credentials *c);

/* Has the frame signed when it ends. Call it between frame_begin and frame_body; `c` must last
 * until frame_end, whose `trailing_size` must be 0. NULL leaves the frame unsigned. */
static inline void frame_sign(struct frame_writer *w, const struct credentials *c) {
    w->credentials = c;
}

/* For frame_writer.c: adds the two fields, and later fills the signature in. */
void signature_reserve(struct frame_writer *w);
void signature_fill(struct frame_writer *w);

#endif
