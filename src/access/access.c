#include <stdlib.h>

#include "access/internal.h"
#include "access/plain.h"
#include "access/private_file.h"
#include "access/users_json.h"
#include "common/base/log.h"
#include "common/base/worker.h"
#include "common/protocol/codes.h"

enum { WATCH_PERIOD_MS = 500 };

static void publish(struct access *a, struct rules **slot, struct rules *rules) {
    pthread_mutex_lock(&a->lock);
    struct rules *old = *slot;
    *slot = rules;
    a->in_force = a->enforced == ACL_1 ? a->accounts : a->users;
    pthread_mutex_unlock(&a->lock);
    rules_release(old);
}

static int save_users(const struct access *a, struct rules *users, crk_error *err) {
    struct buf text = {0};
    users_encode(users, &text);
    int status = file_make_directories(a->directory, err);
    if (status == CRK_OK) status = private_file_replace(a->users_path, buf_slice(&text), err);
    access_wipe(&text);
    return status;
}

int access_commit_users(struct access *a, struct rules *users, crk_error *err) {
    int status = a->directory != NULL ? save_users(a, users, err) : CRK_OK;
    if (status != CRK_OK) {
        rules_release(users);
        return status;
    }
    publish(a, &a->users, users);
    a->generation++;
    return CRK_OK;
}

int access_reload_accounts(struct access *a, crk_error *err) {
    struct rules *accounts;
    a->loaded_fingerprint = plain_fingerprint(&a->config);
    int status = plain_load(&a->config, &accounts, err);
    if (status != CRK_OK) return status;
    size_t count = accounts->users.count;
    publish(a, &a->accounts, accounts);
    log_info("loaded %zu ACL accounts", count);
    return CRK_OK;
}

/* Polls, since notifications miss network file systems and swapped links. A change must stand for
 * one period, so that a file is not read while it is being written. */
static uint64_t watch(void *context) {
    struct access *a = context;
    crk_error err;
    pthread_mutex_lock(&a->changing);
    uint64_t now = plain_fingerprint(&a->config);
    if (now != a->loaded_fingerprint && now == a->seen_fingerprint &&
        access_reload_accounts(a, &err) != CRK_OK)
        log_error("keeping the previous ACL accounts: %s", err.message);
    a->seen_fingerprint = now;
    pthread_mutex_unlock(&a->changing);
    return WATCH_PERIOD_MS;
}

static struct codes parse_codes(const char *setting) {
    struct codes codes = {0};
    int64_t code;
    for (struct slice rest = slice_text(setting), part; slice_split(&rest, ',', &part);) {
        if (!slice_to_i64(slice_trim(part), &code)) continue;
        codes.items = mem_resize(codes.items, codes.count + 1, sizeof code);
        codes.items[codes.count++] = code;
    }
    return codes;
}

static int load_users(struct access *a, crk_error *err) {
    struct buf text = {0};
    struct rules *users;
    int status = private_file_load(a->users_path, &text, err);
    if (status == CRK_OK && users_decode(buf_slice(&text), &users, err) != CRK_OK)
        status = error_wrap(err, "%s", a->users_path);
    if (status == CRK_OK) publish(a, &a->users, users);
    access_wipe(&text);
    return status == CRK_ENOTFOUND ? CRK_OK : status;
}

static void drop_view(void *rules) {
    rules_release(rules);
}

static bool keeps_users(const struct access_config *c) {
    return c->authentication_enabled || c->migrate_from_v1 || c->init_user[0] != '\0' ||
           c->authentication_metadata[0] != '\0';
}

static struct access *access_create(const struct access_config *c, const char *directory) {
    struct access *a = mem_alloc(sizeof *a);
    a->config = *c;
    a->enforced = c->authentication_enabled ? ACL_2 : c->acl_enable ? ACL_1 : ACL_OFF;
    a->keeps_users = keeps_users(c);
    if (directory != NULL) {
        a->directory = mem_strdup(directory);
        a->users_path = mem_printf("%s/users.json", directory);
    }
    a->unsigned_codes = parse_codes(c->authentication_whitelist);
    a->unchecked_codes = parse_codes(c->authorization_whitelist);
    if (a->enforced != ACL_OFF) signing_key_init(&a->decoy, SLICE("matches no user"));
    int cause = pthread_key_create(&a->view, drop_view);
    CRK_ASSERT(cause == 0);
    pthread_mutex_init(&a->changing, NULL);
    pthread_mutex_init(&a->lock, NULL);
    publish(a, &a->users, rules_create());
    publish(a, &a->accounts, rules_create());
    return a;
}

