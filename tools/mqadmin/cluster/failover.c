/* failover.c: the commands about groups that elect their master. */
#include "admin/failover.h"

#include <stdlib.h>

#include "../command.h"
#include "../output.h"
#include "../watch.h"
#include "admin/clusters.h"
#include "admin/plain_json.h"

#define MEMBER_FLAG                                                                                \
    {                                                                                              \
        'a', "controllerAddress", FLAG_TEXT,                                                       \
            .help = "Any member, as host:port. Default: those that the NameServers know."          \
    }
#define GROUPS_FLAGS                                                                               \
    {'b', "brokerName", FLAG_TEXT, "One broker group.", .instead_of = 'c'}, {                      \
        'c', "clusterName", FLAG_TEXT, .help = "Every broker group of this cluster."               \
    }

typedef int group_visitor(const struct invocation *in, const struct route_broker *group,
                          crk_error *err);

/* Visits the registered groups of -c, or the one called `name`, and goes on after a failure. */
static int visit_groups(const struct invocation *in, const char *name, group_visitor *visit,
                        crk_error *err) {
    struct route all;
    if (clusters_fetch_brokers(in->remoting, flag_text(in, 'c'), &all, err) != CRK_OK)
        return err->code;
    struct failures failures = {0};
    int status = CRK_OK;
    if (name != NULL) status = crk_fail(err, CRK_ENOTFOUND, "no broker %s is registered", name);
    for (const struct route_broker *g = all.brokers; g < all.brokers + all.broker_count; g++) {
        if (name == NULL)
            failures_note(&failures, visit(in, g, err), g->name, err);
        else if (strcmp(g->name, name) == 0)
            status = visit(in, g, err);
    }
    route_free(&all);
    return name != NULL ? status : failures_verdict(&failures, "broker groups", err);
}

/* Apache takes a list, and uses its first address. The caller frees the result. */
static char *named_member(const struct invocation *in) {
    const char *list = flag_text(in, 'a');
    return slice_dup(slice_of(list, strcspn(list, ";")));
}

static intmax_t number(const struct json *object, const char *key) {
    return json_int(json_get(object, key), -1);
}

static struct slice text(const struct json *object, const char *key) {
    struct slice value = json_text(json_get(object, key));
    return value.size > 0 ? value : SLICE("-");
}

static void print_replicas(const char *title, const struct json *replicas) {
    JSON_FOR_EACH (r, replicas) {
        print("%s:\tReplicaIdentity{brokerName='%.*s', brokerId=%jd, brokerAddress='%.*s', "
              "alive=%.*s",
              title, SLICE_ARG(text(r, "brokerName")), number(r, "brokerId"),
              SLICE_ARG(text(r, "brokerAddress")), SLICE_ARG(text(r, "alive")));
        if (json_get(r, "selfId") != NULL)
            print(", selfId='%.*s', suspect=%.*s, epoch=%jd, maxOffset=%jd",
                  SLICE_ARG(text(r, "selfId")), SLICE_ARG(text(r, "suspect")), number(r, "epoch"),
                  number(r, "maxOffset"));
        print("}\n");
    }
}

static void print_group(const char *name, const struct json *group) {
    const struct json *in_sync = json_get(group, "inSyncReplicas");
    print("\n#brokerName\t%s\n#MasterBrokerId\t%.*s\n#MasterAddr\t%.*s\n", name,
          SLICE_ARG(text(group, "masterBrokerId")), SLICE_ARG(text(group, "masterAddress")));
    print("#MasterEpoch\t%jd\n#SyncStateSetEpoch\t%jd\n#SyncStateSetNums\t%zu\n",
          number(group, "masterEpoch"), number(group, "syncStateSetEpoch"), json_count(in_sync));
    if (json_get(group, "confirmOffset") != NULL)
        print("#ConfirmOffset\t%jd\n", number(group, "confirmOffset"));
    if (json_get(group, "problem") != NULL)
        print("#Problem\t%.*s\n", SLICE_ARG(text(group, "problem")));
    json_begin_object(json_out(), NULL);
    json_add_text(json_out(), "brokerName", name);
    json_add_value(json_out(), "state", group);
    json_end_object(json_out());
    print_replicas("InSyncReplica", in_sync);
    print_replicas("NotInSyncReplica", json_get(group, "notInSyncReplicas"));
}

