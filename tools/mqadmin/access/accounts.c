/* accounts.c: the commands that edit a broker's plain_acl.yml. */
#include "../output.h"
#include "shared.h"

#define ACCOUNT_FLAG                                                                               \
    { 'a', "accessKey", FLAG_TEXT, "The account.", .required = true }

static int update_account(const struct invocation *in, crk_error *err) {
    struct buf secret = {0};
    int status = secret_read(in, 's', "secretKeyFile", &secret, err);
    struct call_field fields[] = {
        CALL_TEXT("accessKey", flag_slice(in, 'a')),
        CALL_TEXT("secretKey", buf_slice(&secret)),
        CALL_TEXT("whiteRemoteAddress", flag_slice(in, 'w')),
        CALL_TEXT("admin", slice_text(flag_number(in, 'm') ? "true" : "false")),
        CALL_TEXT("defaultTopicPerm", flag_slice(in, 'i')),
        CALL_TEXT("defaultGroupPerm", flag_slice(in, 'u')),
        CALL_TEXT("topicPerms", flag_slice(in, 't')),
        CALL_TEXT("groupPerms", flag_slice(in, 'g')),
    };
    struct call call = {.code = REQ_UPDATE_AND_CREATE_ACL_CONFIG, CALL_FIELDS(fields)};
    if (status == CRK_OK)
        status = access_change(in, &call, "create or update plain access config to", err);
    buf_free(&secret);
    return status;
}

static const struct flag update_flags[] = {
    MEMBERS_FLAGS,
    ACCOUNT_FLAG,
    {0, "secretKeyFile", FLAG_TEXT, "A file that holds its secret, or - for standard input.",
     .instead_of = 's'},
    {'s', "secretKey", FLAG_TEXT, .help = "The secret itself, which the process list shows."},
    {'w', "whiteRemoteAddress", FLAG_TEXT, .help = "Addresses from which it is not checked."},
    {'m', "admin", FLAG_BOOL, "Whether it may administer the broker.", .initial = "false"},
    {'i', "defaultTopicPerm", FLAG_TEXT, .help = "DENY, PUB, SUB or PUB|SUB, for other topics."},
    {'u', "defaultGroupPerm", FLAG_TEXT, .help = "Likewise for other groups."},
    {'t', "topicPerms", FLAG_TEXT, .help = "Such as orders=PUB,payments=DENY."},
    {'g', "groupPerms", FLAG_TEXT, .help = "Such as shop=SUB."},
};

const struct command update_acl_config_command = {
    "updateAclConfig", "Creates or changes an account.", update_account,
    COMMAND_FLAGS(update_flags),
    .example = "-c DefaultCluster -a shop-app --secretKeyFile shop.txt -t orders=PUB"};

static int delete_account(const struct invocation *in, crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("accessKey", flag_slice(in, 'a'))};
    struct call call = {.code = REQ_DELETE_ACL_CONFIG, CALL_FIELDS(fields)};
    int status = access_change(in, &call, "delete plain access config account from", err);
    if (status == CRK_OK) print("account's accesskey is:%s\n", flag_text(in, 'a'));
    return status;
}

static const struct flag delete_flags[] = {MEMBERS_FLAGS, ACCOUNT_FLAG};

const struct command delete_acl_config_command = {"deleteAclConfig",
                                                  "Deletes an account.",
                                                  delete_account,
                                                  COMMAND_FLAGS(delete_flags),
                                                  .example = "-c DefaultCluster -a shop-app",
                                                  .alias = "deleteAccessConfig"};

static int update_whitelist(const struct invocation *in, crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("globalWhiteAddrs", flag_slice(in, 'g')),
                                  CALL_TEXT("aclFileFullPath", flag_slice(in, 'p'))};
    struct call call = {.code = REQ_UPDATE_GLOBAL_WHITE_ADDRS_CONFIG, CALL_FIELDS(fields)};
    return access_change(in, &call, "update global white remote addresses to", err);
}

static const struct flag whitelist_flags[] = {
    MEMBERS_FLAGS,
    {'g', "globalWhiteRemoteAddresses", FLAG_TEXT, "The whole new list, separated by commas.",
     .required = true},
    {'p', "aclFileFullPath", FLAG_TEXT, .help = "Which of the broker's ACL files to change."},
};

const struct command update_global_white_addr_command = {
    "updateGlobalWhiteAddr", "Sets the addresses whose requests are not checked at all.",
    update_whitelist, COMMAND_FLAGS(whitelist_flags),
    .example = "-c DefaultCluster -g '10.0.0.7,10.0.1.*'"};
