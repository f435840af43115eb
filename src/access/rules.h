/* rules.h: users and what each may do, which both versions of ACL are turned into.
 * Contract: rules and users never change once they are shared. A change is made to a copy.
 * Thread: any. */
#ifndef CROCKET_ACCESS_RULES_H
#define CROCKET_ACCESS_RULES_H

#include <stdatomic.h>

#include "access/access.h"
#include "access/addresses.h"
#include "common/base/table.h"
#include "common/protocol/signature.h"

enum { USERS_MAX = 10000, USER_ENTRIES_MAX = 4096, SECRET_SIZE_MAX = 1024 };
enum { ACTION_ALL = 128 }; /* Beside `enum access_action`, in an entry. */

enum reach { REACH_EVERYTHING, REACH_TYPE, REACH_PREFIX, REACH_NAME }; /* The later one wins. */

struct resource {
    enum reach reach;
    enum access_resource type;
    struct slice name; /* Or the prefix. Owned by an entry that is in a user. */
};

struct entry {
    struct resource resource;
    unsigned actions;
    bool denies;
    bool is_default;          /* Counts only when no other entry matches. */
    struct addresses sources; /* Empty for any. */
};

struct user {
    atomic_size_t references;
    char *name, *secret;
    struct signing_key key;
    bool is_super, is_disabled;
    bool is_account;            /* Of ACL 1.0, where an entry also denies what it does not allow. */
    struct addresses whitelist; /* From where an account needs no signature. */
    struct entry *entries;
    size_t entry_count, entry_capacity;
};

struct rules {
    atomic_size_t references;
    struct table users;
    struct addresses whitelist;
    int64_t version, changed_ms;
};

int user_create(struct slice name, struct slice secret, struct user **user, crk_error *err);
struct user *user_copy(const struct user *user);
int user_set_secret(struct user *user, struct slice secret, crk_error *err);
/* Copies `entry` in, in place of one for the same resource and of the same rank. */
int user_put_entry(struct user *user, const struct entry *entry, crk_error *err);
struct entry *user_find_entry(const struct user *user, const struct resource *r, bool is_default);
void user_remove_entry(struct user *user, struct entry *entry);
struct user *user_retain(struct user *user);
void user_release(struct user *user); /* Takes NULL too. */

/* The entry that decides, or NULL. */
const struct entry *user_match(const struct user *user, enum access_resource type,
                               struct slice name, unsigned actions, const struct host *from);
/* The name of one resource, in which a retry topic stands for its group. */
struct resource resource_named(enum access_resource type, struct slice name);
const char *resource_type_name(enum access_resource type);

struct rules *rules_create(void);
struct rules *rules_copy(const struct rules *rules); /* Shares the users. */
struct user *rules_find(const struct rules *rules, struct slice name);
/* Takes over the reference, also on failure, and replaces a user of that name. */
int rules_put(struct rules *rules, struct user *user, crk_error *err);
void rules_remove(struct rules *rules, struct slice name);
struct user **rules_sorted(const struct rules *rules); /* Ends with NULL. Free the array. */
struct rules *rules_retain(struct rules *rules);
void rules_release(struct rules *rules); /* Takes NULL too. */

#endif
