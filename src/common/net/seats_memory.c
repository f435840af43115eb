/* seats_memory.c: the budgets for unfinished frames and for unread replies. */
#include <stdlib.h>

#include "common/net/seats_internal.h"

enum { HEADROOM_PARTS = 8 }; /* Shedding frees one of these too, so that it is rare. */

static const char *const reasons[STREAM_SIDES] = {
    [STREAM_INPUT] = "unfinished frames are over maxUnfinishedFrameBytes, and it is most to blame",
    [STREAM_OUTPUT] = "unread replies are over maxUnreadReplyBytes, and it is most to blame",
};

enum { GRACE_MS = 1000 };

struct holder {
    struct seat *seat;
    bool in_grace;
    double blame;
};

static int64_t budget_of(const struct seats *seats, enum stream_side side) {
    return side == STREAM_INPUT ? seats->limits.unfinished_bytes_max
                                : seats->limits.unread_bytes_max;
}

void seat_write_off(struct seat *seat) {
    for (int side = 0; side < STREAM_SIDES; side++) {
        int64_t bytes = atomic_exchange(&seat->held[side].bytes, SEAT_WRITTEN_OFF);
        if (bytes > 0) seat->seats->held[side] -= bytes;
    }
}

static int by_falling_blame(const void *left, const void *right) {
    const struct holder *a = left, *b = right;
    if (a->in_grace != b->in_grace) return a->in_grace ? 1 : -1;
    return (a->blame < b->blame) - (a->blame > b->blame);
}

/* Blame is bytes times age. Size alone would pick the one large message that is moving quickly
 * among many smaller ones that are stuck, and age alone a few bytes on a slow link. A flood can
 * fill the budget between two reads of one frame, so a peer that has finished a frame before goes
 * last for a while. */
static void shed(struct seats *seats, enum stream_side side, uint64_t now_ms) {
    struct holder *holders = NULL;
    size_t count = 0, capacity = 0;
    LIST_FOR_EACH (link, &seats->present) {
        struct seat *seat = CONTAINER_OF(link, struct seat, link);
        int64_t bytes = seat->held[side].bytes;
        if (bytes <= 0) continue;
        uint64_t since_ms = seat->held[side].since_ms, age_ms = now_ms - MIN(since_ms, now_ms);
        ARRAY_RESERVE(holders, capacity, count + 1);
        bool in_grace = seat->has_spoken && age_ms < GRACE_MS;
        holders[count++] = (struct holder){seat, in_grace, (double)bytes * (double)(age_ms + 1)};
    }
    if (count > 0) qsort(holders, count, sizeof *holders, by_falling_blame);
    int64_t budget = budget_of(seats, side), target = budget - budget / HEADROOM_PARTS;
    for (size_t i = 0; i < count && seats->held[side] > target; i++)
        seat_evict(holders[i].seat, reasons[side]);
    free(holders);
}

static void charge_side(struct seat *seat, enum stream_side side) {
    struct seats *seats = seat->seats;
    const struct stream_holding *holding = &seat->stream->held[side];
    int64_t before = seat->held[side].bytes, bytes = (int64_t)holding->bytes;
    atomic_store_explicit(&seat->held[side].since_ms, holding->since_ms, memory_order_relaxed);
    /* Another loop may write the seat off at any moment. */
    if (before == bytes || before == SEAT_WRITTEN_OFF ||
        !atomic_compare_exchange_strong(&seat->held[side].bytes, &before, bytes))
        return;
    int64_t total = atomic_fetch_add(&seats->held[side], bytes - before) + bytes - before;
    if (bytes < before || total <= budget_of(seats, side)) return;
    uv_mutex_lock(&seats->lock);
    if (seats->held[side] > budget_of(seats, side)) shed(seats, side, loop_now_ms(seat->loop));
    uv_mutex_unlock(&seats->lock);
}

void seat_charge(struct seat *seat) {
    charge_side(seat, STREAM_INPUT);
    charge_side(seat, STREAM_OUTPUT);
    /* Not left to the posted task: one turn can fill the budget many times over. */
    usher_work(&seat->seats->ushers[loop_index(seat->loop)]);
}
