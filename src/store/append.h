/* append.h: adding messages to the log, many for one turn of the append lock and one write.
 * Thread: a batch belongs to one thread at a time. */
#ifndef CROCKET_STORE_APPEND_H
#define CROCKET_STORE_APPEND_H

#include "common/protocol/record.h"
#include "store/store.h"

struct append_item {
    struct queue *queue; /* NULL for a record that gets no queue entry. */
    uint32_t size;
    uint32_t group_size; /* With the items before it that it is joined to. */
    int32_t tags_code;   /* Worked out before the append lock is taken. */
    bool joined;         /* Shares the fate and the segment of the item before it. */
    /* Set by store_append: */
    int status; /* CRK_OK; CRK_ENOTFOUND if its topic was deleted; else as `append_batch.error`. */
    int64_t log_offset, queue_offset; /* Acknowledge once log_offset + size is readable. */
};

enum { APPEND_RECENT_QUEUES = 16 };

/* Zeroed is empty. Keeps its memory from one use to the next. */
struct append_batch {
    struct buf bytes;
    struct append_item *items;
    size_t count, capacity;
    struct queue *recent[APPEND_RECENT_QUEUES]; /* Some of the items' queues, by id. */
    crk_error error;                            /* Why items failed. */
    uint64_t office;                            /* Set by store_append: see office.h. */
};

/* Encodes `draft`, as record_encode does, as the batch's next item. The store sets its offsets and
 * its store time. CRK_ELIMIT if it, with the items that it is joined to, cannot fit a segment. */
int append_batch_add(struct append_batch *batch, struct store *store, const struct record *draft,
                     struct slice more_properties, bool joined, crk_error *err);
/* Keeps the first `count` items; 0 readies the batch for its next use. */
void append_batch_truncate(struct append_batch *batch, size_t count);
void append_batch_free(struct append_batch *batch);

/* Whether `size` more bytes of users' messages should be appended now. CRK_EBUSY: hold them until
 * the observer's next `progress`. Any other error: refuse them. `err` names the resource.
 * The broker's own small records need not ask. */
int store_pressure(struct store *store, size_t size, crk_error *err);

/* Appends the items in order. Returns CRK_OK if none failed for a reason other than its topic. */
int store_append(struct store *store, struct append_batch *batch);

#endif
