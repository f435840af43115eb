/* calls.h: the requests that a connection has sent and that await their replies.
 * Thread: the connection's loop. Zeroed, with `peer_name` set, it is empty. */
#ifndef CROCKET_COMMON_NET_CALLS_H
#define CROCKET_COMMON_NET_CALLS_H

#include "common/net/conn.h"

struct calls {
    const char *peer_name;
    struct call **slots; /* By the low bits of the opaque; at most half are in use. */
    size_t count, capacity;
    uint32_t last_opaque;
};

/* Returns the request's opaque. Without `done`, nothing waits. */
int32_t calls_add(struct calls *calls, struct loop *loop, int32_t code, uint64_t timeout_ms,
                  reply_callback *done, void *context);
/* A reply that nothing awaits, such as one that is too late, is dropped. */
void calls_answer(struct calls *calls, const struct frame *reply);
/* Fails them all and frees the table. The callbacks must add no more. */
void calls_fail(struct calls *calls, const crk_error *err);

/* For a call that cannot be made: `w` writes to nowhere, and `done` gets `err` in a later task. */
void call_refuse(struct loop *loop, struct frame_writer *w, reply_callback *done, void *context,
                 const crk_error *err);

#endif
