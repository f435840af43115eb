#include "admin/failover.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "common/protocol/json_writer.h"

static int ask_leader(struct remoting *r, const char *address, const struct call *call,
                      struct document *document, crk_error *err) {
    *document = (struct document){0};
    struct frame *reply;
    struct call who = {.code = REQ_CONTROLLER_GET_METADATA_INFO};
    int status = remoting_ask(r, address, &who, &reply, err);
    if (status != CRK_OK) return status;
    char *leader = slice_dup(frame_field(reply, "controllerLeaderAddress"));
    status = document_fetch(r, leader[0] != '\0' ? leader : address, call, document, err);
    free(leader);
    free(reply);
    return status;
}

int admin_sync_state(struct remoting *r, const char *address, const char *broker_name,
                     struct document *state, crk_error *err) {
    struct buf names = {0};
    struct json_writer w = {.out = &names};
    json_begin_array(&w, NULL);
    json_add_text(&w, NULL, broker_name);
    json_end_array(&w);
    struct call call = {.code = REQ_CONTROLLER_GET_SYNC_STATE_DATA, .body = buf_slice(&names)};
    int status = ask_leader(r, address, &call, state, err);
    if (status < 0) status = document_fetch(r, address, &call, state, err);
    buf_free(&names);
    return status;
}

int admin_epochs(struct remoting *r, const char *address, struct document *epochs, crk_error *err) {
    struct call call = {.code = REQ_GET_BROKER_EPOCH_CACHE};
    return document_fetch(r, address, &call, epochs, err);
}

int admin_elect(struct remoting *r, const char *address, const char *cluster,
                const char *broker_name, int64_t broker_id, struct document *result,
                crk_error *err) {
    struct call_field fields[] = {
        CALL_TEXT("clusterName", slice_text(cluster)),
        CALL_TEXT("brokerName", slice_text(broker_name)),
        CALL_INT("brokerId", broker_id),
        CALL_TEXT("designateElect", broker_id != ELECT_ANY_MEMBER ? SLICE("true") : SLICE("false")),
        CALL_INT("invokeTime", clock_wall_ms()),
    };
    struct call call = {.code = REQ_CONTROLLER_ELECT_MASTER, CALL_FIELDS(fields)};
    return ask_leader(r, address, &call, result, err);
}
