/* policies.c: the commands about ACL 2.0's policies. */
#include "../output.h"
#include "admin/plain_json.h"
#include "shared.h"

#define SUBJECT_FLAG                                                                               \
    { 's', "subject", FLAG_TEXT, "Whose policy, as User:name.", .required = true }

static void write_list(struct json_writer *w, const char *key, struct slice list) {
    json_begin_array(w, key);
    for (struct slice item; slice_split(&list, ',', &item);)
        if (slice_trim(item).size > 0) json_add(w, NULL, slice_trim(item));
    json_end_array(w);
}

static void write_policy(const struct invocation *in, struct json_writer *w) {
    json_begin_object(w, NULL);
    json_begin_array(w, "entries");
    for (struct slice rest = flag_slice(in, 'r'), resource; slice_split(&rest, ',', &resource);) {
        if (slice_trim(resource).size == 0) continue;
        json_begin_object(w, NULL);
        json_add(w, "resource", slice_trim(resource));
        write_list(w, "actions", flag_slice(in, 'a'));
        if (flag_given(in, 'i')) write_list(w, "sourceIps", flag_slice(in, 'i'));
        json_add(w, "decision", flag_slice(in, 'd'));
        json_end_object(w);
    }
    json_end_array(w);
    json_end_object(w);
}

static int put_acl(const struct invocation *in, int32_t code, const char *done, crk_error *err) {
    struct buf body = {0};
    struct json_writer w = {.out = &body};
    json_begin_object(&w, NULL);
    json_add(&w, "subject", flag_slice(in, 's'));
    json_begin_array(&w, "policies");
    write_policy(in, &w);
    json_end_array(&w);
    json_end_object(&w);
    struct call_field fields[] = {CALL_TEXT("subject", flag_slice(in, 's'))};
    struct call call = {.code = code, CALL_FIELDS(fields), .body = buf_slice(&body)};
    int status = access_change(in, &call, done, err);
    buf_free(&body);
    return status;
}

static const struct flag put_flags[] = {
    MEMBERS_FLAGS,
    SUBJECT_FLAG,
    {'r', "resources", FLAG_TEXT, "Such as Topic:orders, Group:shop-* or *, separated by commas.",
     .required = true},
    {'a', "actions", FLAG_TEXT, "Any of Pub, Sub, Create, Update, Delete, Get, List and All.",
     .required = true},
    {'d', "decision", FLAG_TEXT, "Allow or Deny.", .required = true},
    {'i', "sourceIp", FLAG_TEXT, .help = "Only for clients at these addresses or CIDR ranges."},
};

static int create_acl(const struct invocation *in, crk_error *err) {
    return put_acl(in, REQ_AUTH_CREATE_ACL, "create acl to", err);
}

const struct command create_acl_command = {
    "createAcl", "Allows or denies a user actions on resources.", create_acl,
    COMMAND_FLAGS(put_flags),
    .example = "-c DefaultCluster -s User:shop -r Topic:orders,Group:shop -a Pub,Sub -d Allow"};

static int update_acl(const struct invocation *in, crk_error *err) {
    return put_acl(in, REQ_AUTH_UPDATE_ACL, "update acl to", err);
}

const struct command update_acl_command = {
    "updateAcl", "Replaces what a user's policy says about some resources.", update_acl,
    COMMAND_FLAGS(put_flags),
    .example = "-c DefaultCluster -s User:shop -r Topic:orders -a Pub -d Allow -i 10.0.0.0/8"};

static int delete_acl(const struct invocation *in, crk_error *err) {
    /* A broker would take a list for one name, find nothing to delete, and report success. */
    if (flag_given(in, 'r') && strchr(flag_text(in, 'r'), ',') != NULL)
        return crk_fail(err, CRK_EINVAL, "-r takes one resource at a time");
    struct call_field fields[] = {CALL_TEXT("subject", flag_slice(in, 's')),
                                  CALL_TEXT("resource", flag_slice(in, 'r'))};
    struct call call = {.code = REQ_AUTH_DELETE_ACL, CALL_FIELDS(fields)};
    return access_change(in, &call, "delete acl to", err);
}

static const struct flag delete_flags[] = {
    MEMBERS_FLAGS,
    SUBJECT_FLAG,
    {'r', "resources", FLAG_TEXT, .help = "Only the entry for this resource."},
};

const struct command delete_acl_command = {
    "deleteAcl", "Deletes a user's policy, or one entry of it.", delete_acl,
    COMMAND_FLAGS(delete_flags), .example = "-c DefaultCluster -s User:shop -r Topic:orders"};

static void print_entry(const struct json *acl, const struct json *policy,
                        const struct json *entry) {
    struct buf room = {0};
    const char *absent = entry != NULL ? "null" : "";
    print("%-16s  ", cell_text(&room, json_get(acl, "subject"), absent));
    print("%-10s  ", cell_text(&room, json_get(policy, "policyType"), absent));
    print("%-22s  ", cell_text(&room, json_get(entry, "resource"), absent));
    print("%-20s  ", cell_text(&room, json_get(entry, "actions"), absent));
    print("%-24s  ", cell_text(&room, json_get(entry, "sourceIps"), absent));
    print("%-10s\n", cell_text(&room, json_get(entry, "decision"), absent));
    buf_free(&room);
}

static void print_acls(const struct json *first) {
    json_begin_array(json_out(), "acls");
    if (first != NULL)
        print("%-16s  %-10s  %-22s  %-20s  %-24s  %-10s\n", "#Subject", "#PolicyType", "#Resource",
              "#Actions", "#SourceIp", "#Decision");
    for (const struct json *acl = first; acl != NULL; acl = acl->next) {
        json_add_value(json_out(), NULL, acl);
        if (json_count(json_get(acl, "policies")) == 0) print_entry(acl, NULL, NULL);
        JSON_FOR_EACH (policy, json_get(acl, "policies"))
            JSON_FOR_EACH (entry, json_get(policy, "entries")) print_entry(acl, policy, entry);
    }
}

static int show_acls(const struct invocation *in, const struct call *call, crk_error *err) {
    struct entries found;
    int status = entries_find(in, call, &found, err);
    if (status == CRK_OK) print_acls(found.first);
    document_free(&found.document);
    return status;
}

static int get_acl(const struct invocation *in, crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("subject", flag_slice(in, 's'))};
    return show_acls(in, &(struct call){.code = REQ_AUTH_GET_ACL, CALL_FIELDS(fields)}, err);
}

static const struct flag get_flags[] = {FIRST_MASTER_FLAGS, SUBJECT_FLAG};

const struct command get_acl_command = {"getAcl", "Shows a user's policy.", get_acl,
                                        COMMAND_FLAGS(get_flags),
                                        .example = "-c DefaultCluster -s User:shop"};

static int list_acl(const struct invocation *in, crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("subjectFilter", flag_slice(in, 's')),
                                  CALL_TEXT("resourceFilter", flag_slice(in, 'r'))};
    return show_acls(in, &(struct call){.code = REQ_AUTH_LIST_ACL, CALL_FIELDS(fields)}, err);
}

static const struct flag list_flags[] = {
    FIRST_MASTER_FLAGS,
    {'s', "subject", FLAG_TEXT, .help = "Only subjects that contain this."},
    {'r', "resource", FLAG_TEXT, .help = "Only resources that contain this."},
};

const struct command list_acl_command = {"listAcl", "Lists the policies.", list_acl,
                                         COMMAND_FLAGS(list_flags),
                                         .example = "-c DefaultCluster -r Topic:orders"};
