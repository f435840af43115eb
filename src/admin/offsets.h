/* offsets.h: moving a group's offsets.
 * Thread: any but the client's loop; every call blocks. */
#ifndef CROCKET_ADMIN_OFFSETS_H
#define CROCKET_ADMIN_OFFSETS_H

#include "client/route.h"

enum { RESET_ALL_QUEUES = -1, RESET_BY_TIME = -1, RESET_TO_END = -1 };

struct reset_spec {
    struct slice topic, group;
    int32_t queue_id; /* Or RESET_ALL_QUEUES. */
    int64_t offset;   /* In that one queue, or RESET_BY_TIME. */
    int64_t time_ms;  /* Or RESET_TO_END. */
    bool force;       /* Without it, a broker that resets through its clients only goes back. */
};

struct queue_offset {
    int32_t queue_id;
    int64_t offset;
};

struct queue_offsets {
    struct queue_offset *items; /* The caller frees them, after a failure too. */
    size_t count, capacity;
};

/* Resets the group on one master, which has `queue_count` queues of the topic to read, and adds the
 * new offsets to `moved` in order of queue. */
int admin_offsets_reset(struct remoting *r, const char *address, int32_t queue_count,
                        const struct reset_spec *spec, struct queue_offsets *moved, crk_error *err);

#endif
