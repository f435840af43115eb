/* election.c: the command that hands a failover group's office over. */
#include <stdlib.h>

#include "../output.h"
#include "admin/failover.h"
#include "failover.h"

static int elect_at(const struct invocation *in, const char *address, crk_error *err) {
    const char *name = flag_text(in, 'B');
    int64_t id = flag_given(in, 'b') ? flag_number(in, 'b') : ELECT_ANY_MEMBER;
    struct document result;
    if (admin_elect(in->remoting, address, flag_text(in, 'c'), name, id, &result, err) != CRK_OK)
        return err->code;
    print("\n#ClusterName\t%.*s\n#BrokerName\t%s\n#BrokerMasterAddr\t%.*s\n",
          SLICE_ARG(field_text(result.root, "cluster")), name,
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
    if (!flag_given(in, 'a')) return failover_visit_groups(in, flag_text(in, 'B'), elect_in, err);
    char *address = failover_named_member(in);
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
