/* Requests 3001 to 3010. */
#include <stdlib.h>

#include "access/internal.h"
#include "access/users_json.h"
#include "common/base/clock.h"
#include "common/protocol/codes.h"

#define SUBJECT_PREFIX "User:"

/* Puts `user`, which it takes over, in place of `name`. NULL deletes. */
static int commit(const struct management *m, struct slice name, struct user *user, int status,
                  crk_error *err) {
    const struct user *old = rules_find(m->access->users, name);
    bool is_about_user = m->request->code <= REQ_AUTH_DELETE_USER;
    if (status == CRK_OK && is_about_user && !m->is_super &&
        ((old != NULL && old->is_super) || (user != NULL && user->is_super)))
        status = crk_fail(err,
                          user != NULL && user->is_super && (old == NULL || !old->is_super)
                              ? RESULT_SYSTEM_ERROR
                              : RESULT_NO_PERMISSION,
                          "only a super user can make, change or delete a super user");
    if (status != CRK_OK) {
        user_release(user);
        return status;
    }
    struct rules *users = rules_copy(m->access->users);
    if (!m->is_copy) users->version = MAX(users->version + 1, (int64_t)clock_wall_ms());
    rules_remove(users, name);
    if (user != NULL && rules_put(users, user, err) != CRK_OK) {
        rules_release(users);
        return err->code;
    }
    m->answer->changed_users = true;
    return access_commit_users(m->access, users, err);
}

static int refuse_unknown(struct slice name, crk_error *err) {
    name.size = MIN(name.size, (size_t)ACCESS_NAME_MAX);
    return crk_fail(err, RESULT_NO_PERMISSION, "there is no user \"%.*s\"", SLICE_ARG(name));
}

static void write_one(const struct management *m, const struct user *user, struct json_writer *w) {
    json_begin_object(w, NULL);
    if (m->request->code <= REQ_AUTH_LIST_USER) {
        user_write_json(user, m->reads_secrets, w);
    } else {
        char *subject = mem_printf(SUBJECT_PREFIX "%s", user->name);
        json_add_text(w, "subject", subject);
        policies_write_json(user, frame_field(m->request, "resourceFilter"), w);
        free(subject);
    }
    json_end_object(w);
}

static int on_user(const struct management *m, const struct json *body, crk_error *err) {
    struct slice name = frame_field(m->request, "username");
    if (name.size == 0) return crk_fail(err, RESULT_INVALID_PARAMETER, "username is missing");
    struct user *old = rules_find(m->access->users, name), *user;
    switch (m->request->code) {
    case REQ_AUTH_CREATE_USER:
        if (old != NULL && !m->is_copy)
            return crk_fail(err, RESULT_NO_PERMISSION, "user %s exists already", old->name);
        if (user_create(name, json_text(json_get(body, "password")), &user, err) != CRK_OK)
            return err->code;
        if (old != NULL) { /* The master's came first, and its policies stay. */
            user_release(user);
            user = user_copy(old);
        }
        return commit(m, name, user, user_read_json(user, body, err), err);
    case REQ_AUTH_UPDATE_USER:
        if (old == NULL) return refuse_unknown(name, err);
        user = user_copy(old);
        return commit(m, name, user, user_read_json(user, body, err), err);
    case REQ_AUTH_DELETE_USER:
        m->answer->changed_users = true; /* An earlier try may not have been replicated yet. */
        return old != NULL ? commit(m, name, NULL, CRK_OK, err) : CRK_OK;
    default:
        if (old != NULL) write_one(m, old, &(struct json_writer){.out = &m->answer->body});
        return CRK_OK;
    }
}

static int delete_policies(const struct frame *request, struct user *user, crk_error *err) {
    struct slice text = frame_field(request, "resource");
    struct resource resource;
    bool is_default;
    if (text.size == 0) {
        while (user->entry_count > 0)
            user_remove_entry(user, &user->entries[user->entry_count - 1]);
        return CRK_OK;
    }
    if (resource_parse(text, &resource, err) != CRK_OK ||
        policy_type_parse(frame_field(request, "policyType"), &is_default, err) != CRK_OK)
        return err->code;
    struct entry *entry = user_find_entry(user, &resource, is_default);
    if (entry != NULL) user_remove_entry(user, entry);
    return CRK_OK;
}

