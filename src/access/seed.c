/* The users that a start adds: those in the settings, and the accounts of ACL 1.0. */
#include <stdlib.h>

#include "access/internal.h"
#include "access/plain.h"
#include "common/base/file.h"
#include "common/base/log.h"

static int seed_login(struct rules *users, const struct access_login *login, crk_error *err) {
    if (login->name == NULL) return CRK_OK;
    struct user *user = rules_find(users, slice_text(login->name));
    if (user != NULL) {
        if (strcmp(user->secret, login->secret) != 0)
            log_warn("user %s exists with another password than the config file's, and keeps it; "
                     "mqadmin updateUser changes it",
                     user->name);
        return CRK_OK;
    }
    int status = user_create(slice_text(login->name), slice_text(login->secret), &user, err);
    if (status != CRK_OK) return status;
    user->is_super = true;
    return rules_put(users, user, err);
}

static int seed_logins(struct rules *users, const struct access_config *config, crk_error *err) {
    struct access_login first = {0}, inner = {0};
    int status = access_first_login(config->init_user, &first, err);
    if (status == CRK_OK) status = access_inner_login(config->inner_credentials, &inner, err);
    if (status == CRK_OK) status = seed_login(users, &first, err);
    if (status == CRK_OK) status = seed_login(users, &inner, err);
    access_login_free(&first);
    access_login_free(&inner);
    return status;
}

static struct user *user_of_account(const struct user *account) {
    struct user *user = user_copy(account);
    user->is_account = false;
    addresses_free(&user->whitelist);
    /* A * is an ordinary character in ACL 1.0, where it matches nothing. It must gain no reach. */
    for (size_t i = user->entry_count; i-- > 0;) {
        struct slice name = user->entries[i].resource.name;
        if (!user->entries[i].is_default && (name.size == 0 || memchr(name.data, '*', name.size)))
            user_remove_entry(user, &user->entries[i]);
    }
    return user;
}

static int migrate(struct rules *users, const struct access_config *config, crk_error *err) {
    struct rules *accounts;
    int status = plain_load(config, &accounts, err);
    if (status != CRK_OK) return error_wrap(err, "migrateAuthFromV1Enabled");
    TABLE_FOR_EACH (e, &accounts->users) {
        if (status == CRK_OK && rules_find(users, e->key) == NULL)
            status = rules_put(users, user_of_account(e->value), err);
    }
    rules_release(accounts);
    return status;
}

static int seed(struct rules *users, const struct access_config *config, crk_error *err) {
    int status = seed_logins(users, config, err);
    return status == CRK_OK && config->migrate_from_v1 ? migrate(users, config, err) : status;
}

int access_validate_seeds(const struct access_config *config, crk_error *err) {
    struct rules *users = rules_create();
    int status = seed(users, config, err);
    rules_release(users);
    return status;
}

static void notice_apache_users(const struct access *a, const char *directory) {
    if (a->config.auth_config_path[0] != '\0') directory = a->config.auth_config_path;
    if (directory == NULL || a->users->version > 0) return;
    char *path = mem_printf("%s/users", directory);
    if (file_exists(path))
        log_warn("Apache RocketMQ's users and policies in %s are in RocksDB, which Crocket cannot "
                 "read: bring them from a running Apache broker with mqadmin copyUser and copyAcl",
                 path);
    free(path);
}

int access_seed_users(struct access *a, const char *apache_directory, crk_error *err) {
    notice_apache_users(a, apache_directory);
    struct rules *users = rules_copy(a->users);
    int status = seed(users, &a->config, err);
    if (status == CRK_OK && a->enforced == ACL_2 && users->users.count == 0)
        log_warn("there is no user, so nobody can sign in: set initAuthenticationUser");
    if (status == CRK_OK && users->users.count > a->users->users.count)
        return access_commit_users(a, users, err);
    rules_release(users);
    return status;
}
