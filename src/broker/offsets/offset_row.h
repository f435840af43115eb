/* offset_row.h: one group's offsets in the queues of one topic, and their stored form:
 *     u8 format (1), i64 topic generation, then for each queue u16 id and i64 offset.
 * Format 2, for a row with resets yet to be followed, adds a u8 to each queue: 1 for those.
 * Format 3 is format 2 with an i64 epoch after the generation.
 * A zeroed struct is an empty row. Takes no lock. */
#ifndef CROCKET_BROKER_OFFSETS_OFFSET_ROW_H
#define CROCKET_BROKER_OFFSETS_OFFSET_ROW_H

#include "broker/offsets/fence.h"
#include "common/base/buf.h"

enum { OFFSET_NONE = -1, ROW_EPOCH_UNSAVED = -1 };

struct offset_row {
    int64_t generation;
    /* Differs once the row has been reset, which makes it odd, or deleted and made again: so a
     * slave's progress can be told to be out of date. It is 0 in an imported row. */
    int64_t epoch;
    int64_t *offsets; /* By queue id. */
    size_t count, capacity;
    struct fence *fences; /* By queue id, up to the highest that has been reset. */
    size_t fence_count, fence_capacity;
};

void offset_row_clear(struct offset_row *row);
int64_t offset_row_get(const struct offset_row *row, int32_t queue_id); /* Or OFFSET_NONE. */
void offset_row_set(struct offset_row *row, int32_t queue_id, int64_t offset);
/* Sets the offset behind a fence. */
void offset_row_reset(struct offset_row *row, int32_t queue_id, int64_t offset);
struct fence *offset_row_fence(const struct offset_row *row, int32_t queue_id); /* Or NULL. */
bool offset_row_was_reset(const struct offset_row *row);

/* Splits "topic@group". False for anything else. */
bool offset_row_split_key(struct slice key, struct slice *topic, struct slice *group);
void offset_row_encode(const struct offset_row *row, struct buf *out);
/* Into an empty row, which stays empty on failure. */
bool offset_row_decode(struct slice bytes, struct offset_row *row);

#endif
