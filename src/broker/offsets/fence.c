#include "broker/offsets/fence.h"

static bool covers(struct offset_range range, int64_t offset) {
    return offset >= range.low && offset <= range.high;
}

static void widen(struct offset_range *range, int64_t offset) {
    if (offset < range->low) range->low = offset;
    if (offset > range->high) range->high = offset;
}

void fence_raise(struct fence *fence, int64_t committed, int64_t target) {
    struct offset_range stale = {committed < 0 ? 0 : committed,
                                 committed < 0 || committed > target ? INT64_MAX : target};
    if (fence->state != FENCE_NONE) { /* The consumer may not have left the earlier position yet. */
        widen(&stale, fence->stale.low);
        widen(&stale, fence->stale.high);
    }
    *fence = (struct fence){
        .state = FENCE_PENDING, .target = target, .stale = stale, .served = {target, target}};
}

bool fence_is_waiting(const struct fence *fence) {
    return fence->state == FENCE_PENDING || fence->state == FENCE_TOLD;
}

static void enter(struct fence *fence, enum fence_state state, uint64_t conn, uint64_t now_ms) {
    fence->state = state;
    fence->conn = conn;
    fence->since_ms = now_ms;
}

static bool stands(struct fence *fence, uint64_t now_ms) {
    if (fence->state == FENCE_FOLLOWED && now_ms >= fence->since_ms + FENCE_GUARD_MS)
        fence->state = FENCE_NONE;
    return fence->state != FENCE_NONE;
}

static bool is_stale(const struct fence *fence, int64_t offset) {
    return covers(fence->stale, offset) && !covers(fence->served, offset);
}

bool fence_admits_commit(struct fence *fence, int64_t offset, uint64_t now_ms) {
    if (!stands(fence, now_ms)) return true;
    if (fence->state == FENCE_PENDING) {
        if (offset != fence->target) widen(&fence->stale, offset);
        return false;
    }
    if (is_stale(fence, offset)) return false;
    if (fence->state == FENCE_TOLD && offset != fence->target)
        enter(fence, FENCE_FOLLOWED, fence->conn, now_ms);
    return true;
}

/* A client discards the reply to a pull that it has given up, so telling it once is not enough. */
static bool admit_while_waiting(struct fence *fence, const struct fence_pull *pull) {
    bool told = fence->state == FENCE_TOLD && fence->conn == pull->conn;
    if (pull->offset == fence->target ||
        (told && !pull->has_waited && pull->now_ms >= fence->since_ms + FENCE_INSIST_MS)) {
        enter(fence, FENCE_FOLLOWED, pull->conn, pull->now_ms);
        fence->served = (struct offset_range){pull->offset, pull->offset};
        return true;
    }
    widen(&fence->stale, pull->offset);
    if (!told) enter(fence, FENCE_TOLD, pull->conn, pull->now_ms);
    return false;
}

bool fence_admits_pull(struct fence *fence, const struct fence_pull *pull) {
    if (!stands(fence, pull->now_ms)) return true;
    if (fence_is_waiting(fence)) return admit_while_waiting(fence, pull);
    if (pull->has_waited || covers(fence->served, pull->offset)) return true;
    /* Another member at the old position has missed the reset; anything else is a seek. */
    if (pull->conn != fence->conn && is_stale(fence, pull->offset)) return false;
    fence->served = (struct offset_range){pull->offset, pull->offset};
    return true;
}

void fence_note_served(struct fence *fence, int64_t from, int64_t next) {
    if (fence->state == FENCE_FOLLOWED && covers(fence->served, from)) widen(&fence->served, next);
}