static int check_switches(const struct access_config *config, crk_error *err) {
    if (config->authorization_enabled && !config->authentication_enabled)
        return crk_fail(err, CRK_EINVAL,
                        "authorizationEnabled needs authenticationEnabled: without it, anyone "
                        "could claim any user's name");
    if (config->acl_enable && config->authentication_enabled && !config->authorization_enabled)
        return crk_fail(err, CRK_EINVAL,
                        "authenticationEnabled replaces aclEnable, whose permissions would be "
                        "lost: set authorizationEnabled too, or remove one of them");
    if (config->acl_enable && config->authentication_enabled)
        log_warn("aclEnable is ignored, as authenticationEnabled replaces it");
    return CRK_OK;
}

int access_validate(const struct access_config *config, crk_error *err) {
    if (check_switches(config, err) != CRK_OK) return err->code;
    if (keeps_users(config) && access_validate_seeds(config, err) != CRK_OK) return err->code;
    if (!config->acl_enable || config->authentication_enabled) return CRK_OK;
    struct rules *accounts;
    int status = plain_load(config, &accounts, err);
    if (status == CRK_OK) rules_release(accounts);
    return status;
}

int access_open(const struct access_config *config, const char *directory,
                const char *apache_directory, struct access **access, crk_error *err) {
    if (check_switches(config, err) != CRK_OK) return err->code;
    struct access *a = access_create(config, directory);
    int status = directory != NULL ? load_users(a, err) : CRK_OK;
    if (status == CRK_OK && a->keeps_users) status = access_seed_users(a, apache_directory, err);
    if (status == CRK_OK && a->enforced == ACL_1) status = access_reload_accounts(a, err);
    if (status != CRK_OK) {
        access_close(a);
        return status;
    }
    if (a->enforced == ACL_1) {
        a->watcher = chore_start("acl-files", watch, a);
        chore_request(a->watcher, WATCH_PERIOD_MS);
    }
    *access = a;
    return CRK_OK;
}

void access_close(struct access *a) {
    if (a == NULL) return;
    chore_free(a->watcher);
    rules_release(pthread_getspecific(a->view));
    pthread_key_delete(a->view);
    rules_release(a->users);
    rules_release(a->accounts);
    pthread_mutex_destroy(&a->changing);
    pthread_mutex_destroy(&a->lock);
    free(a->unsigned_codes.items);
    free(a->unchecked_codes.items);
    free(a->directory);
    free(a->users_path);
    free(a);
}

int access_manage(struct access *a, const struct frame *request, struct slice caller, bool is_copy,
                  struct access_answer *answer, crk_error *err) {
    pthread_mutex_lock(&a->changing);
    const struct user *user = rules_find(a->in_force, caller);
    bool proved_super = user != NULL && user->is_super && !user->is_disabled;
    /* An ordinary account that its own whitelist lets in must gain nothing by not signing. */
    const struct user *claimed = rules_find(a->in_force, frame_field(request, FIELD_ACCESS_KEY));
    bool whitelisted =
        a->enforced == ACL_1 && caller.size == 0 && (claimed == NULL || claimed->is_super);
    struct management m = {.access = a,
                           .request = request,
                           .is_super = proved_super || whitelisted || a->enforced == ACL_OFF,
                           .reads_secrets = proved_super && a->config.reveal_passwords,
                           .is_copy = is_copy,
                           .answer = answer};
    int status =
        request->code >= REQ_AUTH_CREATE_USER ? manage_users(&m, err) : manage_accounts(&m, err);
    pthread_mutex_unlock(&a->changing);
    return status;
}

void access_answer_free(struct access_answer *answer) {
    access_wipe(&answer->body);
    buf_free(&answer->version);
    buf_free(&answer->file_versions);
}
