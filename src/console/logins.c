#include "console/logins.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

/* Secrets are compared as digests, so that the time taken tells neither length nor content. */
struct digest {
    uint8_t bytes[SHA256_DIGEST_LENGTH];
};

struct login {
    struct digest token;
    uint64_t expiry_ms; /* 0 in a free slot. */
};

struct logins {
    bool need_password;
    struct digest password;
    pthread_mutex_t lock; /* For the rest. */
    uint64_t forgiven_ms; /* When all failures so far will have been waited out. */
    struct login slots[LOGINS_MAX];
};

static struct digest digest_of(struct slice secret) {
    struct digest digest;
    CRK_ASSERT(SHA256(secret.data, secret.size, digest.bytes) != NULL);
    return digest;
}

static bool digest_equal(const struct digest *a, const struct digest *b) {
    return CRYPTO_memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

struct logins *logins_create(const char *password) {
    struct logins *logins = mem_alloc(sizeof *logins);
    logins->need_password = password[0] != '\0';
    if (logins->need_password) logins->password = digest_of(slice_text(password));
    pthread_mutex_init(&logins->lock, NULL);
    return logins;
}

void logins_free(struct logins *logins) {
    if (logins == NULL) return;
    pthread_mutex_destroy(&logins->lock);
    free(logins);
}

bool logins_need_password(const struct logins *logins) {
    return logins->need_password;
}

static int check_password(struct logins *logins, const struct digest *given, uint64_t now_ms,
                          crk_error *err) {
    const uint64_t interval_ms = (uint64_t)LOGIN_FAILURE_INTERVAL_S * 1000;
    uint64_t limit_ms = now_ms + (LOGIN_FAILURE_BURST - 1) * interval_ms;
    if (logins->forgiven_ms > limit_ms)
        return crk_fail(err, CRK_EBUSY, "too many wrong passwords: try again in %ju s",
                        (uintmax_t)((logins->forgiven_ms - limit_ms + 999) / 1000));
    if (digest_equal(given, &logins->password)) return CRK_OK;
    logins->forgiven_ms = MAX(logins->forgiven_ms, now_ms) + interval_ms;
    return crk_fail(err, CRK_EINVAL, "wrong password");
}

static int make_token(char token[LOGIN_TOKEN_SIZE + 1], crk_error *err) {
    uint8_t random[LOGIN_TOKEN_SIZE / 2];
    if (getrandom(random, sizeof random, 0) != (ssize_t)sizeof random)
        return crk_fail(err, CRK_EIO, "the system has no random bytes");
    for (size_t i = 0; i < sizeof random; i++) snprintf(token + 2 * i, 3, "%02x", random[i]);
    return CRK_OK;
}

static struct login *oldest_slot(struct logins *logins) {
    struct login *oldest = logins->slots;
    for (size_t i = 1; i < LOGINS_MAX; i++)
        if (logins->slots[i].expiry_ms < oldest->expiry_ms) oldest = &logins->slots[i];
    return oldest;
}

int logins_open(struct logins *logins, struct slice password, uint64_t now_ms,
                char token[LOGIN_TOKEN_SIZE + 1], crk_error *err) {
    if (!logins->need_password) return crk_fail(err, CRK_EINVAL, "the console has no password");
    struct digest given = digest_of(password);
    pthread_mutex_lock(&logins->lock);
    int status = check_password(logins, &given, now_ms, err);
    if (status == CRK_OK) status = make_token(token, err);
    if (status == CRK_OK)
        *oldest_slot(logins) = (struct login){digest_of(slice_text(token)),
                                              now_ms + (uint64_t)LOGIN_LIFETIME_S * 1000};
    pthread_mutex_unlock(&logins->lock);
    return status;
}

static struct login *find(struct logins *logins, struct slice token) {
    if (token.size != LOGIN_TOKEN_SIZE) return NULL;
    struct digest given = digest_of(token);
    for (size_t i = 0; i < LOGINS_MAX; i++)
        if (digest_equal(&given, &logins->slots[i].token)) return &logins->slots[i];
    return NULL;
}

bool logins_admit(struct logins *logins, struct slice token, uint64_t now_ms) {
    if (!logins->need_password) return true;
    pthread_mutex_lock(&logins->lock);
    const struct login *login = find(logins, token);
    bool admitted = login != NULL && now_ms < login->expiry_ms;
    pthread_mutex_unlock(&logins->lock);
    return admitted;
}

void logins_close(struct logins *logins, struct slice token) {
    pthread_mutex_lock(&logins->lock);
    struct login *login = find(logins, token);
    if (login != NULL) *login = (struct login){0};
    pthread_mutex_unlock(&logins->lock);
}
