/* Contexts: options, the OpenSSL context made from them, and its replacement when files change. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "common/base/log.h"
#include "common/base/worker.h"
#include "common/net/tls_internal.h"

enum { FILE_COUNT = 3 };

/* Differs after a write, a change of permissions, and a swap of the file or of a link to it. */
struct stamp {
    int64_t device, inode, size, changed_s, changed_ns;
};

struct tls_context {
    struct tls_options options; /* Owns its texts, none of which is NULL. */
    bool server;
    pthread_mutex_t lock; /* For `current`. */
    SSL_CTX *current;     /* NULL until a server without files is first needed. */
    struct chore *reloader;
    struct stamp stamps[FILE_COUNT]; /* Of the files as last tried; the reloader's. */
    bool stale;                      /* That try failed; also the reloader's. */
};

static SSL_CTX *build(const struct tls_context *tls, crk_error *err) {
    /* Or exit() would free OpenSSL under a client's thread, and before a program closes it. */
    OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, NULL);
    SSL_CTX *ctx = SSL_CTX_new(tls->server ? TLS_server_method() : TLS_client_method());
    int status = ctx != NULL
                     ? tls_policy_apply(ctx, &tls->options, err)
                     : crk_fail(err, CRK_ENOTSUP, "cannot start OpenSSL: %s", tls_take_cause());
    if (status == CRK_OK) status = tls_files_apply(ctx, &tls->options, tls->server, err);
    if (status == CRK_OK && tls->server && tls->options.cert_path[0] == '\0')
        status = tls_self_sign(ctx, err);
    if (status == CRK_OK) return ctx;
    SSL_CTX_free(ctx);
    return NULL;
}

/* Whether any file has changed. Taken before the files are read, so that no change is missed. */
static bool restamp(struct tls_context *tls) {
    const struct tls_options *options = &tls->options;
    const char *paths[FILE_COUNT] = {options->cert_path, options->key_path, options->trust_path};
    struct stamp now[FILE_COUNT] = {0};
    for (size_t i = 0; i < FILE_COUNT; i++) {
        struct stat file;
        if (paths[i][0] == '\0' || stat(paths[i], &file) != 0) continue;
        now[i] = (struct stamp){(int64_t)file.st_dev, (int64_t)file.st_ino, file.st_size,
                                file.st_ctim.tv_sec, file.st_ctim.tv_nsec};
    }
    bool changed = memcmp(now, tls->stamps, sizeof now) != 0;
    memcpy(tls->stamps, now, sizeof now);
    return changed;
}

/* Polls, because inotify misses network file systems and the links that Kubernetes swaps.
 * A failure is tried again, since its cause may lie outside the files, as in a lack of descriptors.
 */
static uint64_t reload(void *context) {
    struct tls_context *tls = context;
    bool changed = restamp(tls);
    if (!changed && !tls->stale) return TLS_RELOAD_CHECK_MS;
    const char *side = tls->server ? "server" : "client";
    crk_error err;
    SSL_CTX *fresh = build(tls, &err);
    tls->stale = fresh == NULL;
    if (fresh == NULL) {
        if (changed) log_warn("keeping the TLS %s's old certificates: %s", side, err.message);
        return TLS_RELOAD_CHECK_MS;
    }
    pthread_mutex_lock(&tls->lock);
    SSL_CTX *old = tls->current;
    tls->current = fresh;
    pthread_mutex_unlock(&tls->lock);
    SSL_CTX_free(old); /* Its sessions hold it for as long as they last. */
    log_info("reloaded the TLS %s's certificates", side);
    return TLS_RELOAD_CHECK_MS;
}

static const char *own(const char *text) {
    return mem_strdup(text != NULL ? text : "");
}

static struct tls_context *allocate(const struct tls_options *given, bool server) {
    struct tls_context *tls = mem_alloc(sizeof *tls);
    tls->server = server;
    tls->options = *given;
    tls->options.cert_path = own(given->cert_path);
    tls->options.key_path = own(given->key_path);
    tls->options.key_password = own(given->key_password);
    tls->options.trust_path = own(given->trust_path);
    tls->options.ciphers = own(given->ciphers);
    tls->options.protocols = own(given->protocols);
    tls->options.server_name = own(given->server_name);
    pthread_mutex_init(&tls->lock, NULL);
    return tls;
}

static int check_options(const struct tls_options *options, bool server, crk_error *err) {
    if ((options->cert_path[0] == '\0') != (options->key_path[0] == '\0'))
        return crk_fail(err, CRK_EINVAL, "a certificate and its key must be given together");
    /* The system's authorities would let in anyone who has a web site. */
    if (server && options->client_auth != TLS_CLIENT_AUTH_NONE && !options->unverified &&
        options->trust_path[0] == '\0')
        return crk_fail(err, CRK_EINVAL,
                        "clients' certificates cannot be verified without a trustCertPath");
    struct tls_versions versions;
    return tls_versions_parse(options->protocols, &versions, err);
}

static int prepare(struct tls_context *tls, crk_error *err) {
    const struct tls_options *options = &tls->options;
    if (check_options(options, tls->server, err) != CRK_OK) return err->code;
    bool has_files = options->cert_path[0] != '\0' || options->trust_path[0] != '\0';
    if (tls->server && !has_files && options->ciphers[0] == '\0') return CRK_OK;
    restamp(tls);
    tls->current = build(tls, err);
    if (tls->current == NULL) return err->code;
    if (options->reload && has_files) {
        tls->reloader = chore_start("tls-reload", reload, tls);
        chore_request(tls->reloader, TLS_RELOAD_CHECK_MS);
    }
    return CRK_OK;
}

static int create(const struct tls_options *options, bool server, struct tls_context **made,
                  crk_error *err) {
    struct tls_context *tls = allocate(options, server);
    int status = prepare(tls, err);
    if (status != CRK_OK) tls_context_free(tls);
    *made = status == CRK_OK ? tls : NULL;
    return status;
}

int tls_server_create(const struct tls_options *options, struct tls_context **tls, crk_error *err) {
    return create(options, true, tls, err);
}

int tls_client_create(const struct tls_options *options, struct tls_context **tls, crk_error *err) {
    return create(options, false, tls, err);
}

void tls_context_free(struct tls_context *tls) {
    if (tls == NULL) return;
    chore_free(tls->reloader);
    SSL_CTX_free(tls->current);
    pthread_mutex_destroy(&tls->lock);
    const struct tls_options *o = &tls->options;
    explicit_bzero((char *)o->key_password, strlen(o->key_password));
    const char *texts[] = {o->cert_path, o->key_path,  o->key_password, o->trust_path,
                           o->ciphers,   o->protocols, o->server_name};
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) free((char *)texts[i]);
    free(tls);
}

const char *tls_context_server_name(const struct tls_context *tls, const char *dialled) {
    return tls->options.server_name[0] != '\0' ? tls->options.server_name : dialled;
}

SSL *tls_context_session(struct tls_context *tls) {
    pthread_mutex_lock(&tls->lock);
    if (tls->current == NULL) {
        crk_error err;
        tls->current = build(tls, &err);
        if (tls->current == NULL) log_limited(LOG_LEVEL_ERROR, "%s", err.message);
    }
    SSL *ssl = tls->current != NULL ? SSL_new(tls->current) : NULL;
    pthread_mutex_unlock(&tls->lock);
    return ssl;
}
