#include "broker/replication/handshake.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <stdio.h>
#include <sys/random.h>

#define BINDING_LABEL "EXPORTER-crocket-handshake"

enum { CHALLENGE_SIZE = 32, PROOF_SIZE = SEAL_KEY_SIZE, BINDING_SIZE = 32 };
enum { PURPOSE_SEAL = 2 }; /* The others are the two sides' proofs. */

struct introduction introduction_for_replication(const struct broker_config *config, int64_t id,
                                                 const char *address) {
    struct introduction own = {.service = "replication",
                               .cluster = config->cluster_name,
                               .group = config->broker_name,
                               .secret = config->ha_secret,
                               .id = id,
                               .address = address};
    snprintf(own.terms, sizeof own.terms, "mappedFileSizeCommitLog=%jd%s%s",
             (intmax_t)config->segment_size,
             config->failover ? " enableDLegerCommitLog=true dLegerGroup=" : "",
             config->failover ? config->group_name : "");
    return own;
}

static void transcribe(struct handshake *h, struct slice fields) {
    buf_add_be32(&h->transcript, (uint32_t)fields.size);
    buf_add(&h->transcript, fields);
}

static void add_greeting(struct handshake *h, const struct introduction *own, struct buf *out) {
    size_t begin = wire_begin(out, WIRE_GREETING);
    buf_add_be16(out, HANDSHAKE_VERSION);
    ssize_t drawn = getrandom(buf_extend(out, CHALLENGE_SIZE), CHALLENGE_SIZE, 0);
    CRK_ASSERT(drawn == CHALLENGE_SIZE);
    wire_add_text(out, own->service);
    wire_add_text(out, own->cluster);
    wire_add_text(out, own->group);
    wire_add_text(out, own->terms);
    buf_add_be64(out, (uint64_t)own->id);
    wire_add_text(out, own->address);
    wire_end(out, begin, SLICE_NONE);
    transcribe(h, slice_skip(buf_slice(out), begin + WIRE_HEADER_SIZE));
}

/* The cause is shown on both sides, so it takes neither's point of view. */
static int compare(const char *what, const char *own, struct slice theirs, crk_error *err) {
    if (slice_is(theirs, own)) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "the two brokers differ in %s: \"%s\" and \"%.*s\"", what, own,
                    SLICE_ARG(theirs));
}

static int take_greeting(struct handshake *h, const struct introduction *own,
                         const struct wire_frame *frame, crk_error *err) {
    struct cursor c = {.rest = frame->fields};
    uint16_t version = cursor_be16(&c);
    cursor_take(&c, CHALLENGE_SIZE);
    struct slice service = wire_take_text(&c), cluster = wire_take_text(&c);
    struct slice group = wire_take_text(&c), terms = wire_take_text(&c);
    int64_t id = (int64_t)cursor_be64(&c);
    struct slice address = wire_take_text(&c);
    struct address parsed;
    if (frame->type != WIRE_GREETING || c.failed || version == 0 || id < 0 ||
        address_parse(address, &parsed, err) != CRK_OK)
        return crk_fail(err, CRK_EPROTO, "the greeting is malformed");
    if (compare("what the port is for", own->service, service, err) != CRK_OK ||
        compare("brokerClusterName", own->cluster, cluster, err) != CRK_OK ||
        compare("brokerName", own->group, group, err) != CRK_OK ||
        compare("a setting", own->terms, terms, err) != CRK_OK)
        return err->code;
    h->peer = (struct acquaintance){.version = MIN(version, HANDSHAKE_VERSION), .id = id};
    address_format(&parsed, h->peer.address);
    transcribe(h, frame->fields);
    return CRK_OK;
}

static int bind_to_session(struct handshake *h, const struct link *link, crk_error *err) {
    if (!tls_is_on(&link->transport)) return CRK_OK;
    if (tls_export_key(&link->transport, BINDING_LABEL, buf_extend(&h->transcript, BINDING_SIZE)))
        return CRK_OK;
    return crk_fail(err, CRK_ENOTSUP, "OpenSSL cannot derive a key from the TLS session");
}

/* Naming the purpose keeps one side's proof from being handed back as the other's, or as the key.
 */
static int derive(struct handshake *h, uint8_t purpose, const char *secret,
                  uint8_t proof[PROOF_SIZE], crk_error *err) {
    buf_add_u8(&h->transcript, purpose);
    bool made = HMAC(EVP_sha256(), secret, (int)strlen(secret), h->transcript.data,
                     h->transcript.size, proof, NULL) != NULL;
    h->transcript.size--;
    return made ? CRK_OK : crk_fail(err, CRK_ENOTSUP, "OpenSSL cannot compute HMAC-SHA256");
}

/* Without a secret there is nothing to prove, and the proof is zeros. */
static int proof_of(struct handshake *h, enum handshake_side side, const char *secret,
                    uint8_t proof[PROOF_SIZE], crk_error *err) {
    memset(proof, 0, PROOF_SIZE);
    return secret[0] == '\0' ? CRK_OK : derive(h, (uint8_t)side, secret, proof, err);
}

