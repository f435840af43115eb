/* offsets.h: moving a group's offsets on one broker.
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
/* Adds the offsets that the reset would give, and fails where it would, but changes nothing. */
int admin_offsets_preview(struct remoting *r, const char *address, int32_t queue_count,
                          const struct reset_spec *spec, struct queue_offsets *moved,
                          crk_error *err);

enum { OFFSET_ABSENT = -1 };

/* A group's offset in the one queue that `spec` names; OFFSET_ABSENT if it has none. */
int admin_offset_query(struct remoting *r, const char *address, const struct reset_spec *spec,
                       int64_t *offset, crk_error *err);
/* Stores an offset there as a consumer would, so running consumers may overwrite it. */
int admin_offset_commit(struct remoting *r, const char *address, const struct reset_spec *spec,
                        int64_t offset, crk_error *err);

#endif
