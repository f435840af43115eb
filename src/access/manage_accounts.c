/* Requests 50 to 54. A change rewrites one file, and then all of them are loaded again. */
#include <stdlib.h>

#include "access/internal.h"
#include "access/plain.h"
#include "access/private_file.h"
#include "access/users_json.h"
#include "common/base/clock.h"
#include "common/protocol/codes.h"

static int replace_permissions(struct user *account, enum access_resource type, struct slice list,
                               crk_error *err) {
    if (list.data == NULL) return CRK_OK;
    for (size_t i = account->entry_count; i-- > 0;)
        if (!account->entries[i].is_default && account->entries[i].resource.type == type)
            user_remove_entry(account, &account->entries[i]);
    int status = CRK_OK;
    for (struct slice item; status == CRK_OK && slice_split(&list, ',', &item);)
        status = account_add_permission(account, type, item, err);
    return status;
}

static int apply_fields(struct user *account, const struct frame *f, crk_error *err) {
    struct slice secret = frame_field(f, "secretKey"), white = frame_field(f, "whiteRemoteAddress");
    struct slice topic = frame_field(f, "defaultTopicPerm");
    struct slice group = frame_field(f, "defaultGroupPerm");
    account->is_super = slice_is_nocase(frame_field(f, "admin"), "true");
    if (white.data != NULL) addresses_free(&account->whitelist);
    int status = addresses_add(&account->whitelist, white, err);
    if (status == CRK_OK && secret.size > 0) status = account_set_secret(account, secret, err);
    if (status == CRK_OK && topic.size > 0)
        status = account_set_default(account, ACCESS_TOPIC, topic, err);
    if (status == CRK_OK && group.size > 0)
        status = account_set_default(account, ACCESS_GROUP, group, err);
    if (status == CRK_OK)
        status = replace_permissions(account, ACCESS_GROUP, frame_field(f, "groupPerms"), err);
    if (status == CRK_OK)
        status = replace_permissions(account, ACCESS_TOPIC, frame_field(f, "topicPerms"), err);
    return status;
}

static int update_account(struct rules *file, const struct frame *f, crk_error *err) {
    struct slice key = frame_field(f, "accessKey");
    struct user *old = rules_find(file, key), *account = old != NULL ? user_copy(old) : NULL;
    int status = CRK_OK;
    if (old == NULL) status = account_create(key, frame_field(f, "secretKey"), &account, err);
    if (status == CRK_OK) status = apply_fields(account, f, err);
    if (status == CRK_OK) return rules_put(file, account, err);
    user_release(account);
    return status;
}

/* Commas separate the patterns, except within braces. */
static int replace_whitelist(struct rules *file, struct slice list, crk_error *err) {
    if (list.data == NULL) return crk_fail(err, CRK_EINVAL, "globalWhiteAddrs is missing");
    addresses_free(&file->whitelist);
    bool in_braces = false;
    for (size_t begin = 0, i = 0; i <= list.size; i++) {
        uint8_t c = i < list.size ? list.data[i] : ',';
        if (c == '{' || c == '}') in_braces = c == '{';
        if (c != ',' || (in_braces && i < list.size)) continue;
        if (addresses_add(&file->whitelist, slice_of(list.data + begin, i - begin), err) != CRK_OK)
            return err->code;
        begin = i + 1;
    }
    return CRK_OK;
}

static int read_one(const char *path, struct rules **file, crk_error *err) {
    *file = rules_create();
    int status = plain_file_read(path, *file, err);
    return status == CRK_ENOTFOUND ? CRK_OK : status;
}

/* A file is replaced only by text that loads again. */
static int save(const char *path, struct rules *file, crk_error *err) {
    struct buf text = {0};
    struct rules *check = rules_create();
    file->version++;
    file->changed_ms = (int64_t)clock_wall_ms();
    plain_format(file, &text);
    int status = plain_parse(buf_slice(&text), "the changed file", check, err);
    if (status == CRK_OK) status = private_file_replace(path, buf_slice(&text), err);
    rules_release(check);
    access_wipe(&text);
    return status;
}

static int change_file(const char *path, const struct frame *f, crk_error *err) {
    struct rules *file;
    int status = read_one(path, &file, err);
    if (status == CRK_OK && f->code == REQ_UPDATE_AND_CREATE_ACL_CONFIG)
        status = update_account(file, f, err);
    if (status == CRK_OK && f->code == REQ_DELETE_ACL_CONFIG)
        rules_remove(file, frame_field(f, "accessKey"));
    if (status == CRK_OK && f->code == REQ_UPDATE_GLOBAL_WHITE_ADDRS_CONFIG)
        status = replace_whitelist(file, frame_field(f, "globalWhiteAddrs"), err);
    if (status == CRK_OK) status = save(path, file, err);
    rules_release(file);
    return status;
}

