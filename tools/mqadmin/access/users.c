/* users.c: the commands about ACL 2.0's users. */
#include "../output.h"
#include "admin/plain_json.h"
#include "shared.h"

#define USER_FLAG                                                                                  \
    { 'u', "username", FLAG_TEXT, "The user, whose name is also its access key.", .required = true }

static int put_user(const struct invocation *in, int32_t code, const char *user_status,
                    const char *done, crk_error *err) {
    struct buf password = {0}, body = {0};
    int status = secret_read(in, 'p', "passwordFile", &password, err);
    if (status == CRK_OK && password.size == 0 && !flag_given(in, 't') && user_status == NULL)
        status = crk_fail(err, CRK_EINVAL, "give something to change: -p, --passwordFile, -t, -s");
    struct json_writer w = {.out = &body};
    json_begin_object(&w, NULL);
    json_add(&w, "username", flag_slice(in, 'u'));
    if (password.size > 0) json_add(&w, "password", buf_slice(&password));
    if (flag_given(in, 't')) json_add(&w, "userType", flag_slice(in, 't'));
    if (user_status != NULL) json_add_text(&w, "userStatus", user_status);
    json_end_object(&w);
    struct call_field fields[] = {CALL_TEXT("username", flag_slice(in, 'u'))};
    struct call call = {.code = code, CALL_FIELDS(fields), .body = buf_slice(&body)};
    if (status == CRK_OK) status = access_change(in, &call, done, err);
    buf_free(&password);
    buf_free(&body);
    return status;
}

static int create_user(const struct invocation *in, crk_error *err) {
    return put_user(in, REQ_AUTH_CREATE_USER, NULL, "create user to", err);
}

static const struct flag create_flags[] = {
    MEMBERS_FLAGS,
    USER_FLAG,
    {0, "passwordFile", FLAG_TEXT, "A file that holds the password, or - for standard input.",
     .instead_of = 'p'},
    {'p', "password", FLAG_TEXT, .help = "The password itself, which the process list shows."},
    {'t', "userType", FLAG_TEXT, .help = "Normal, the default, or Super, who may do anything."},
};

const struct command create_user_command = {
    "createUser", "Creates a user.", create_user, COMMAND_FLAGS(create_flags),
    .example = "-c DefaultCluster -u shop --passwordFile shop.txt"};

static int update_user(const struct invocation *in, crk_error *err) {
    return put_user(in, REQ_AUTH_UPDATE_USER, flag_text(in, 's'), "update user to", err);
}

static const struct flag update_flags[] = {
    MEMBERS_FLAGS,
    USER_FLAG,
    {'p', "password", FLAG_TEXT, .help = "A new password, which the process list shows."},
    {0, "passwordFile", FLAG_TEXT, .help = "A file that holds it, or - for standard input."},
    {'t', "userType", FLAG_TEXT, .help = "Normal or Super."},
    {'s', "userStatus", FLAG_TEXT, .help = "enable or disable."},
};

const struct command update_user_command = {
    "updateUser", "Changes a user's password, type or status.", update_user,
    COMMAND_FLAGS(update_flags), .example = "-c DefaultCluster -u shop -s disable"};

static int delete_user(const struct invocation *in, crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("username", flag_slice(in, 'u'))};
    struct call call = {.code = REQ_AUTH_DELETE_USER, CALL_FIELDS(fields)};
    return access_change(in, &call, "delete user to", err);
}

static const struct flag delete_flags[] = {MEMBERS_FLAGS, USER_FLAG};

const struct command delete_user_command = {"deleteUser", "Deletes a user and its policies.",
                                            delete_user, COMMAND_FLAGS(delete_flags),
                                            .example = "-c DefaultCluster -u shop"};

static void print_users(const struct json *first) {
    static const char *const keys[] = {"username", "password", "userType", "userStatus"};
    struct buf room = {0};
    json_begin_array(json_out(), "users");
    if (first != NULL)
        print("%-16s  %-22s  %-22s  %-22s\n", "#UserName", "#Password", "#UserType", "#UserStatus");
    for (const struct json *user = first; user != NULL; user = user->next) {
        json_add_value(json_out(), NULL, user);
        for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
            print(i == 0 ? "%-16s" : "  %-22s", cell_text(&room, json_get(user, keys[i]), "-"));
        print("\n");
    }
    buf_free(&room);
}

static int show_users(const struct invocation *in, const char *name, const char *filter,
                      crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("username", slice_text(name)),
                                  CALL_TEXT("filter", slice_text(filter))};
    struct call call = {.code = name != NULL ? REQ_AUTH_GET_USER : REQ_AUTH_LIST_USER,
                        CALL_FIELDS(fields)};
    struct entries found;
    int status = entries_find(in, &call, &found, err);
    if (status == CRK_OK && name != NULL && found.first == NULL)
        status = crk_fail(err, CRK_ENOTFOUND, "there is no user %s", name);
    if (status == CRK_OK) print_users(found.first);
    if (found.first != NULL && name == NULL && flag_given(in, 'c'))
        print("get user from %s success.\n", found.address);
    document_free(&found.document);
    return status;
}

static int get_user(const struct invocation *in, crk_error *err) {
    return show_users(in, flag_text(in, 'u'), NULL, err);
}

static const struct flag get_flags[] = {FIRST_MASTER_FLAGS, USER_FLAG};

const struct command get_user_command = {
    "getUser",
    "Shows a user.",
    get_user,
    COMMAND_FLAGS(get_flags),
    .details = "A dash stands for a password that the broker keeps to itself.",
    .example = "-c DefaultCluster -u shop"};

static int list_user(const struct invocation *in, crk_error *err) {
    return show_users(in, NULL, flag_text(in, 'f'), err);
}

static const struct flag list_flags[] = {
    FIRST_MASTER_FLAGS,
    {'f', "filter", FLAG_TEXT, .help = "Only users whose name contains this."},
};

const struct command list_user_command = {"listUser", "Lists the users.", list_user,
                                          COMMAND_FLAGS(list_flags),
                                          .example = "-c DefaultCluster"};
