/* accounts_show.c: the commands that show what a broker has read from plain_acl.yml. */
#include "../masters.h"
#include "../output.h"
#include "admin/plain_json.h"
#include "shared.h"

static const struct flag flags[] = {MASTERS_FLAGS};

static void print_accounts(const struct json *config) {
    static const char *const keys[] = {"accessKey",  "secretKey",        "whiteRemoteAddress",
                                       "admin",      "defaultTopicPerm", "defaultGroupPerm",
                                       "topicPerms", "groupPerms"};
    struct buf room = {0};
    print("\nglobalWhiteRemoteAddresses: %s\n\naccounts:\n",
          cell_text(&room, json_get(config, "globalWhiteAddrs"), "[]"));
    JSON_FOR_EACH (account, json_get(config, "plainAccessConfigs")) {
        for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
            print("  %-18s: %s\n", keys[i], cell_text(&room, json_get(account, keys[i]), ""));
        print("\n");
    }
    buf_free(&room);
}

static int show_accounts(struct remoting *r, const char *address, void *context, crk_error *err) {
    (void)context;
    struct document config;
    struct call call = {.code = REQ_GET_BROKER_CLUSTER_ACL_CONFIG};
    if (document_fetch(r, address, &call, &config, err) != CRK_OK) return err->code;
    print_accounts(config.root);
    struct json_writer *w = json_out();
    json_begin_object(w, NULL);
    json_add_text(w, "address", address);
    json_add_value(w, "globalWhiteRemoteAddresses", json_get(config.root, "globalWhiteAddrs"));
    json_add_value(w, "accounts", json_get(config.root, "plainAccessConfigs"));
    json_end_object(w);
    document_free(&config);
    return CRK_OK;
}

static int get_acl_config(const struct invocation *in, crk_error *err) {
    json_begin_array(json_out(), "brokers");
    return masters_visit(in, show_accounts, NULL, err);
}

const struct command get_acl_config_command = {"getAclConfig",
                                               "Shows the accounts and the whitelist.",
                                               get_acl_config,
                                               COMMAND_FLAGS(flags),
                                               .example = "-c DefaultCluster",
                                               .alias = "getAccessConfigSubCommand"};

static void print_version(const struct frame *reply, struct slice path,
                          const struct json *version) {
    struct slice cluster = frame_field(reply, "clusterName");
    struct slice name = frame_field(reply, "brokerName");
    struct slice address = frame_field(reply, "brokerAddr");
    int64_t counter = json_int(json_get(version, "counter"), 0);
    int64_t time_ms = json_int(json_get(version, "timestamp"), 0);
    print("%-16.*s  %-22.*s  %-22.*s  %-20.*s  %-22jd  %-22.19s\n", SLICE_ARG(cluster),
          SLICE_ARG(name), SLICE_ARG(address), SLICE_ARG(path), (intmax_t)counter,
          time_text(time_ms).text);
    struct json_writer *w = json_out();
    json_begin_object(w, NULL);
    json_add(w, "cluster", cluster);
    json_add(w, "brokerName", name);
    json_add(w, "address", address);
    json_add(w, "path", path);
    json_add_int(w, "version", counter);
    json_add_int(w, "timestamp", time_ms);
    json_end_object(w);
}

static int show_versions(struct remoting *r, const char *address, void *context, crk_error *err) {
    (void)context;
    struct frame *reply;
    struct call call = {.code = REQ_GET_BROKER_CLUSTER_ACL_INFO};
    if (remoting_ask(r, address, &call, &reply, err) != CRK_OK) return err->code;
    /* Brokers before 4.9.3 have one file, and do not name it. */
    struct slice files = frame_field(reply, "allAclFileVersion");
    struct document d = {.reply = reply};
    int status = json_parse(files.size > 0 ? files : frame_field(reply, "version"), &d.root, err);
    if (status != CRK_OK)
        status = call_malformed(err);
    else if (files.size == 0)
        print_version(reply, SLICE("-"), d.root);
    else
        JSON_FOR_EACH (file, d.root) print_version(reply, json_text(file->key), file);
    document_free(&d);
    return status;
}

static int acl_config_version(const struct invocation *in, crk_error *err) {
    json_begin_array(json_out(), "files");
    bool whole_cluster = flag_given(in, 'c');
    if (whole_cluster)
        print("%-16s  %-22s  %-22s  %-20s  %-22s  %-22s\n", "#Cluster Name", "#Broker Name",
              "#Broker Addr", "#AclFilePath", "#AclConfigVersionNum", "#AclLastUpdateTime");
    int status = masters_visit(in, show_versions, NULL, err);
    if (status == CRK_OK)
        print("get %s's plain access config version success.\n",
              whole_cluster ? "cluster" : "broker");
    return status;
}

const struct command cluster_acl_config_version_command = {
    "clusterAclConfigVersion", "Shows the version of each ACL file.", acl_config_version,
    COMMAND_FLAGS(flags), .example = "-c DefaultCluster"};