/* A deletion goes through every file, or a hidden second entry would come into force. */
static int change_account(const struct plain_files *files, const struct frame *f, crk_error *err) {
    bool deletes = f->code == REQ_DELETE_ACL_CONFIG, found = false;
    for (size_t i = 0; i < files->count && (deletes || !found); i++) {
        struct rules *file;
        int status = read_one(files->paths[i], &file, err);
        bool is_here = rules_find(file, frame_field(f, "accessKey")) != NULL;
        rules_release(file);
        if (status == CRK_OK && is_here) status = change_file(files->paths[i], f, err);
        if (status != CRK_OK) return status;
        found |= is_here;
    }
    if (found) return CRK_OK;
    return deletes ? crk_fail(err, CRK_EINVAL, "there is no account with that accessKey")
                   : change_file(files->paths[files->main], f, err);
}

/* The caller's path only chooses among the files in use, and is never opened. */
static int change_whitelist(const struct plain_files *files, const struct frame *f,
                            crk_error *err) {
    struct slice wanted = frame_field(f, "aclFileFullPath");
    for (size_t i = 0; i < files->count; i++)
        if (wanted.size > 0 ? slice_is(wanted, files->paths[i]) : i == files->main)
            return change_file(files->paths[i], f, err);
    return crk_fail(err, CRK_EINVAL, "aclFileFullPath is not one of the ACL files in use");
}

static int change(struct access *a, const struct plain_files *files, const struct frame *f,
                  crk_error *err) {
    /* While any file is broken, a change could be saved but not put in force. */
    int status = access_reload_accounts(a, err);
    if (status != CRK_OK) return status;
    status = f->code == REQ_UPDATE_GLOBAL_WHITE_ADDRS_CONFIG ? change_whitelist(files, f, err)
                                                             : change_account(files, f, err);
    return status == CRK_OK ? access_reload_accounts(a, err) : status;
}

static void write_version(const struct rules *file, struct json_writer *w) {
    json_begin_object(w, NULL);
    json_add_int(w, "counter", file->version);
    json_add_int(w, "timestamp", file->changed_ms);
    json_end_object(w);
}

static int report_versions(const struct plain_files *files, struct access_answer *answer,
                           crk_error *err) {
    struct json_writer w = {.out = &answer->file_versions};
    int status = CRK_OK;
    json_begin_object(&w, NULL);
    for (size_t i = 0; status == CRK_OK && i < files->count; i++) {
        struct rules *file;
        status = read_one(files->paths[i], &file, err);
        json_key(&w, slice_text(files->paths[i]));
        write_version(file, &w);
        if (i == files->main) write_version(file, &(struct json_writer){.out = &answer->version});
        rules_release(file);
    }
    json_end_object(&w);
    return status;
}

static int report_accounts(const struct management *m) {
    struct json_writer w = {.out = &m->answer->body};
    struct user **accounts = rules_sorted(m->access->accounts);
    json_begin_object(&w, NULL);
    addresses_write_json(&m->access->accounts->whitelist, "globalWhiteAddrs", &w);
    json_begin_array(&w, "plainAccessConfigs");
    for (struct user **account = accounts; *account != NULL; account++) {
        json_begin_object(&w, NULL);
        account_write_json(*account, m->reads_secrets, &w);
        json_end_object(&w);
    }
    json_end_array(&w);
    json_end_object(&w);
    free(accounts);
    return CRK_OK;
}

int manage_accounts(const struct management *m, crk_error *err) {
    if (m->access->enforced != ACL_1)
        return crk_fail(err, RESULT_SYSTEM_ERROR, "ACL 1.0 is not in use here: see aclEnable");
    if (m->request->code == REQ_GET_BROKER_CLUSTER_ACL_CONFIG) return report_accounts(m);
    bool reads = m->request->code == REQ_GET_BROKER_CLUSTER_ACL_INFO;
    if (!reads && !m->is_super)
        return crk_fail(err, RESULT_SYSTEM_ERROR, "only an admin can change accounts");
    struct plain_files files;
    int status = plain_files_find(&m->access->config, &files, err);
    if (status == CRK_OK)
        status = reads ? report_versions(&files, m->answer, err)
                       : change(m->access, &files, m->request, err);
    plain_files_free(&files);
    if (status != CRK_OK) status = err->code = RESULT_SYSTEM_ERROR; /* As Apache answers. */
    return status;
}
