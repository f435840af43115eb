/* copy.c: copyUser and copyAcl, which are also the way over from one of Apache's brokers. */
#include <stdlib.h>

#include "../output.h"
#include "admin/plain_json.h"
#include "shared.h"

struct kind {
    const char *noun, *plural;
    const char *key;    /* Its name, in headers and bodies alike. */
    const char *secret; /* What a copy is useless without, or NULL. */
    char names_flag;
    int32_t get, list, create, update;
};

static const struct kind users = {"user",
                                  "users",
                                  "username",
                                  "password",
                                  'u',
                                  REQ_AUTH_GET_USER,
                                  REQ_AUTH_LIST_USER,
                                  REQ_AUTH_CREATE_USER,
                                  REQ_AUTH_UPDATE_USER};
static const struct kind acls = {"acl",
                                 "policies",
                                 "subject",
                                 NULL,
                                 's',
                                 REQ_AUTH_GET_ACL,
                                 REQ_AUTH_LIST_ACL,
                                 REQ_AUTH_CREATE_ACL,
                                 REQ_AUTH_UPDATE_ACL};

static int get(const struct invocation *in, const struct kind *kind, char broker_flag,
               struct slice name, struct entries *found, crk_error *err) {
    struct call_field fields[] = {CALL_TEXT(kind->key, name)};
    struct call call = {.code = kind->get, CALL_FIELDS(fields)};
    return entries_fetch(in->remoting, flag_text(in, broker_flag), &call, found, err);
}

static int put(const struct invocation *in, const struct kind *kind, const struct json *entry,
               crk_error *err) {
    if (kind->secret != NULL && json_text(json_get(entry, kind->secret)).size == 0)
        return crk_fail(err, RESULT_NO_PERMISSION, "%s does not reveal passwords",
                        flag_text(in, 'f'));
    struct slice name = json_text(json_get(entry, kind->key));
    struct entries old;
    int status = get(in, kind, 't', name, &old, err);
    struct buf body = {0};
    json_add_value(&(struct json_writer){.out = &body}, NULL, entry);
    struct call_field fields[] = {CALL_TEXT(kind->key, name)};
    struct call call = {.code = old.first != NULL ? kind->update : kind->create,
                        CALL_FIELDS(fields),
                        .body = buf_slice(&body)};
    if (status == CRK_OK) status = remoting_ask(in->remoting, flag_text(in, 't'), &call, NULL, err);
    buf_free(&body);
    document_free(&old.document);
    return status;
}

static void report(const struct invocation *in, const struct kind *kind, struct slice name,
                   int status, struct failures *failures, const crk_error *err) {
    char *text = slice_dup(name);
    if (failures_note(failures, status, text, err)) {
        print("copy %s of %s from %s to %s success.\n", kind->noun, text, flag_text(in, 'f'),
              flag_text(in, 't'));
        json_add(json_out(), NULL, name);
    }
    free(text);
}

static int copy_named(const struct invocation *in, const struct kind *kind, struct slice name,
                      crk_error *err) {
    struct entries found;
    int status = get(in, kind, 'f', name, &found, err);
    if (status == CRK_OK)
        status = found.first != NULL
                     ? put(in, kind, found.first, err)
                     : crk_fail(err, CRK_ENOTFOUND, "%s does not have it", found.address);
    document_free(&found.document);
    return status;
}

static int copy_all(const struct invocation *in, const struct kind *kind, struct failures *failures,
                    crk_error *err) {
    struct entries found;
    int status = entries_fetch(in->remoting, flag_text(in, 'f'), &(struct call){.code = kind->list},
                               &found, err);
    for (const struct json *entry = found.first; entry != NULL; entry = entry->next)
        report(in, kind, json_text(json_get(entry, kind->key)), put(in, kind, entry, err), failures,
               err);
    document_free(&found.document);
    return status;
}

static int copy(const struct invocation *in, const struct kind *kind, crk_error *err) {
    json_begin_array(json_out(), "copied");
    struct failures failures = {0};
    struct slice names = flag_slice(in, kind->names_flag), name;
    if (names.size == 0 && copy_all(in, kind, &failures, err) != CRK_OK) return err->code;
    while (slice_split(&names, ',', &name)) {
        name = slice_trim(name);
        if (name.size > 0) report(in, kind, name, copy_named(in, kind, name, err), &failures, err);
    }
    return failures_verdict(&failures, kind->plural, err);
}

#define BROKERS_FLAGS                                                                              \
    {'f', "fromBroker", FLAG_TEXT, "The broker to read, as host:port.", .required = true}, {       \
        't', "toBroker", FLAG_TEXT, "The broker to write.", .required = true                       \
    }

static int copy_user(const struct invocation *in, crk_error *err) {
    return copy(in, &users, err);
}

static const struct flag user_flags[] = {
    BROKERS_FLAGS,
    {'u', "usernames", FLAG_TEXT, .help = "Only these, separated by commas."},
};

const struct command copy_user_command = {
    "copyUser",
    "Copies users, with their passwords, from one broker to another.",
    copy_user,
    COMMAND_FLAGS(user_flags),
    .details = "Both brokers must know your credentials as those of a super user.",
    .example = "-f 10.0.0.1:10911 -t 10.0.0.2:10911"};

static int copy_acl(const struct invocation *in, crk_error *err) {
    return copy(in, &acls, err);
}

static const struct flag acl_flags[] = {
    BROKERS_FLAGS,
    {'s', "subjects", FLAG_TEXT, .help = "Only these, such as User:shop, separated by commas."},
};

const struct command copy_acl_command = {
    "copyAcl",
    "Copies policies from one broker to another.",
    copy_acl,
    COMMAND_FLAGS(acl_flags),
    .details = "Run copyUser first. Entries for other resources stay as they are.",
    .example = "-f 10.0.0.1:10911 -t 10.0.0.2:10911"};
