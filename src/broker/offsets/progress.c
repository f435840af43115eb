#include "broker/offsets/progress.h"

void progress_clear(struct progress *progress) {
    offset_row_clear(&progress->made);
    offset_row_clear(&progress->base);
}

static uint32_t count_queues(const struct progress *progress) {
    uint32_t count = 0;
    for (size_t id = 0; id < progress->made.count; id++)
        count += progress->made.offsets[id] != OFFSET_NONE;
    return count;
}

bool progress_is_empty(const struct progress *progress) {
    return count_queues(progress) == 0;
}

void progress_note(struct progress *progress, int32_t queue_id, int64_t earlier, int64_t offset) {
    if (offset_row_get(&progress->made, queue_id) == OFFSET_NONE)
        offset_row_set(&progress->base, queue_id, MAX(earlier, 0));
    offset_row_set(&progress->made, queue_id, offset);
}

void progress_drop(struct progress *progress, int32_t queue_id) {
    if ((size_t)queue_id < progress->made.count) progress->made.offsets[queue_id] = OFFSET_NONE;
}

static bool continues(const struct offset_row *made, const struct offset_row *row) {
    bool began_from_nothing = made->epoch < 0;
    if (row->count == 0) return began_from_nothing;
    if (row->generation != made->generation) return false;
    return row->epoch == made->epoch || (began_from_nothing && !offset_row_was_reset(row));
}

static bool merge_queue(struct progress *progress, struct offset_row *row, int32_t id) {
    int64_t offset = offset_row_get(&progress->made, id), masters = offset_row_get(row, id);
    if (offset <= masters || MAX(masters, 0) < offset_row_get(&progress->base, id)) {
        progress_drop(progress, id);
        return false;
    }
    offset_row_set(row, id, offset);
    /* The epoch is the same, so the consumer has followed this reset at the slave. */
    struct fence *fence = offset_row_fence(row, id);
    if (fence != NULL && fence_is_waiting(fence)) *fence = (struct fence){0};
    return true;
}

bool progress_merge(struct progress *progress, struct offset_row *row) {
    if (!continues(&progress->made, row)) progress_clear(progress);
    bool was_empty = row->count == 0, changed = false;
    for (int32_t id = 0; (size_t)id < progress->made.count; id++)
        changed |= merge_queue(progress, row, id);
    if (changed && was_empty) {
        row->generation = progress->made.generation;
        row->epoch = ROW_EPOCH_UNSAVED;
    }
    return changed;
}

void progress_encode(const struct progress *progress, struct slice key, struct buf *out) {
    buf_add_be16(out, (uint16_t)key.size);
    buf_add(out, key);
    buf_add_be64(out, (uint64_t)progress->made.generation);
    buf_add_be64(out, (uint64_t)progress->made.epoch);
    buf_add_be32(out, count_queues(progress));
    for (int32_t id = 0; (size_t)id < progress->made.count; id++) {
        if (offset_row_get(&progress->made, id) == OFFSET_NONE) continue;
        buf_add_be16(out, (uint16_t)id);
        buf_add_be64(out, (uint64_t)offset_row_get(&progress->base, id));
        buf_add_be64(out, (uint64_t)offset_row_get(&progress->made, id));
    }
}

bool progress_decode(struct cursor *c, struct slice *key, struct progress *progress) {
    *key = cursor_take(c, cursor_be16(c));
    progress->made.generation = (int64_t)cursor_be64(c);
    progress->made.epoch = (int64_t)cursor_be64(c);
    for (uint32_t left = cursor_be32(c); left > 0 && !c->failed; left--) {
        int32_t id = cursor_be16(c);
        int64_t base = (int64_t)cursor_be64(c), offset = (int64_t)cursor_be64(c);
        if (base < 0 || offset < 0) c->failed = true;
        if (!c->failed) progress_note(progress, id, base, offset);
    }
    struct slice topic, group;
    if (!c->failed && offset_row_split_key(*key, &topic, &group)) return true;
    progress_clear(progress);
    return false;
}
