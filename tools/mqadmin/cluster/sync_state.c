/* sync_state.c: the commands that show a failover group's master and members. */
#include <stdlib.h>

#include "../output.h"
#include "../watch.h"
#include "admin/failover.h"
#include "admin/plain_json.h"
#include "failover.h"

static void print_replicas(const char *title, const struct json *replicas) {
    JSON_FOR_EACH (r, replicas) {
        print("%s:\tReplicaIdentity{brokerName='%.*s', brokerId=%jd, brokerAddress='%.*s', "
              "alive=%.*s",
              title, SLICE_ARG(field_text(r, "brokerName")), field_number(r, "brokerId"),
              SLICE_ARG(field_text(r, "brokerAddress")), SLICE_ARG(field_text(r, "alive")));
        if (json_get(r, "selfId") != NULL)
            print(", selfId='%.*s', suspect=%.*s, epoch=%jd, maxOffset=%jd",
                  SLICE_ARG(field_text(r, "selfId")), SLICE_ARG(field_text(r, "suspect")),
                  field_number(r, "epoch"), field_number(r, "maxOffset"));
        print("}\n");
    }
}

static void print_group(const char *name, const struct json *group) {
    const struct json *in_sync = json_get(group, "inSyncReplicas");
    print("\n#brokerName\t%s\n#MasterBrokerId\t%.*s\n#MasterAddr\t%.*s\n", name,
          SLICE_ARG(field_text(group, "masterBrokerId")),
          SLICE_ARG(field_text(group, "masterAddress")));
    print("#MasterEpoch\t%jd\n#SyncStateSetEpoch\t%jd\n#SyncStateSetNums\t%zu\n",
          field_number(group, "masterEpoch"), field_number(group, "syncStateSetEpoch"),
          json_count(in_sync));
    if (json_get(group, "confirmOffset") != NULL)
        print("#ConfirmOffset\t%jd\n", field_number(group, "confirmOffset"));
    if (json_get(group, "problem") != NULL)
        print("#Problem\t%.*s\n", SLICE_ARG(field_text(group, "problem")));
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
    char *address = failover_named_member(in);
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
    return failover_visit_groups(in, name, print_state, err);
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
    char *address = failover_named_member(in);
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
