/* stencil.h: a send's header fields, kept as written. Sends to one queue within a millisecond
 * differ only in their two keys, and writing the rest anew would take a third of mqbench's time. A
 * zeroed struct is ready; its owner frees `fields`. */
#ifndef CROCKET_MQBENCH_STENCIL_H
#define CROCKET_MQBENCH_STENCIL_H

#include "client/send.h"

struct stencil {
    struct buf fields;
    int64_t wall_ms;
    size_t keys_at, unique_key_at;
};

/* Adds what send_build and call_write_fields would, to a frame that has no field yet. Between uses
 * of a stencil only the time, the body and the keys may change; the keys keep their length, and
 * need no escaping. */
void stencil_write(struct stencil *s, struct send_builder *builder, const struct message *m,
                   const struct route_queue *queue, int64_t now_wall_ms, struct frame_writer *w);

#endif
