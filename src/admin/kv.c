#include "admin/kv.h"

#include <stdlib.h>

int admin_tell_name_servers(struct remoting *r, const struct call *call, crk_error *err) {
    if (remoting_name_server_count(r) == 0) return remoting_ask(r, NULL, call, NULL, err);
    int status = CRK_OK;
    for (size_t i = 0; i < remoting_name_server_count(r); i++) {
        crk_error failure;
        if (remoting_ask(r, remoting_name_server(r, i), call, NULL, &failure) == CRK_OK) continue;
        *err = failure;
        status = error_wrap(err, "NameServer %s was not updated", remoting_name_server(r, i));
    }
    return status;
}

int admin_kv_get(struct remoting *r, struct slice space, struct slice key, struct buf *value,
                 crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("namespace", space), CALL_TEXT("key", key)};
    struct call call = {.code = REQ_GET_KV_CONFIG, CALL_FIELDS(fields)};
    struct frame *reply;
    int status = remoting_ask(r, NULL, &call, &reply, err);
    if (status != CRK_OK) return status;
    buf_add(value, frame_field(reply, "value"));
    free(reply);
    return CRK_OK;
}

int admin_kv_put(struct remoting *r, struct slice space, struct slice key, struct slice value,
                 crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("namespace", space), CALL_TEXT("key", key),
                                  CALL_TEXT("value", value)};
    struct call call = {.code = REQ_PUT_KV_CONFIG, CALL_FIELDS(fields)};
    return admin_tell_name_servers(r, &call, err);
}

int admin_kv_delete(struct remoting *r, struct slice space, struct slice key, crk_error *err) {
    struct call_field fields[] = {CALL_TEXT("namespace", space), CALL_TEXT("key", key)};
    struct call call = {.code = REQ_DELETE_KV_CONFIG, CALL_FIELDS(fields)};
    return admin_tell_name_servers(r, &call, err);
}