static int find_subject(const struct management *m, const struct json *body, struct user **user,
                        crk_error *err) {
    struct slice name = frame_field(m->request, "subject"), type;
    struct slice in_body = json_text(json_get(body, "subject"));
    if (name.size == 0) name = in_body;
    if (in_body.size > 0 && !slice_equal(name, in_body))
        return crk_fail(err, CRK_EINVAL, "the header and the body name different subjects");
    if (!slice_split(&name, ':', &type) || !slice_is_nocase(type, "User"))
        return crk_fail(err, CRK_EINVAL, "a subject is written like " SUBJECT_PREFIX "name");
    *user = rules_find(m->access->users, name);
    return *user != NULL ? CRK_OK : refuse_unknown(name, err);
}

static int on_policies(const struct management *m, const struct json *body, crk_error *err) {
    struct user *old = NULL;
    int status = find_subject(m, body, &old, err);
    if (status != CRK_OK) return status;
    if (m->request->code == REQ_AUTH_GET_ACL) {
        if (old->entry_count > 0) write_one(m, old, &(struct json_writer){.out = &m->answer->body});
        return CRK_OK;
    }
    if (m->request->code == REQ_AUTH_DELETE_ACL && old->entry_count == 0 && !m->is_copy)
        return crk_fail(err, CRK_EINVAL, "%s has no policy", old->name);
    struct user *user = user_copy(old);
    if (m->request->code == REQ_AUTH_DELETE_ACL)
        status = delete_policies(m->request, user, err);
    else if (json_count(json_get(body, "policies")) == 0)
        status = crk_fail(err, CRK_EINVAL, "the request has no policies");
    else
        status = policies_read_json(user, body, err);
    return commit(m, slice_text(old->name), user, status, err);
}

static bool is_wanted(const struct frame *request, const struct user *user) {
    bool of_users = request->code == REQ_AUTH_LIST_USER;
    struct slice filter = frame_field(request, of_users ? "filter" : "subjectFilter");
    char *text = mem_printf("%s%s", of_users ? "" : SUBJECT_PREFIX, user->name);
    bool found = filter.size == 0 || memmem(text, strlen(text), filter.data, filter.size) != NULL;
    free(text);
    return found && (of_users || policies_have(user, frame_field(request, "resourceFilter")));
}

/* An empty list has no body at all. */
static int list(const struct management *m) {
    struct json_writer w = {.out = &m->answer->body};
    struct user **users = rules_sorted(m->access->users);
    for (struct user **user = users; *user != NULL; user++) {
        if (!is_wanted(m->request, *user)) continue;
        if (w.out->size == 0) json_begin_array(&w, NULL);
        write_one(m, *user, &w);
    }
    if (w.out->size > 0) json_end_array(&w);
    free(users);
    return CRK_OK;
}

int manage_users(const struct management *m, crk_error *err) {
    int32_t code = m->request->code;
    if (!m->access->keeps_users)
        return crk_fail(err, RESULT_SYSTEM_ERROR,
                        "ACL 2.0 is off: set authenticationEnabled or "
                        "authenticationMetadataProvider");
    if (code == REQ_AUTH_LIST_USER || code == REQ_AUTH_LIST_ACL) return list(m);
    struct json *body = NULL;
    if (m->request->body.size > 0 && json_parse(m->request->body, &body, err) != CRK_OK)
        return err->code;
    int status = code < REQ_AUTH_LIST_USER ? on_user(m, body, err) : on_policies(m, body, err);
    json_free(body);
    if (status == CRK_EINVAL) status = err->code = RESULT_NO_PERMISSION; /* As Apache answers. */
    return status;
}
