/* OpenSSL's newer interface allocates for each digest, and its first use loads providers. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "common/protocol/signature.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <stdlib.h>

#include "common/protocol/codes.h"

enum {
    HMAC_INNER_PAD = 0x36,
    HMAC_OUTER_PAD = 0x5C,
    HEADER_ON_STACK_MAX = 4 * KIB,
    /* Fields that some stock client sends without signing them, one bit for each kind. */
    UNSIGNED_TOKEN = 1,
    UNSIGNED_ZONE = 2,
    UNSIGNED_UNIQUE_KEY = 4,
};

struct signed_field {
    const struct field *field;
    unsigned kind; /* An UNSIGNED_ bit, or 0 if it is always signed. */
};

struct signed_fields {
    size_t count;
    unsigned kinds;
    struct signed_field items[FRAME_FIELDS_MAX]; /* By key. */
};

static void begin_padded(SHA_CTX *hash, const uint8_t block[SHA_CBLOCK], uint8_t pad) {
    uint8_t padded[SHA_CBLOCK];
    for (size_t i = 0; i < sizeof padded; i++) padded[i] = block[i] ^ pad;
    SHA1_Init(hash);
    SHA1_Update(hash, padded, sizeof padded);
    OPENSSL_cleanse(padded, sizeof padded);
}

void signing_key_init(struct signing_key *key, struct slice secret) {
    uint8_t block[SHA_CBLOCK] = {0};
    if (secret.size > sizeof block) {
        SHA1_Init(&key->inner);
        SHA1_Update(&key->inner, secret.data, secret.size);
        SHA1_Final(block, &key->inner);
    } else if (secret.size > 0) {
        memcpy(block, secret.data, secret.size);
    }
    begin_padded(&key->inner, block, HMAC_INNER_PAD);
    begin_padded(&key->outer, block, HMAC_OUTER_PAD);
    OPENSSL_cleanse(block, sizeof block);
}

static void finish(const struct signing_key *key, SHA_CTX *hash, struct slice last,
                   char signature[SIGNATURE_SIZE]) {
    uint8_t digest[SHA_DIGEST_LENGTH];
    SHA1_Update(hash, last.data, last.size);
    SHA1_Final(digest, hash);
    *hash = key->outer;
    SHA1_Update(hash, digest, sizeof digest);
    SHA1_Final(digest, hash);
    uint8_t text[SIGNATURE_SIZE + 1];
    EVP_EncodeBlock(text, digest, sizeof digest);
    memcpy(signature, text, SIGNATURE_SIZE);
}

void signature_of_bytes(const struct signing_key *key, struct slice bytes,
                        char signature[SIGNATURE_SIZE]) {
    SHA_CTX hash = key->inner;
    finish(key, &hash, bytes, signature);
}

/* An unsigned field must not change what a request may reach or alter. */
static unsigned unsigned_kind(int32_t code, struct slice key) {
    /* Go's client adds it after signing. Nothing reads it. */
    if (slice_equal(key, SLICE(FIELD_SECURITY_TOKEN))) return UNSIGNED_TOKEN;
    /* Java 5.x adds these to every request after signing. Only these two requests read them. */
    if (slice_equal(key, SLICE("__ZONE_NAME")) || slice_equal(key, SLICE("__ZONE_MODE")))
        return code == REQ_REGISTER_BROKER || code == REQ_GET_ROUTEINFO_BY_TOPIC ? 0
                                                                                 : UNSIGNED_ZONE;
    /* Java before 4.9.4 leaves it out. It only picks which kind of key to look for in the topic. */
    if (code == REQ_QUERY_MESSAGE && slice_equal(key, SLICE("_UNIQUE_KEY_QUERY")))
        return UNSIGNED_UNIQUE_KEY;
    return 0;
}

