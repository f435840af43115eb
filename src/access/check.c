/* The two questions that are asked of every request. */
#include "access/internal.h"
#include "common/protocol/codes.h"

#define TRACE_TOPIC "RMQ_SYS_TRACE_TOPIC"

bool access_is_enforced(const struct access *a) {
    return a->enforced != ACL_OFF;
}

int access_denial_code(const struct access *a) {
    return a->enforced == ACL_1 ? RESULT_SYSTEM_ERROR : RESULT_NO_PERMISSION;
}

void principal_retain(const struct principal *who) {
    if (who->user != NULL) user_retain(who->user);
}

void principal_release(const struct principal *who) {
    user_release(who->user);
}

/* The thread's reference keeps its rules alive, so no newer ones can have their address. */
static const struct rules *current_rules(struct access *a) {
    struct rules *held = pthread_getspecific(a->view);
    if (held == atomic_load_explicit(&a->in_force, memory_order_acquire)) return held;
    pthread_mutex_lock(&a->lock);
    struct rules *fresh = rules_retain(a->in_force);
    pthread_mutex_unlock(&a->lock);
    int cause = pthread_setspecific(a->view, fresh);
    CRK_ASSERT(cause == 0);
    rules_release(held);
    return fresh;
}

static bool is_listed(const struct codes *codes, int32_t code) {
    for (size_t i = 0; i < codes->count; i++)
        if (codes->items[i] == code) return true;
    return false;
}

int access_authenticate(struct access *a, const struct frame *frame, const struct host *from,
                        struct principal *who, crk_error *err) {
    const struct rules *rules = current_rules(a);
    struct slice name = frame_field(frame, FIELD_ACCESS_KEY);
    struct user *user = rules_find(rules, name);
    bool proved = name.size > 0 && signature_verify(user != NULL ? &user->key : &a->decoy, frame) &&
                  user != NULL && !user->is_disabled;
    *who = (struct principal){.name = SLICE(""), .from = *from};
    if (proved) {
        who->name = slice_text(user->name);
        who->is_super = user->is_super;
        who->user = user;
    }
    bool admitted;
    if (a->enforced == ACL_1) {
        who->is_exempt = addresses_contain(&rules->whitelist, from) ||
                         (user != NULL && addresses_contain(&user->whitelist, from));
        admitted = proved || who->is_exempt;
    } else {
        admitted = proved || is_listed(&a->unsigned_codes, frame->code);
        who->is_exempt = admitted && (!a->config.authorization_enabled ||
                                      is_listed(&a->unchecked_codes, frame->code));
    }
    if (admitted) return CRK_OK;
    return crk_fail(err, access_denial_code(a), "%s",
                    name.size == 0 ? "access control is on, and the request has no AccessKey"
                                   : "the signature check failed: the user is unknown or "
                                     "disabled, or the password is wrong");
}

static bool lists_resources(const struct user *account) {
    for (size_t i = 0; i < account->entry_count; i++)
        if (!account->entries[i].is_default) return true;
    return false;
}

static bool account_may(const struct user *account, const struct entry *entry,
                        const struct resource *r, unsigned actions) {
    unsigned traffic = actions & (ACCESS_PUB | ACCESS_SUB);
    /* As in Apache, an admin that lists topics or groups sends and consumes like anyone else. */
    if (account->is_super && (actions != traffic || !lists_resources(account))) return true;
    if (traffic != 0 && (r->type == ACCESS_TOPIC || r->type == ACCESS_GROUP)) {
        if (actions == ACCESS_PUB && r->type == ACCESS_TOPIC && slice_is(r->name, TRACE_TOPIC))
            return true;
        return entry != NULL && (entry->actions & traffic) != 0;
    }
    return (actions & (ACCESS_GET | ACCESS_LIST)) != 0 &&
           (entry == NULL || entry->is_default || !entry->denies);
}

static bool user_may(const struct principal *who, const struct resource *r, unsigned actions) {
    const struct user *user = who->user;
    if (user == NULL || actions == 0) return false;
    if (user->is_super && !user->is_account) return true;
    const struct entry *entry = user_match(user, r->type, r->name, actions, &who->from);
    if (user->is_account) return account_may(user, entry, r, actions);
    return entry != NULL && !entry->denies;
}

int access_authorize(const struct access *a, const struct principal *who, enum access_resource type,
                     struct slice name, unsigned actions, crk_error *err) {
    struct resource r = resource_named(type, name);
    if (who->is_exempt || user_may(who, &r, actions)) return CRK_OK;
    r.name.size = MIN(r.name.size, (size_t)ACCESS_NAME_MAX);
    return crk_fail(err, access_denial_code(a), "%s has no permission for this on %s:%.*s",
                    who->user != NULL ? who->user->name : "an unsigned request",
                    resource_type_name(r.type), SLICE_ARG(r.name));
}