static int print_state_at(const struct invocation *in, const char *address, const char *name,
                          crk_error *err) {
    struct document state;
    int status = admin_sync_state(in->remoting, address, name, &state, err);
    if (status != CRK_OK) return status;
    const struct json *group = json_get(json_get(state.root, "replicasInfoTable"), name);
    if (group != NULL)
        print_group(name, group);
    else
        status = crk_fail(err, CRK_ENOTFOUND, "%s knows nothing of %s", address, name);
    document_free(&state);
    return status;
}

static int print_named_state(const struct invocation *in, const char *name, crk_error *err) {
    char *address = named_member(in);
    int status = print_state_at(in, address, name, err);
    free(address);
    return status;
}

/* A member that has just died or hangs is still registered, so each is tried. */
static int print_state(const struct invocation *in, const struct route_broker *group,
                       crk_error *err) {
    if (flag_given(in, 'a')) return print_named_state(in, group->name, err);
    int status = crk_fail(err, CRK_ENOTFOUND, "no member is registered");
    for (size_t i = 0; status < 0 && i < group->member_count; i++)
        status = print_state_at(in, group->members[i].address, group->name, err);
    return status;
}

static int print_states(const struct invocation *in, crk_error *err) {
    const char *name = flag_text(in, 'b');
    json_begin_array(json_out(), "groups");
    if (name != NULL && flag_given(in, 'a')) return print_named_state(in, name, err);
    return visit_groups(in, name, print_state, err);
}

static int get_sync_state_set(const struct invocation *in, crk_error *err) {
    return watch(in, print_states, err);
}

static const struct flag state_flags[] = {GROUPS_FLAGS, MEMBER_FLAG, WATCH_FLAG};

const struct command get_sync_state_set_command = {
    "getSyncStateSet",
    "Shows a failover group's master, and how each member stands.",
    get_sync_state_set,
    COMMAND_FLAGS(state_flags),
    .details = "A member is in sync if it is alive, is not suspect and has reached the epoch of "
               "the master. Without a master, #Problem says why.",
    .example = "-b broker-a"};

static void print_epoch(const struct json *entry, intmax_t end) {
    intmax_t epoch = number(entry, "epoch"), start = number(entry, "startOffset");
    print("#Epoch: EpochEntry{epoch=%jd, startOffset=%jd, endOffset=%jd}\n", epoch, start, end);
    struct json_writer *w = json_out();
    json_begin_object(w, NULL);
    json_add_int(w, "epoch", epoch);
    json_add_int(w, "startOffset", start);
    json_add_int(w, "endOffset", end);
    json_end_object(w);
}

static int print_epochs_at(struct remoting *r, const char *address, crk_error *err) {
    struct document table;
    if (admin_epochs(r, address, &table, err) != CRK_OK) return err->code;
    print("\n#clusterName\t%.*s\n#brokerName\t%.*s\n#brokerAddr\t%s\n#brokerId\t%jd\n",
          SLICE_ARG(text(table.root, "clusterName")), SLICE_ARG(text(table.root, "brokerName")),
          address, number(table.root, "brokerId"));
    struct json_writer *w = json_out();
    json_begin_object(w, NULL);
    json_add(w, "cluster", text(table.root, "clusterName"));
    json_add(w, "brokerName", text(table.root, "brokerName"));
    json_add_int(w, "brokerId", number(table.root, "brokerId"));
    json_add_text(w, "address", address);
    json_begin_array(w, "epochs");
    JSON_FOR_EACH (entry, json_get(table.root, "epochList"))
        print_epoch(entry, entry->next != NULL ? number(entry, "endOffset")
                                               : number(table.root, "maxOffset"));
    json_end_array(w);
    json_end_object(w);
    document_free(&table);
    return CRK_OK;
}

static int print_epochs(const struct invocation *in, const struct route_broker *group,
                        crk_error *err) {
    struct failures failures = {0};
    for (size_t i = 0; i < group->member_count; i++) {
        const char *address = group->members[i].address;
        failures_note(&failures, print_epochs_at(in->remoting, address, err), address, err);
    }
    return failures_verdict(&failures, "members", err);
}

static int print_all_epochs(const struct invocation *in, crk_error *err) {
    json_begin_array(json_out(), "brokers");
    return visit_groups(in, flag_text(in, 'b'), print_epochs, err);
}

static int get_broker_epoch(const struct invocation *in, crk_error *err) {
    return watch(in, print_all_epochs, err);
}

static const struct flag epoch_flags[] = {GROUPS_FLAGS, WATCH_FLAG};

const struct command get_broker_epoch_command = {
    "getBrokerEpoch", "Shows where each master's epoch begins in each member's log.",
    get_broker_epoch, COMMAND_FLAGS(epoch_flags), .example = "-c DefaultCluster"};