static void sort_fields(const struct frame *f, struct signed_fields *sorted) {
    sorted->count = 0;
    sorted->kinds = 0;
    for (const struct field *field = f->fields; field < f->fields + f->field_count; field++) {
        if (slice_equal(field->key, SLICE(FIELD_SIGNATURE))) continue;
        size_t at = sorted->count++;
        for (; at > 0 && slice_compare(sorted->items[at - 1].field->key, field->key) > 0; at--)
            sorted->items[at] = sorted->items[at - 1];
        unsigned kind = field->value.size > 0 ? unsigned_kind(f->code, field->key) : 0;
        sorted->items[at] = (struct signed_field){field, kind};
        sorted->kinds |= kind;
    }
}

static void sign(const struct signing_key *key, const struct signed_fields *fields,
                 unsigned left_out, struct slice body, char signature[SIGNATURE_SIZE]) {
    SHA_CTX hash = key->inner;
    for (size_t i = 0; i < fields->count; i++) {
        struct slice value = fields->items[i].field->value;
        if ((fields->items[i].kind & left_out) == 0) SHA1_Update(&hash, value.data, value.size);
    }
    finish(key, &hash, body, signature);
}

bool signature_verify(const struct signing_key *key, const struct frame *request) {
    struct slice claimed = frame_field(request, FIELD_SIGNATURE);
    if (claimed.size != SIGNATURE_SIZE) return false;
    struct signed_fields fields;
    sort_fields(request, &fields);
    for (unsigned left_out = 0; left_out <= fields.kinds; left_out++) {
        if ((left_out & ~fields.kinds) != 0) continue;
        char expected[SIGNATURE_SIZE];
        sign(key, &fields, left_out, request->body, expected);
        if (CRYPTO_memcmp(expected, claimed.data, SIGNATURE_SIZE) == 0) return true;
    }
    return false;
}

int credentials_init(struct credentials *c, struct slice access_key, struct slice secret,
                     crk_error *err) {
    if (access_key.size == 0 || secret.size == 0)
        return crk_fail(err, CRK_EINVAL, "credentials need both an access key and a secret key");
    if (access_key.size > ACCESS_KEY_SIZE_MAX)
        return crk_fail(err, CRK_EINVAL, "an access key has at most %d bytes", ACCESS_KEY_SIZE_MAX);
    memcpy(c->access_key, access_key.data, access_key.size);
    c->access_key[access_key.size] = '\0';
    signing_key_init(&c->key, secret);
    return CRK_OK;
}

void credentials_wipe(struct credentials *c) {
    OPENSSL_cleanse(c, sizeof *c);
}

void signature_reserve(struct frame_writer *w) {
    char blank[SIGNATURE_SIZE];
    memset(blank, '=', sizeof blank);
    frame_add_text(w, FIELD_ACCESS_KEY, w->credentials->access_key);
    frame_add(w, FIELD_SIGNATURE, slice_of(blank, sizeof blank));
    w->signature = w->out->size - SIGNATURE_SIZE - (w->binary ? 0 : 1);
}

/* The header is read back, so that what is signed is what the server will see. Parsing changes
 * the bytes, hence the copy. */
void signature_fill(struct frame_writer *w) {
    uint8_t *frame = w->out->data + w->start;
    size_t size =
        FRAME_PREFIX_SIZE + (load_be32(frame + FRAME_LENGTH_SIZE) & FRAME_HEADER_SIZE_MAX);
    uint8_t small[HEADER_ON_STACK_MAX];
    uint8_t *copy = size <= sizeof small ? small : mem_alloc(size);
    memcpy(copy, frame, size);
    store_be32(copy, (uint32_t)(size - FRAME_LENGTH_SIZE));
    struct frame header;
    crk_error err;
    /* One that is too large to parse stays blank, and the server says what is wrong with it. */
    if (frame_parse(copy, size, &header, &err) == CRK_OK) {
        struct signed_fields fields;
        sort_fields(&header, &fields);
        struct slice body = slice_skip(buf_slice(w->out), w->start + size);
        sign(&w->credentials->key, &fields, 0, body, (char *)w->out->data + w->signature);
    }
    if (copy != small) free(copy);
}
