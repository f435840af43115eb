/* recall_handle.h: what a producer is given for a timer message, and shows to recall it: URL-safe
 * base64 of "v1 topic brokerName time uniqueKey". Does no I/O. Thread: any. */
#ifndef CROCKET_COMMON_PROTOCOL_RECALL_HANDLE_H
#define CROCKET_COMMON_PROTOCOL_RECALL_HANDLE_H

#include "common/base/buf.h"

enum { RECALL_HANDLE_MAX = 4096 }; /* Longer text is not a handle. */

struct recall_handle {
    struct slice topic, broker_name;
    int64_t time_ms; /* The message's TIMER_OUT_MS + 1. */
    struct slice unique_key;
};

void recall_handle_encode(struct buf *out, const struct recall_handle *handle); /* Appends. */
/* `handle` borrows from `room`, which the caller frees either way. A time that is no number is -1.
 */
bool recall_handle_decode(struct slice text, struct buf *room, struct recall_handle *handle);

#endif