static int add_proof(struct handshake *h, const char *secret, struct buf *out, crk_error *err) {
    uint8_t proof[PROOF_SIZE];
    if (proof_of(h, h->side, secret, proof, err) != CRK_OK) return err->code;
    size_t begin = wire_begin(out, WIRE_PROOF);
    buf_add(out, slice_of(proof, sizeof proof));
    wire_end(out, begin, SLICE_NONE);
    return CRK_OK;
}

static int take_proof(struct handshake *h, const char *secret, bool bound,
                      const struct wire_frame *frame, crk_error *err) {
    uint8_t expected[PROOF_SIZE];
    enum handshake_side other = h->side == HANDSHAKE_CALLER ? HANDSHAKE_CALLEE : HANDSHAKE_CALLER;
    if (frame->type != WIRE_PROOF || frame->fields.size < PROOF_SIZE)
        return crk_fail(err, CRK_EPROTO, "the proof is malformed");
    if (proof_of(h, other, secret, expected, err) != CRK_OK) return err->code;
    if (CRYPTO_memcmp(expected, frame->fields.data, PROOF_SIZE) != 0)
        return crk_fail(err, CRK_EINVAL, "the two brokers differ in haSecret%s",
                        bound ? ", or something between them ends the TLS session" : "");
    return CRK_OK;
}

static int finish(struct handshake *h, const char *secret, struct link *link, crk_error *err) {
    bool keyed = secret[0] != '\0' || tls_is_on(&link->transport);
    if (keyed && derive(h, PURPOSE_SEAL, secret, link->seal.key, err) != CRK_OK) return err->code;
    link->seal.keyed = keyed;
    h->stage = HANDSHAKE_DONE;
    return CRK_OK;
}

static int take_frame(struct handshake *h, const struct introduction *own,
                      const struct wire_frame *frame, struct link *link, crk_error *err) {
    struct buf *out = &link->out;
    bool calling = h->side == HANDSHAKE_CALLER;
    if (h->stage == AWAITING_GREETING) {
        if (take_greeting(h, own, frame, err) != CRK_OK) return err->code;
        h->stage = AWAITING_PROOF;
        if (!calling) add_greeting(h, own, out);
        if (bind_to_session(h, link, err) != CRK_OK) return err->code;
        return calling ? add_proof(h, own->secret, out, err) : CRK_OK;
    }
    if (take_proof(h, own->secret, tls_is_on(&link->transport), frame, err) != CRK_OK)
        return err->code;
    if (!calling && add_proof(h, own->secret, out, err) != CRK_OK) return err->code;
    return finish(h, own->secret, link, err);
}

static int take_magic(struct handshake *h, struct link *link, crk_error *err) {
    if (link_input(link).size < HANDSHAKE_MAGIC_SIZE) return CRK_OK;
    if (!slice_starts_with(link_input(link), SLICE(HANDSHAKE_MAGIC)))
        return crk_fail(err, CRK_EPROTO, "it does not speak Crocket's protocol");
    link_consume(link, HANDSHAKE_MAGIC_SIZE);
    h->stage = AWAITING_GREETING;
    return CRK_OK;
}

void handshake_begin(struct handshake *h, enum handshake_side side, const struct introduction *own,
                     struct link *link) {
    *h = (struct handshake){.side = side, .stage = AWAITING_MAGIC};
    if (side == HANDSHAKE_CALLEE) return;
    h->stage = AWAITING_GREETING;
    buf_add(&link->out, SLICE(HANDSHAKE_MAGIC));
    add_greeting(h, own, &link->out);
}

int handshake_advance(struct handshake *h, const struct introduction *own, struct link *link,
                      crk_error *err) {
    if (h->stage == AWAITING_MAGIC && take_magic(h, link, err) != CRK_OK) return err->code;
    while (h->stage == AWAITING_GREETING || h->stage == AWAITING_PROOF) {
        struct wire_frame frame;
        if (link_next(link, &frame, err) != CRK_OK) return err->code;
        if (frame.type == WIRE_NONE) break;
        if (take_frame(h, own, &frame, link, err) == CRK_OK) continue;
        wire_add_refusal(&link->out, err->message);
        return err->code;
    }
    return CRK_OK;
}

void handshake_free(struct handshake *h) {
    buf_free(&h->transcript);
}

int handshake_call(struct link *link, const struct introduction *own, struct acquaintance *peer,
                   crk_error *err) {
    struct handshake h;
    handshake_begin(&h, HANDSHAKE_CALLER, own, link);
    int status = CRK_OK;
    while (status == CRK_OK && h.stage != HANDSHAKE_DONE) {
        status = link_send(link, err);
        if (status == CRK_OK) status = link_wait(link, link->timeout_ms, err);
        if (status == CRK_OK) status = handshake_advance(&h, own, link, err);
    }
    crk_error ignored;
    link_write(link, &ignored); /* A refusal, if there is one. */
    *peer = h.peer;
    handshake_free(&h);
    return status;
}