static int elect_at(const struct invocation *in, const char *address, crk_error *err) {
    const char *name = flag_text(in, 'B');
    int64_t id = flag_given(in, 'b') ? flag_number(in, 'b') : ELECT_ANY_MEMBER;
    struct document result;
    if (admin_elect(in->remoting, address, flag_text(in, 'c'), name, id, &result, err) != CRK_OK)
        return err->code;
    print("\n#ClusterName\t%.*s\n#BrokerName\t%s\n#BrokerMasterAddr\t%.*s\n",
          SLICE_ARG(text(result.root, "cluster")), name,
          SLICE_ARG(frame_field(result.reply, "masterAddress")));
    print("#MasterEpoch\t%.*s\n#SyncStateSetEpoch\t%.*s\n",
          SLICE_ARG(frame_field(result.reply, "masterEpoch")),
          SLICE_ARG(frame_field(result.reply, "syncStateSetEpoch")));
    JSON_FOR_EACH (member, json_get(result.root, "brokerAddrs")) {
        print("\t#Broker\t%.*s\t%.*s\n", SLICE_ARG(json_text(member->key)),
              SLICE_ARG(json_text(member)));
    }
    json_add_text(json_out(), "brokerName", name);
    json_add(json_out(), "masterAddress", frame_field(result.reply, "masterAddress"));
    int64_t epoch;
    if (slice_to_i64(frame_field(result.reply, "masterEpoch"), &epoch))
        json_add_int(json_out(), "masterEpoch", epoch);
    document_free(&result);
    return CRK_OK;
}

/* Only one member is asked: a second request could move the office a second time. */
static int elect_in(const struct invocation *in, const struct route_broker *group, crk_error *err) {
    if (group->member_count == 0) return crk_fail(err, CRK_ENOTFOUND, "no member is registered");
    return elect_at(in, group->members[0].address, err);
}

static int elect_master(const struct invocation *in, crk_error *err) {
    if (!flag_given(in, 'a')) return visit_groups(in, flag_text(in, 'B'), elect_in, err);
    char *address = named_member(in);
    int status = elect_at(in, address, err);
    free(address);
    return status;
}

static const struct flag elect_flags[] = {
    {'B', "brokerName", FLAG_TEXT, "The broker group.", .alias = "bn", .required = true},
    {'b', "brokerId", FLAG_INT, "The successor: 1 for the first in dLegerPeers. Default: any.",
     .min = 1, .max = INT32_MAX},
    {'c', "clusterName", FLAG_TEXT, .help = "The group's cluster."},
    MEMBER_FLAG,
};

const struct command elect_master_command = {
    "electMaster", "Makes a failover group's master hand over to another member.", elect_master,
    COMMAND_FLAGS(elect_flags), .example = "-bn broker-a -b 2"};

static void print_metadata(const struct frame *reply) {
    static const struct {
        const char *title, *field, *key;
    } lines[] = {{"ControllerGroup", "group", "group"},
                 {"ControllerLeaderId", "controllerLeaderId", "leaderId"},
                 {"ControllerLeaderAddress", "controllerLeaderAddress", "leaderAddress"}};
    for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
        struct slice value = frame_field(reply, lines[i].field);
        if (value.size > 0) json_add(json_out(), lines[i].key, value);
        if (value.size == 0) value = SLICE("null");
        print("\n#%s\t%.*s", lines[i].title, SLICE_ARG(value));
    }
    json_begin_array(json_out(), "peers");
    struct slice peers = frame_field(reply, "peers"), peer;
    while (slice_split(&peers, ';', &peer)) {
        print("\n#Peer:\t%.*s", SLICE_ARG(peer));
        json_add(json_out(), NULL, peer);
    }
    print("\n");
}

static int get_controller_meta_data(const struct invocation *in, crk_error *err) {
    char *address = named_member(in);
    struct frame *reply;
    struct call call = {.code = REQ_CONTROLLER_GET_METADATA_INFO};
    int status = remoting_ask(in->remoting, address, &call, &reply, err);
    free(address);
    if (status != CRK_OK) return status;
    print_metadata(reply);
    free(reply);
    return CRK_OK;
}

static const struct flag metadata_flags[] = {
    {'a', "controllerAddress", FLAG_TEXT, "Any member, as host:port.", .required = true},
};

const struct command get_controller_meta_data_command = {
    "getControllerMetaData", "Shows a failover group's leader and members.",
    get_controller_meta_data, COMMAND_FLAGS(metadata_flags), .example = "-a 127.0.0.1:10911"};
