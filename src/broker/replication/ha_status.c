#include "broker/replication/ha_status.h"

#include "broker/replication/master.h"
#include "broker/role.h"
#include "common/base/clock.h"
#include "common/protocol/json_writer.h"

static const char *protocol_name(bool classic) {
    return classic ? "classic" : "crocket";
}

static void add_replica(struct json_writer *w, const struct replica_status *r, int64_t end,
                        int64_t gap) {
    char peer[ADDRESS_TEXT_SIZE];
    bool copying = r->facts.state == REPLICA_COPYING, classic = r->facts.id == REPLICA_CLASSIC_ID;
    json_begin_object(w, NULL);
    json_add_text(w, "addr", host_format(&r->facts.peer, peer));
    json_add_int(w, "slaveAckOffset", r->acknowledged);
    json_add_int(w, "diff", end - r->acknowledged);
    json_add_bool(w, "inSync", copying && end - r->acknowledged < gap);
    json_add_int(w, "transferredByteInSecond", r->bytes_per_second);
    json_add_int(w, "transferFromWhere", r->facts.start);
    json_add_text(w, "state", copying ? "copying" : "diverged");
    json_add_text(w, "protocol", protocol_name(classic));
    if (!classic) json_add_int(w, "brokerId", r->facts.id);
    if (!classic) json_add_text(w, "brokerAddr", r->facts.address);
    json_end_object(w);
}

static void add_replicas(struct json_writer *w, const struct replication_needs *needs,
                         bool master) {
    struct replica_status list[REPLICAS_MAX];
    size_t count = replicas_list(needs->replicas, list, clock_monotonic_ms());
    /* Read second, so that no slave seems ahead. */
    int64_t end = store_appended_offset(needs->store), gap = config_in_sync_gap(needs->config);
    json_add_int(w, "masterCommitLogMaxOffset", master ? end : 0);
    json_add_int(w, "inSyncSlaveNums", (int64_t)replicas_in_sync(needs->replicas, end, gap));
    json_begin_array(w, "haConnectionInfo");
    for (size_t i = 0; i < count; i++) add_replica(w, &list[i], end, gap);
    json_end_array(w);
}

static const char *state_name(enum follow_state state) {
    if (state == FOLLOW_COPYING) return "copying";
    return state == FOLLOW_DIVERGED ? "diverged" : "seeking";
}

/* A slave answers all that it hears, so one time stands for both directions. */
static void add_standing(struct json_writer *w, const struct replication_needs *needs) {
    struct master_view view;
    master_look(needs->master, &view);
    json_add_text(w, "masterAddr", view.ha_address);
    json_add_int(w, "maxOffset", store_appended_offset(needs->store));
    json_add_int(w, "lastReadTimestamp", view.heard_wall_ms);
    json_add_int(w, "lastWriteTimestamp", view.heard_wall_ms);
    json_add_text(w, "state", state_name(view.state));
    if (view.kind != MASTER_UNKNOWN)
        json_add_text(w, "protocol", protocol_name(view.kind == MASTER_APACHE));
    if (view.end_offset >= 0) json_add_int(w, "masterMaxOffset", view.end_offset);
    if (view.problem[0] != '\0') json_add_text(w, "problem", view.problem);
}

void ha_status_write(const struct replication_needs *needs, struct buf *out) {
    struct json_writer w = {.out = out};
    bool master = role_broker_id(needs->role) == MASTER_BROKER_ID;
    json_begin_object(&w, NULL);
    json_add_bool(&w, "master", master);
    add_replicas(&w, needs, master);
    json_begin_object(&w, "haClientRuntimeInfo");
    if (!master) add_standing(&w, needs);
    json_end_object(&w);
    json_end_object(&w);
}
