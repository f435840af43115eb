/* The users of ACL 2.0 as one value, which a master sends to its copies. */
#include "access/internal.h"
#include "access/users_json.h"

static struct rules *hold_users(struct access *a) {
    pthread_mutex_lock(&a->lock);
    struct rules *users = rules_retain(a->users);
    pthread_mutex_unlock(&a->lock);
    return users;
}

int64_t access_version(struct access *a) {
    struct rules *users = hold_users(a);
    int64_t version = users->version;
    rules_release(users);
    return version;
}

uint64_t access_generation(const struct access *a) {
    return a->generation;
}

int64_t access_export(struct access *a, struct buf *out) {
    struct rules *users = hold_users(a);
    int64_t version = users->version;
    if (version > 0 || users->users.count > 0) users_encode(users, out);
    rules_release(users);
    return version;
}

int access_import(struct access *a, struct slice exported, crk_error *err) {
    if (exported.size == 0) return CRK_OK;
    struct buf present = {0};
    struct rules *users;
    int status = CRK_OK;
    pthread_mutex_lock(&a->changing);
    access_export(a, &present);
    if (!slice_equal(buf_slice(&present), exported)) {
        status = users_decode(exported, &users, err);
        if (status == CRK_OK) status = access_commit_users(a, users, err);
    }
    pthread_mutex_unlock(&a->changing);
    access_wipe(&present);
    return status;
}
