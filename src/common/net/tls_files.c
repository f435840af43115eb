/* Who we are and whom we trust: certificates, keys and authorities. */
#include <errno.h>
#include <openssl/err.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/net/tls_internal.h"

enum { DAY_S = 24 * 60 * 60, SELF_SIGNED_DAYS = 3650 };

/* OpenSSL would wait for ever on a pipe, and has poor words for the other faults. */
static int check_file(const char *what, const char *path, crk_error *err) {
    struct stat facts;
    if (stat(path, &facts) != 0 || access(path, R_OK) != 0)
        return crk_fail(err, CRK_EIO, "cannot read the %s %s: %s", what, path, strerror(errno));
    if (!S_ISREG(facts.st_mode) || facts.st_size > TLS_FILE_SIZE_MAX)
        return crk_fail(err, CRK_EINVAL, "the %s %s is not a file of at most %d MiB", what, path,
                        TLS_FILE_SIZE_MAX / MIB);
    return CRK_OK;
}

struct password {
    const char *text;
    bool asked;
};

/* Without this, OpenSSL would ask the terminal. */
static int give_password(char *into, int room, int writing, void *context) {
    (void)writing;
    struct password *password = context;
    if (password == NULL) return -1;
    password->asked = true;
    size_t size = strlen(password->text);
    if (size == 0 || size >= (size_t)room) return -1;
    memcpy(into, password->text, size + 1);
    return (int)size;
}

static int load_key(SSL_CTX *ctx, const struct tls_options *options, crk_error *err) {
    const char *path = options->key_path;
    if (check_file("key", path, err) != CRK_OK) return err->code;
    struct password password = {.text = options->key_password};
    BIO *file = BIO_new_file(path, "re");
    EVP_PKEY *key = file ? PEM_read_bio_PrivateKey(file, NULL, give_password, &password) : NULL;
    BIO_free(file);
    bool readable = key != NULL;
    bool fits = readable && SSL_CTX_use_PrivateKey(ctx, key) == 1 && SSL_CTX_check_private_key(ctx);
    EVP_PKEY_free(key);
    ERR_clear_error();
    if (fits) return CRK_OK;
    if (readable)
        return crk_fail(err, CRK_EINVAL, "the key %s does not belong to the certificate %s", path,
                        options->cert_path);
    if (password.asked)
        return crk_fail(err, CRK_EINVAL, "the password of the key %s is %s", path,
                        password.text[0] != '\0' ? "wrong" : "missing");
    return crk_fail(err, CRK_EINVAL, "%s holds no whole private key in PEM form", path);
}

static int load_identity(SSL_CTX *ctx, const struct tls_options *options, crk_error *err) {
    const char *path = options->cert_path;
    if (check_file("certificate", path, err) != CRK_OK) return err->code;
    SSL_CTX_set_default_passwd_cb(ctx, give_password);
    if (SSL_CTX_use_certificate_chain_file(ctx, path) != 1)
        return crk_fail(err, CRK_EINVAL, "%s holds no usable certificate in PEM form: %s", path,
                        tls_take_cause());
    if (options->reload &&
        X509_cmp_current_time(X509_get0_notAfter(SSL_CTX_get0_certificate(ctx))) < 0)
        log_warn("the certificate %s has expired", path);
    return load_key(ctx, options, err);
}

static int load_trust(SSL_CTX *ctx, const char *path, crk_error *err) {
    if (check_file("trusted certificates", path, err) != CRK_OK) return err->code;
    if (SSL_CTX_load_verify_file(ctx, path) != 1)
        return crk_fail(err, CRK_EINVAL, "%s holds no certificates to trust in PEM form: %s", path,
                        tls_take_cause());
    /* As in Java, whatever the file lists is trusted, be it a root or not. */
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(ctx), X509_V_FLAG_PARTIAL_CHAIN);
    return CRK_OK;
}

static int accept_any(int verified, X509_STORE_CTX *chain) {
    (void)verified;
    (void)chain;
    return 1;
}

static int verify_mode(const struct tls_options *options, bool server) {
    if (!server) return options->unverified ? SSL_VERIFY_NONE : SSL_VERIFY_PEER;
    switch (options->client_auth) {
    case TLS_CLIENT_AUTH_NONE: return SSL_VERIFY_NONE;
    case TLS_CLIENT_AUTH_OPTIONAL: return SSL_VERIFY_PEER;
    default: return SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT;
    }
}

int tls_files_apply(SSL_CTX *ctx, const struct tls_options *options, bool server, crk_error *err) {
    if (options->cert_path[0] != '\0' && load_identity(ctx, options, err) != CRK_OK)
        return err->code;
    SSL_CTX_set_verify(ctx, verify_mode(options, server), options->unverified ? accept_any : NULL);
    if (options->trust_path[0] != '\0') return load_trust(ctx, options->trust_path, err);
    if (!server && !options->unverified && SSL_CTX_set_default_verify_paths(ctx) != 1)
        return crk_fail(err, CRK_EIO, "cannot load the system's authorities: %s", tls_take_cause());
    return CRK_OK;
}

static bool sign_own(X509 *cert, EVP_PKEY *key) {
    X509_NAME *name = X509_get_subject_name(cert);
    return X509_set_version(cert, X509_VERSION_3) &&
           ASN1_INTEGER_set(X509_get_serialNumber(cert), 1) &&
           X509_gmtime_adj(X509_getm_notBefore(cert), -DAY_S) &&
           X509_gmtime_adj(X509_getm_notAfter(cert), (long)SELF_SIGNED_DAYS * DAY_S) &&
           X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, (const uint8_t *)"localhost", -1,
                                      -1, 0) &&
           X509_set_issuer_name(cert, name) && X509_set_pubkey(cert, key) &&
           X509_sign(cert, key, EVP_sha256());
}

/* A loop may be waiting: an elliptic key takes microseconds to make, where RSA's can take a second.
 */
int tls_self_sign(SSL_CTX *ctx, crk_error *err) {
    EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
    X509 *cert = X509_new();
    bool made = key != NULL && cert != NULL && sign_own(cert, key) &&
                SSL_CTX_use_certificate(ctx, cert) == 1 && SSL_CTX_use_PrivateKey(ctx, key) == 1;
    X509_free(cert);
    EVP_PKEY_free(key);
    if (made) return CRK_OK;
    return crk_fail(err, CRK_ENOTSUP, "cannot make a certificate: %s", tls_take_cause());
}
