#include "client/producer/target.h"

#include <stdlib.h>

struct target *target_new(uint64_t turn) {
    struct target *t = mem_alloc(sizeof *t);
    t->turn = turn;
    list_init(&t->waiting);
    return t;
}

void target_free(void *target) {
    struct target *t = target;
    CRK_ASSERT(t->lanes.count == 0 && list_is_empty(&t->waiting));
    table_free(&t->lanes, NULL);
    free(t);
}

static struct slice lane_key(const struct outgoing *o) {
    return slice_of(&o->order_hash, sizeof o->order_hash);
}

bool lane_enter(struct target *t, struct outgoing *o) {
    if (o->placement == PLACE_ANYWHERE) return true;
    /* Its thread sends nothing meanwhile, and other threads' sends have no order relative to it. */
    if (o->mode == SEND_BLOCKING && table_get(&t->lanes, lane_key(o)) == NULL) return true;
    o->in_lane = true;
    struct outgoing *last = table_put(&t->lanes, lane_key(o), o);
    if (last != NULL) last->follower = o;
    return last == NULL;
}

struct outgoing *lane_leave(struct target *t, struct outgoing *o, bool succeeded, uint64_t now_ms) {
    if (!o->in_lane) return NULL;
    o->in_lane = false;
    struct outgoing *next = o->follower;
    if (next == NULL) {
        table_remove(&t->lanes, lane_key(o));
        return NULL;
    }
    uint64_t since_ms = succeeded ? now_ms : o->deadline_ms - o->timeout_ms;
    next->deadline_ms = MAX(next->deadline_ms, since_ms + next->timeout_ms);
    return next;
}
