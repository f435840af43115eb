#include "broker/role.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

struct role {
    atomic_bool may_write;
    _Atomic int64_t broker_id;
    bool in_group;
    pthread_mutex_t lock; /* Guards the rest. */
    int64_t state_version;
    crk_error refusal;
    struct master_addresses master;
    int64_t master_min, reported_min, reported_end;
    void (*master_changed)(void *context);
    void *context;
};

struct role *role_create(int64_t broker_id) {
    struct role *role = mem_alloc(sizeof *role);
    role->broker_id = broker_id;
    pthread_mutex_init(&role->lock, NULL);
    return role;
}

void role_free(struct role *role) {
    pthread_mutex_destroy(&role->lock);
    free(role);
}

bool role_may_write(const struct role *role) {
    return role->may_write;
}

int64_t role_broker_id(const struct role *role) {
    return role->broker_id;
}

void role_set_may_write(struct role *role, bool may_write) {
    role->may_write = may_write;
}

struct claim role_claim(struct role *role) {
    pthread_mutex_lock(&role->lock);
    struct claim claim = {role->broker_id, role->state_version};
    pthread_mutex_unlock(&role->lock);
    return claim;
}

void role_set_claim(struct role *role, struct claim claim) {
    pthread_mutex_lock(&role->lock);
    role->broker_id = claim.broker_id;
    role->state_version = claim.state_version;
    pthread_mutex_unlock(&role->lock);
}

void role_join_group(struct role *role) {
    role->in_group = true;
}

bool role_is_in_group(const struct role *role) {
    return role->in_group;
}

void role_set_refusal(struct role *role, const char *cause) {
    pthread_mutex_lock(&role->lock);
    error_set(&role->refusal, CRK_EREADONLY, "%s", cause);
    pthread_mutex_unlock(&role->lock);
}

int role_refuse(struct role *role, int code, crk_error *err) {
    pthread_mutex_lock(&role->lock);
    const char *master = role->master.rpc;
    if (role->in_group)
        error_set(err, code, "this broker takes no writes: %s", role->refusal.message);
    else
        error_set(err, code, "this broker is a slave and takes no writes: ask its master%s%s",
                  master[0] != '\0' ? ", " : "", master);
    pthread_mutex_unlock(&role->lock);
    return code;
}

bool role_master(struct role *role, struct master_addresses *master) {
    pthread_mutex_lock(&role->lock);
    *master = role->master;
    pthread_mutex_unlock(&role->lock);
    return master->rpc[0] != '\0';
}

void role_set_master(struct role *role, const struct master_addresses *master) {
    pthread_mutex_lock(&role->lock);
    bool same = strcmp(role->master.rpc, master->rpc) == 0 &&
                strcmp(role->master.replication, master->replication) == 0;
    role->master = *master;
    if (!same && role->master_changed != NULL) role->master_changed(role->context);
    pthread_mutex_unlock(&role->lock);
}

void role_watch_master(struct role *role, void (*changed)(void *context), void *context) {
    pthread_mutex_lock(&role->lock);
    role->master_changed = changed;
    role->context = context;
    pthread_mutex_unlock(&role->lock);
}

int64_t role_master_min_offset(struct role *role, int64_t own_end) {
    pthread_mutex_lock(&role->lock);
    if (own_end >= role->reported_end || role->reported_min < role->master_min)
        role->master_min = role->reported_min;
    int64_t min_offset = role->master_min;
    pthread_mutex_unlock(&role->lock);
    return min_offset;
}

void role_set_master_range(struct role *role, int64_t min_offset, int64_t end_offset) {
    pthread_mutex_lock(&role->lock);
    if (min_offset != role->reported_min) role->reported_end = end_offset;
    role->reported_min = min_offset;
    pthread_mutex_unlock(&role->lock);
}
