#include "access/users_json.h"

#include <stdlib.h>

enum { USERS_FORMAT = 1 };

/* `choices` spells false and then true. */
static int read_flag(const struct json *object, const char *key, const char *choices, bool *flag,
                     crk_error *err) {
    struct slice word = json_text(json_get(object, key));
    if (word.size == 0) return CRK_OK;
    int index = settings_find_choice(slice_text(choices), word);
    if (index < 0) return crk_fail(err, CRK_EINVAL, "%s must be one of %s", key, choices);
    *flag = index == 1;
    return CRK_OK;
}

int user_read_json(struct user *user, const struct json *object, crk_error *err) {
    struct slice secret = json_text(json_get(object, "password"));
    int status = secret.size > 0 ? user_set_secret(user, secret, err) : CRK_OK;
    if (status == CRK_OK)
        status = read_flag(object, "userType", "Normal|Super", &user->is_super, err);
    if (status == CRK_OK)
        status = read_flag(object, "userStatus", "enable|disable", &user->is_disabled, err);
    return status;
}

void user_write_json(const struct user *user, bool with_secret, struct json_writer *w) {
    json_add_text(w, "username", user->name);
    if (with_secret) json_add_text(w, "password", user->secret);
    json_add_text(w, "userType", user->is_super ? "Super" : "Normal");
    json_add_text(w, "userStatus", user->is_disabled ? "disable" : "enable");
}

static int decode_user(struct rules *rules, const struct json *object, crk_error *err) {
    struct user *user;
    int status = user_create(json_text(json_get(object, "username")),
                             json_text(json_get(object, "password")), &user, err);
    if (status == CRK_OK) status = user_read_json(user, object, err);
    if (status == CRK_OK) status = policies_read_json(user, object, err);
    if (status == CRK_OK) return rules_put(rules, user, err);
    user_release(user);
    return status;
}

int users_decode(struct slice text, struct rules **rules, crk_error *err) {
    struct json *root;
    int status = json_parse(text, &root, err);
    if (status != CRK_OK) return status;
    const struct json *users = json_get(root, "users");
    struct rules *made = rules_create();
    made->version = json_int(json_get(root, "version"), -1);
    if (json_int(json_get(root, "format"), 0) != USERS_FORMAT || users == NULL ||
        users->type != JSON_ARRAY || made->version < 0 || made->version > INT64_MAX / 2)
        status = crk_fail(err, CRK_ECORRUPT, "not a list of users in format %d", USERS_FORMAT);
    JSON_FOR_EACH (object, users) {
        if (status == CRK_OK) status = decode_user(made, object, err);
    }
    json_free(root);
    if (status == CRK_OK)
        *rules = made;
    else
        rules_release(made);
    return status;
}

void users_encode(const struct rules *rules, struct buf *out) {
    struct json_writer w = {.out = out};
    struct user **users = rules_sorted(rules);
    json_begin_object(&w, NULL);
    json_add_int(&w, "format", USERS_FORMAT);
    json_add_int(&w, "version", rules->version);
    json_begin_array(&w, "users");
    for (struct user **user = users; *user != NULL; user++) {
        json_begin_object(&w, NULL);
        user_write_json(*user, true, &w);
        policies_write_json(*user, SLICE_NONE, &w);
        json_end_object(&w);
    }
    json_end_array(&w);
    json_end_object(&w);
    free(users);
}
