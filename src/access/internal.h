/* internal.h: what the files behind access.h and manage.h share. */
#ifndef CROCKET_ACCESS_INTERNAL_H
#define CROCKET_ACCESS_INTERNAL_H

#include <pthread.h>

#include "access/manage.h"
#include "access/rules.h"

enum acl_version { ACL_OFF, ACL_1, ACL_2 };

struct codes {
    int64_t *items;
    size_t count;
};

struct access {
    struct access_config config;
    enum acl_version enforced;
    bool keeps_users;
    char *directory, *users_path;
    struct codes unsigned_codes, unchecked_codes;
    struct signing_key decoy; /* Checked in place of an unknown user's. */
    pthread_key_t view;       /* Each thread's reference to the rules in force. */

    pthread_mutex_t changing; /* Held through a whole change, disk included. Taken first. */
    pthread_mutex_t lock;     /* Held briefly. Either lock is enough to read the next two. */
    struct rules *users, *accounts;
    _Atomic(struct rules *) in_force; /* One of those. */
    _Atomic uint64_t generation;

    /* Under `changing`: */
    uint64_t loaded_fingerprint, seen_fingerprint;
    struct chore *watcher;
};

/* Fails as access_seed_users would for a daemon with no users, and saves nothing. */
int access_validate_seeds(const struct access_config *config, crk_error *err);

/* All of these need `changing`. The first takes over `users`, also on failure. */
int access_commit_users(struct access *access, struct rules *users, crk_error *err);
int access_reload_accounts(struct access *access, crk_error *err);
int access_seed_users(struct access *access, const char *apache_directory, crk_error *err);

struct management {
    struct access *access;
    const struct frame *request;
    bool is_super;      /* The caller may change super users. */
    bool reads_secrets; /* The caller is given passwords. */
    bool is_copy;
    struct access_answer *answer;
};

int manage_users(const struct management *m, crk_error *err);
int manage_accounts(const struct management *m, crk_error *err);

#endif
