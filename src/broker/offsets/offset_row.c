#include "broker/offsets/offset_row.h"

#include <stdlib.h>

#include "store/meta.h"

enum { FORMAT_PLAIN = 1, FORMAT_FENCED = 2, FORMAT_EPOCH = 3, HEAD_SIZE = 17, QUEUE_SIZE = 11 };

_Static_assert(STORE_QUEUES_PER_TOPIC_MAX <= UINT16_MAX + 1, "a queue id is stored in 16 bits");
_Static_assert(HEAD_SIZE + STORE_QUEUES_PER_TOPIC_MAX * QUEUE_SIZE <= META_VALUE_MAX,
               "the widest row fits one value");

void offset_row_clear(struct offset_row *row) {
    free(row->offsets);
    free(row->fences);
    *row = (struct offset_row){0};
}

int64_t offset_row_get(const struct offset_row *row, int32_t queue_id) {
    return queue_id >= 0 && (size_t)queue_id < row->count ? row->offsets[queue_id] : OFFSET_NONE;
}

void offset_row_set(struct offset_row *row, int32_t queue_id, int64_t offset) {
    CRK_ASSERT(queue_id >= 0 && queue_id < STORE_QUEUES_PER_TOPIC_MAX && offset >= 0);
    size_t needed = (size_t)queue_id + 1;
    ARRAY_RESERVE(row->offsets, row->capacity, needed);
    while (row->count < needed) row->offsets[row->count++] = OFFSET_NONE;
    row->offsets[queue_id] = offset;
}

void offset_row_reset(struct offset_row *row, int32_t queue_id, int64_t offset) {
    int64_t committed = offset_row_get(row, queue_id);
    offset_row_set(row, queue_id, offset);
    size_t needed = (size_t)queue_id + 1;
    ARRAY_RESERVE(row->fences, row->fence_capacity, needed);
    while (row->fence_count < needed) row->fences[row->fence_count++] = (struct fence){0};
    fence_raise(&row->fences[queue_id], committed, offset);
}

struct fence *offset_row_fence(const struct offset_row *row, int32_t queue_id) {
    return queue_id >= 0 && (size_t)queue_id < row->fence_count ? &row->fences[queue_id] : NULL;
}

bool offset_row_was_reset(const struct offset_row *row) {
    return row->epoch > 0 && row->epoch % 2 == 1;
}

static bool awaits_reset(const struct offset_row *row, size_t id) {
    return id < row->fence_count && fence_is_waiting(&row->fences[id]);
}

bool offset_row_split_key(struct slice key, struct slice *topic, struct slice *group) {
    *group = key;
    return key.size <= META_KEY_MAX && slice_split(group, '@', topic) && group->size > 0 &&
           memchr(key.data, '\0', key.size) == NULL;
}

void offset_row_encode(const struct offset_row *row, struct buf *out) {
    bool fenced = row->epoch > 0;
    for (size_t id = 0; id < row->fence_count; id++) fenced |= awaits_reset(row, id);
    uint8_t without_epoch = fenced ? FORMAT_FENCED : FORMAT_PLAIN;
    buf_add_u8(out, row->epoch > 0 ? FORMAT_EPOCH : without_epoch);
    buf_add_be64(out, (uint64_t)row->generation);
    if (row->epoch > 0) buf_add_be64(out, (uint64_t)row->epoch);
    for (size_t id = 0; id < row->count; id++) {
        if (row->offsets[id] == OFFSET_NONE) continue;
        buf_add_be16(out, (uint16_t)id);
        buf_add_be64(out, (uint64_t)row->offsets[id]);
        if (fenced) buf_add_u8(out, awaits_reset(row, id));
    }
}

bool offset_row_decode(struct slice bytes, struct offset_row *row) {
    struct cursor c = {bytes, false};
    uint8_t format = cursor_u8(&c);
    if (format < FORMAT_PLAIN || format > FORMAT_EPOCH) return false;
    row->generation = (int64_t)cursor_be64(&c);
    row->epoch = format == FORMAT_EPOCH ? (int64_t)cursor_be64(&c) : 0;
    if (row->epoch < 0) c.failed = true;
    while (!c.failed && c.rest.size > 0) {
        int32_t id = cursor_be16(&c);
        int64_t offset = (int64_t)cursor_be64(&c);
        bool fenced = format != FORMAT_PLAIN && cursor_u8(&c) != 0;
        if (offset < 0) c.failed = true;
        if (!c.failed) (fenced ? offset_row_reset : offset_row_set)(row, id, offset);
    }
    if (!c.failed && row->count > 0) return true;
    offset_row_clear(row);
    return false;
}
