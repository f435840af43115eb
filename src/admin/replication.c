#include "admin/replication.h"

#include <stdlib.h>

enum { RESEED_TIMEOUT_MS = 10 * 60 * 1000 }; /* The tail to save can be most of the log. */

static int64_t number(const struct json *object, const char *key) {
    return json_int(json_get(object, key), -1);
}

static struct slice text(const struct json *object, const char *key) {
    return json_text(json_get(object, key));
}

static struct ha_replica read_replica(const struct json *link) {
    return (struct ha_replica){
        .peer = text(link, "addr"),
        .address = text(link, "brokerAddr"),
        .id = number(link, "brokerId"),
        .acknowledged = number(link, "slaveAckOffset"),
        .lag_bytes = number(link, "diff"),
        .bytes_per_second = number(link, "transferredByteInSecond"),
        .sent_from = number(link, "transferFromWhere"),
        .in_sync = json_bool(json_get(link, "inSync"), false),
        .diverged = slice_is(text(link, "state"), "diverged"),
    };
}

static struct ha_upstream read_upstream(const struct json *client) {
    return (struct ha_upstream){
        .master = text(client, "masterAddr"),
        .state = text(client, "state"),
        .problem = text(client, "problem"),
        .end = number(client, "maxOffset"),
        .master_end = number(client, "masterMaxOffset"),
        .bytes_per_second = number(client, "transferredByteInSecond"),
        .last_read_ms = number(client, "lastReadTimestamp"),
        .last_write_ms = number(client, "lastWriteTimestamp"),
        .master_flushed = number(client, "masterFlushOffset"),
    };
}

int admin_ha_status(struct remoting *r, const char *address, struct ha_status *status,
                    crk_error *err) {
    *status = (struct ha_status){0};
    struct call call = {.code = REQ_GET_BROKER_HA_STATUS};
    int result = document_fetch(r, address, &call, &status->document, err);
    if (result != CRK_OK) return result;
    const struct json *root = status->document.root, *links = json_get(root, "haConnectionInfo");
    status->is_master = json_bool(json_get(root, "master"), false);
    status->end = number(root, "masterCommitLogMaxOffset");
    status->in_sync_count = number(root, "inSyncSlaveNums");
    status->upstream = read_upstream(json_get(root, "haClientRuntimeInfo"));
    status->replicas = mem_resize(NULL, json_count(links) + 1, sizeof *status->replicas);
    JSON_FOR_EACH (link, links) status->replicas[status->replica_count++] = read_replica(link);
    return CRK_OK;
}

void ha_status_free(struct ha_status *status) {
    document_free(&status->document);
    free(status->replicas);
    *status = (struct ha_status){0};
}

int admin_reseed(struct remoting *r, const char *address, struct reseeding *result,
                 crk_error *err) {
    *result = (struct reseeding){0};
    struct call call = {.code = REQ_RESEED_SLAVE, .timeout_ms = RESEED_TIMEOUT_MS};
    struct frame *reply;
    int status = remoting_ask(r, address, &call, &reply, err);
    if (status != CRK_OK) return status;
    slice_to_i64(frame_field(reply, "commonOffset"), &result->common_offset);
    slice_to_i64(frame_field(reply, "savedBytes"), &result->saved_bytes);
    struct slice path = frame_field(reply, "savedFile");
    if (path.size > 0) result->saved_path = slice_dup(path);
    free(reply);
    return CRK_OK;
}

int admin_allow_writes(struct remoting *r, const char *name_server, struct slice broker_name,
                       bool allow, int64_t *topics, crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("brokerName", broker_name)};
    int32_t code = allow ? REQ_ADD_WRITE_PERM_OF_BROKER : REQ_WIPE_WRITE_PERM_OF_BROKER;
    struct call call = {.code = code, CALL_FIELDS(fields)};
    struct frame *reply;
    int status = remoting_ask(r, name_server, &call, &reply, err);
    if (status != CRK_OK) return status;
    if (!slice_to_i64(frame_field(reply, allow ? "addTopicCount" : "wipeTopicCount"), topics))
        status = crk_fail(err, CRK_EPROTO, "the reply has no count of topics");
    free(reply);
    return status;
}

static void add_known_int(struct json_writer *w, const char *key, int64_t value) {
    if (value >= 0) json_add_int(w, key, value);
}

static void add_known_text(struct json_writer *w, const char *key, struct slice value) {
    if (value.size > 0) json_add(w, key, value);
}

static void write_replica(const struct ha_replica *replica, struct json_writer *w) {
    json_begin_object(w, NULL);
    json_add(w, "peer", replica->peer);
    add_known_text(w, "address", replica->address);
    add_known_int(w, "brokerId", replica->id);
    add_known_int(w, "ackOffset", replica->acknowledged);
    add_known_int(w, "lagBytes", replica->lag_bytes);
    add_known_int(w, "bytesPerSecond", replica->bytes_per_second);
    add_known_int(w, "transferFromWhere", replica->sent_from);
    json_add_bool(w, "inSync", replica->in_sync);
    json_add_bool(w, "diverged", replica->diverged);
    json_end_object(w);
}

static void write_upstream(const struct ha_upstream *u, struct json_writer *w) {
    add_known_text(w, "masterAddress", u->master);
    add_known_text(w, "state", u->state);
    add_known_text(w, "problem", u->problem);
    if (u->master_end > 0) json_add_int(w, "lagBytes", MAX(u->master_end - u->end, 0));
    add_known_int(w, "bytesPerSecond", u->bytes_per_second);
    add_known_int(w, "lastReadTimestamp", u->last_read_ms);
    add_known_int(w, "lastWriteTimestamp", u->last_write_ms);
    add_known_int(w, "masterFlushOffset", u->master_flushed);
}

void ha_status_write_json(const struct ha_status *status, struct json_writer *w) {
    json_add_bool(w, "master", status->is_master);
    add_known_int(w, "commitLogMaxOffset", status->is_master ? status->end : status->upstream.end);
    if (!status->is_master) {
        write_upstream(&status->upstream, w);
        return;
    }
    add_known_int(w, "inSyncCount", status->in_sync_count);
    json_begin_array(w, "slaves");
    for (size_t i = 0; i < status->replica_count; i++) write_replica(&status->replicas[i], w);
    json_end_array(w);
}
