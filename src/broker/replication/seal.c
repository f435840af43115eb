#include "broker/replication/seal.h"

#include <limits.h>
#include <openssl/err.h>
#include <openssl/evp.h>

enum { NONCE_SIZE = 12 };

/* Writes `tag` when encrypting, and checks it otherwise. */
static bool transform(struct seal *seal, bool encrypting, int64_t label, struct slice in,
                      uint8_t *out, uint8_t tag[SEAL_TAG_SIZE]) {
    CRK_ASSERT(seal->keyed && in.size <= INT_MAX);
    uint8_t nonce[NONCE_SIZE] = {0}, label_bytes[sizeof label];
    store_be64(nonce, seal->count++);
    store_be64(label_bytes, (uint64_t)label);
    int size;
    EVP_CIPHER_CTX *c = EVP_CIPHER_CTX_new();
    bool done =
        c != NULL &&
        EVP_CipherInit_ex(c, EVP_aes_256_gcm(), NULL, seal->key, nonce, encrypting) == 1 &&
        EVP_CipherUpdate(c, NULL, &size, label_bytes, sizeof label_bytes) == 1 &&
        (in.size == 0 || EVP_CipherUpdate(c, out, &size, in.data, (int)in.size) == 1) &&
        (encrypting || EVP_CIPHER_CTX_ctrl(c, EVP_CTRL_GCM_SET_TAG, SEAL_TAG_SIZE, tag) == 1) &&
        EVP_CipherFinal_ex(c, out + in.size, &size) == 1 &&
        (!encrypting || EVP_CIPHER_CTX_ctrl(c, EVP_CTRL_GCM_GET_TAG, SEAL_TAG_SIZE, tag) == 1);
    EVP_CIPHER_CTX_free(c);
    ERR_clear_error();
    return done;
}

int seal_close(struct seal *seal, int64_t label, struct slice plain, struct buf *out,
               crk_error *err) {
    uint8_t *room = buf_reserve(out, plain.size + SEAL_TAG_SIZE);
    if (!transform(seal, true, label, plain, room, room + plain.size))
        return crk_fail(err, CRK_ENOTSUP, "OpenSSL cannot encrypt with AES-256-GCM");
    out->size += plain.size + SEAL_TAG_SIZE;
    return CRK_OK;
}

int seal_open(struct seal *seal, int64_t label, struct slice sealed, struct buf *out,
              crk_error *err) {
    if (sealed.size < SEAL_TAG_SIZE)
        return crk_fail(err, CRK_EPROTO, "a sealed frame is cut short");
    struct slice text = slice_of(sealed.data, sealed.size - SEAL_TAG_SIZE);
    uint8_t tag[SEAL_TAG_SIZE], *room = buf_reserve(out, sealed.size);
    memcpy(tag, text.data + text.size, sizeof tag);
    if (!transform(seal, false, label, text, room, tag)) {
        OPENSSL_cleanse(room, text.size);
        return crk_fail(err, CRK_EPROTO, "a sealed frame was altered on its way");
    }
    out->size += text.size;
    return CRK_OK;
}

void seal_wipe(struct seal *seal) {
    OPENSSL_cleanse(seal, sizeof *seal);
}
