#include <stdlib.h>

#include "access/rules.h"
#include "common/base/utf8.h"
#include "common/protocol/names.h"

/* Anything else would not come back from a file as it went in. */
static bool is_plain_text(struct slice text) {
    while (text.size > 0) {
        uint32_t c = utf8_take(&text);
        if (c < ' ' || c == UTF8_REPLACEMENT) return false;
    }
    return true;
}

static void forget_secret(struct user *user) {
    if (user->secret != NULL) explicit_bzero(user->secret, strlen(user->secret));
    explicit_bzero(&user->key, sizeof user->key);
    free(user->secret);
}

int user_set_secret(struct user *user, struct slice secret, crk_error *err) {
    if (slice_trim(secret).size == 0 || secret.size > SECRET_SIZE_MAX || !is_plain_text(secret))
        return crk_fail(err, CRK_EINVAL, "a password must be 1 to %d bytes of printable UTF-8",
                        SECRET_SIZE_MAX);
    forget_secret(user);
    user->secret = slice_dup(secret);
    signing_key_init(&user->key, secret);
    return CRK_OK;
}

int user_create(struct slice name, struct slice secret, struct user **user, crk_error *err) {
    *user = NULL;
    if (slice_trim(name).size == 0 || name.size > ACCESS_NAME_MAX || !is_plain_text(name))
        return crk_fail(err, CRK_EINVAL, "a user's name must be 1 to %d bytes of printable UTF-8",
                        ACCESS_NAME_MAX);
    struct user *made = mem_alloc(sizeof *made);
    atomic_init(&made->references, 1);
    made->name = slice_dup(name);
    int status = user_set_secret(made, secret, err);
    if (status == CRK_OK)
        *user = made;
    else
        user_release(made);
    return status;
}

static void append_entry(struct user *user, const struct entry *entry) {
    ARRAY_RESERVE(user->entries, user->entry_capacity, user->entry_count + 1);
    struct entry *copy = &user->entries[user->entry_count++];
    *copy = *entry;
    copy->resource.name.data = (const uint8_t *)slice_dup(entry->resource.name);
    copy->sources = (struct addresses){0};
    addresses_copy(&copy->sources, &entry->sources);
}

struct user *user_copy(const struct user *user) {
    struct user *copy;
    int status =
        user_create(slice_text(user->name), slice_text(user->secret), &copy, &(crk_error){0});
    CRK_ASSERT(status == CRK_OK);
    copy->is_super = user->is_super;
    copy->is_disabled = user->is_disabled;
    copy->is_account = user->is_account;
    addresses_copy(&copy->whitelist, &user->whitelist);
    for (size_t i = 0; i < user->entry_count; i++) append_entry(copy, &user->entries[i]);
    return copy;
}

struct entry *user_find_entry(const struct user *user, const struct resource *r, bool is_default) {
    for (size_t i = 0; i < user->entry_count; i++) {
        struct entry *e = &user->entries[i];
        if (e->is_default == is_default && e->resource.reach == r->reach &&
            e->resource.type == r->type && slice_equal(e->resource.name, r->name))
            return e;
    }
    return NULL;
}

void user_remove_entry(struct user *user, struct entry *entry) {
    free((void *)entry->resource.name.data);
    addresses_free(&entry->sources);
    size_t after = (size_t)(user->entries + --user->entry_count - entry);
    memmove(entry, entry + 1, after * sizeof *entry);
}

int user_put_entry(struct user *user, const struct entry *entry, crk_error *err) {
    if (entry->resource.name.size > ACCESS_NAME_MAX || !is_plain_text(entry->resource.name))
        return crk_fail(err, CRK_EINVAL, "a resource's name is at most %d bytes of printable UTF-8",
                        ACCESS_NAME_MAX);
    struct entry *old = user_find_entry(user, &entry->resource, entry->is_default);
    if (old != NULL) user_remove_entry(user, old);
    if (user->entry_count == USER_ENTRIES_MAX)
        return crk_fail(err, CRK_EINVAL, "a user is limited to %d resources", USER_ENTRIES_MAX);
    append_entry(user, entry);
    return CRK_OK;
}

struct user *user_retain(struct user *user) {
    atomic_fetch_add(&user->references, 1);
    return user;
}

void user_release(struct user *user) {
    if (user == NULL || atomic_fetch_sub(&user->references, 1) > 1) return;
    while (user->entry_count > 0) user_remove_entry(user, &user->entries[user->entry_count - 1]);
    forget_secret(user);
    addresses_free(&user->whitelist);
    free(user->entries);
    free(user->name);
    free(user);
}

struct resource resource_named(enum access_resource type, struct slice name) {
    struct slice retry = SLICE(RETRY_TOPIC_PREFIX);
    if ((type == ACCESS_TOPIC || type == ACCESS_GROUP) && slice_starts_with(name, retry))
        return (struct resource){REACH_NAME, ACCESS_GROUP, slice_skip(name, retry.size)};
    return (struct resource){REACH_NAME, type, name};
}

const char *resource_type_name(enum access_resource type) {
    static const char *const names[] = {"Cluster", "Namespace", "Topic", "Group"};
    return names[type];
}

static bool covers(const struct resource *r, enum access_resource type, struct slice name) {
    if (r->reach == REACH_EVERYTHING) return true;
    if (r->type != type) return false;
    return r->reach == REACH_NAME ? slice_equal(name, r->name) : slice_starts_with(name, r->name);
}

static bool outranks(const struct entry *a, const struct entry *b) {
    if (a->is_default != b->is_default) return b->is_default;
    if (a->resource.reach != b->resource.reach) return a->resource.reach > b->resource.reach;
    return a->resource.name.size > b->resource.name.size;
}

/* A resource has one entry of each rank, so two that match never tie. */
const struct entry *user_match(const struct user *user, enum access_resource type,
                               struct slice name, unsigned actions, const struct host *from) {
    const struct entry *best = NULL;
    for (size_t i = 0; i < user->entry_count; i++) {
        const struct entry *e = &user->entries[i];
        if (!covers(&e->resource, type, name)) continue;
        if (!user->is_account && (e->actions & (actions | ACTION_ALL)) == 0) continue;
        if (e->sources.range_count > 0 && !addresses_contain(&e->sources, from)) continue;
        if (best == NULL || outranks(e, best)) best = e;
    }
    return best;
}
