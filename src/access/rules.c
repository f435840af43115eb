#include "access/rules.h"

#include <stdlib.h>

struct rules *rules_create(void) {
    struct rules *rules = mem_alloc(sizeof *rules);
    atomic_init(&rules->references, 1);
    return rules;
}

struct rules *rules_copy(const struct rules *rules) {
    struct rules *copy = rules_create();
    TABLE_FOR_EACH (e, &rules->users) table_put(&copy->users, e->key, user_retain(e->value));
    addresses_copy(&copy->whitelist, &rules->whitelist);
    copy->version = rules->version;
    copy->changed_ms = rules->changed_ms;
    return copy;
}

struct user *rules_find(const struct rules *rules, struct slice name) {
    return name.size > 0 ? table_get(&rules->users, name) : NULL;
}

int rules_put(struct rules *rules, struct user *user, crk_error *err) {
    struct slice name = slice_text(user->name);
    if (rules->users.count >= USERS_MAX && rules_find(rules, name) == NULL) {
        user_release(user);
        return crk_fail(err, CRK_EINVAL, "there can be at most %d users", USERS_MAX);
    }
    user_release(table_put(&rules->users, name, user));
    return CRK_OK;
}

void rules_remove(struct rules *rules, struct slice name) {
    user_release(table_remove(&rules->users, name));
}

static int by_name(const void *a, const void *b) {
    return strcmp((*(struct user *const *)a)->name, (*(struct user *const *)b)->name);
}

struct user **rules_sorted(const struct rules *rules) {
    struct user **users = mem_alloc((rules->users.count + 1) * sizeof(struct user *));
    size_t count = 0;
    TABLE_FOR_EACH (e, &rules->users) users[count++] = e->value;
    qsort(users, count, sizeof(struct user *), by_name);
    return users;
}

struct rules *rules_retain(struct rules *rules) {
    atomic_fetch_add(&rules->references, 1);
    return rules;
}

void rules_release(struct rules *rules) {
    if (rules == NULL || atomic_fetch_sub(&rules->references, 1) > 1) return;
    TABLE_FOR_EACH (e, &rules->users) user_release(e->value);
    table_free(&rules->users, NULL);
    addresses_free(&rules->whitelist);
    free(rules);
}
