#include "store/recovery/rows.h"

static void add_text(struct buf *out, struct slice text) {
    buf_add_be32(out, (uint32_t)text.size);
    buf_add(out, text);
}

void queue_row_encode(const struct queue_row *row, struct buf *out) {
    add_text(out, row->topic);
    buf_add_be32(out, (uint32_t)row->id);
    buf_add_be64(out, (uint64_t)row->min);
    buf_add_be64(out, (uint64_t)row->max);
    buf_add_be64(out, (uint64_t)row->since);
}

void rows_encode_queues(struct store *store, struct buf *out) {
    const struct queue *queue;
    for (size_t i = 0; (queue = queue_table_at(&store->queues, i)) != NULL; i++) {
        struct queue_row row = {queue->topic->name, queue->id, queue->min, queue->max,
                                queue->since};
        if (row.max > 0) queue_row_encode(&row, out);
    }
}

void rows_encode_meta(struct store *store, struct buf *out) {
    for (size_t kind = 0; kind < META_KIND_LIMIT; kind++) {
        TABLE_FOR_EACH (entry, &store->meta[kind].values) {
            const struct meta_value *value = entry->value;
            buf_add_u8(out, (uint8_t)kind);
            add_text(out, entry->key);
            add_text(out, slice_of(value->bytes, value->size));
            buf_add_be64(out, (uint64_t)value->generation);
            buf_add_be64(out, (uint64_t)value->log_offset);
        }
    }
}

void rows_add_section(struct store *store, void (*encode)(struct store *store, struct buf *out),
                      struct buf *out) {
    buf_add_be32(out, 0);
    size_t start = out->size;
    encode(store, out);
    store_be32(out->data + start - 4, (uint32_t)(out->size - start));
}

bool queue_row_next(struct cursor *c, struct queue_row *row) {
    if (c->rest.size == 0 || c->failed) return false;
    row->topic = take_text(c);
    row->id = (int32_t)cursor_be32(c);
    row->min = take_i64(c);
    row->max = take_i64(c);
    row->since = take_i64(c);
    /* The topic becomes a path, and the offsets become file positions. */
    struct record last = {.topic = row->topic, .queue_id = row->id, .queue_offset = row->max};
    if (c->failed || !derive_names_a_queue(&last) || row->min < 0 || row->max < row->min)
        c->failed = true;
    return !c->failed;
}

bool meta_row_next(struct cursor *c, struct meta_row *row) {
    if (c->rest.size == 0 || c->failed) return false;
    row->change = (struct meta_change){.op = META_PUT, .kind = cursor_u8(c)};
    row->change.key = take_text(c);
    row->change.value = take_text(c);
    row->generation = take_i64(c);
    row->log_offset = take_i64(c);
    if (row->change.kind >= META_KIND_LIMIT) c->failed = true;
    return !c->failed;
}
