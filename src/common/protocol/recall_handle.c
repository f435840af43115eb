#include "common/protocol/recall_handle.h"

#include "common/base/base64.h"

void recall_handle_encode(struct buf *out, const struct recall_handle *handle) {
    struct buf plain = {0};
    buf_printf(&plain, "v1 %.*s %.*s %jd ", SLICE_ARG(handle->topic),
               SLICE_ARG(handle->broker_name), (intmax_t)handle->time_ms);
    buf_add(&plain, handle->unique_key);
    base64_encode(out, BASE64_URL, buf_slice(&plain));
    buf_free(&plain);
}

bool recall_handle_decode(struct slice text, struct buf *room, struct recall_handle *handle) {
    room->size = 0;
    if (text.size > RECALL_HANDLE_MAX || !base64_decode(room, BASE64_URL, text)) return false;
    struct slice rest = buf_slice(room), version, time;
    if (!slice_split(&rest, ' ', &version) || !slice_is(version, "v1") ||
        !slice_split(&rest, ' ', &handle->topic) ||
        !slice_split(&rest, ' ', &handle->broker_name) || !slice_split(&rest, ' ', &time))
        return false;
    if (!slice_to_i64(time, &handle->time_ms)) handle->time_ms = -1;
    handle->unique_key = rest;
    return rest.size > 0;
}
