/* rows.h: the queues and the metadata as a checkpoint and a seed both hold them.
 * Thread: any; encoding is under the derive lock. */
#ifndef CROCKET_STORE_RECOVERY_ROWS_H
#define CROCKET_STORE_RECOVERY_ROWS_H

#include "store/internal.h"

struct queue_row {
    struct slice topic;
    int32_t id;
    int64_t min, max, since;
};

struct meta_row {
    struct meta_change change; /* A put. */
    int64_t generation, log_offset;
};

void queue_row_encode(const struct queue_row *row, struct buf *out);
void rows_encode_queues(struct store *store, struct buf *out);
void rows_encode_meta(struct store *store, struct buf *out);
/* Adds what `encode` gives, after its size. */
void rows_add_section(struct store *store, void (*encode)(struct store *store, struct buf *out),
                      struct buf *out);

/* False at the end, and at a malformed row, which fails the cursor. */
bool queue_row_next(struct cursor *c, struct queue_row *row);
bool meta_row_next(struct cursor *c, struct meta_row *row);

static inline struct slice take_text(struct cursor *c) {
    return cursor_take(c, cursor_be32(c));
}

static inline int64_t take_i64(struct cursor *c) {
    return (int64_t)cursor_be64(c);
}

#endif
