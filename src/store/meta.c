/* A metadata record's body is a format byte and then changes, each:
 * op:1, kind:1, key size:2, value size:4, key, value. */
#include "store/meta.h"

#include <stdlib.h>

#include "common/base/clock.h"
#include "store/append.h"
#include "store/internal.h"

enum { META_FORMAT = 1, META_RECORD_BODY_TARGET = 64 * KIB };

void meta_batch_add(struct meta_batch *batch, enum meta_op op, enum meta_kind kind,
                    struct slice key, struct slice value) {
    CRK_ASSERT(key.size <= META_KEY_MAX && value.size <= META_VALUE_MAX && kind < META_KIND_LIMIT);
    buf_add_u8(&batch->changes, (uint8_t)op);
    buf_add_u8(&batch->changes, (uint8_t)kind);
    buf_add_be16(&batch->changes, (uint16_t)key.size);
    buf_add_be32(&batch->changes, (uint32_t)value.size);
    buf_add(&batch->changes, key);
    buf_add(&batch->changes, value);
}

struct slice meta_changes_of(const struct record *record) {
    bool is_meta = slice_equal(record->topic, SLICE(META_TOPIC_NAME)) && record->body.size > 0 &&
                   record->body.data[0] == META_FORMAT;
    return is_meta ? slice_skip(record->body, 1) : SLICE_NONE;
}

bool meta_change_next(struct slice *changes, struct meta_change *change) {
    struct cursor c = {*changes, false};
    uint8_t op = cursor_u8(&c), kind = cursor_u8(&c);
    size_t key_size = cursor_be16(&c), value_size = cursor_be32(&c);
    *change = (struct meta_change){.op = op, .kind = kind, .key = cursor_take(&c, key_size)};
    change->value = cursor_take(&c, value_size);
    *changes = c.rest;
    return !c.failed && op >= META_PUT && op <= META_DELETE && kind < META_KIND_LIMIT;
}

/* Takes whole changes from `rest`: at least one, and then as many as fit `size_max`. */
static struct slice take_changes(struct slice *rest, size_t size_max) {
    struct slice all = *rest, ahead = *rest;
    struct meta_change change;
    while (meta_change_next(&ahead, &change) &&
           (rest->size == all.size || all.size - ahead.size <= size_max))
        *rest = ahead;
    CRK_ASSERT(rest->size < all.size);
    return slice_of(all.data, all.size - rest->size);
}

static int encode_records(struct store *store, struct slice changes, struct append_batch *records,
                          crk_error *err) {
    struct record draft = {
        .sys_flag = SYS_FLAG_ROLLBACK, .born_ms = clock_wall_ms(), .topic = SLICE(META_TOPIC_NAME)};
    size_t size_max = MIN(META_RECORD_BODY_TARGET, (size_t)store->segments.size / 4);
    struct buf body = {0};
    int status = CRK_OK;
    while (changes.size > 0 && status == CRK_OK) {
        body.size = 0;
        buf_add_u8(&body, META_FORMAT);
        buf_add(&body, take_changes(&changes, size_max));
        draft.body = buf_slice(&body);
        status = append_batch_add(records, store, &draft, SLICE_NONE, false, err);
    }
    buf_free(&body);
    return status;
}

int store_append_meta(struct store *store, struct meta_batch *batch, int64_t *end, crk_error *err) {
    struct append_batch records = {0};
    int status = encode_records(store, buf_slice(&batch->changes), &records, err);
    if (status == CRK_OK) {
        status = store_append(store, &records);
        if (status != CRK_OK) *err = records.error;
    }
    if (status == CRK_OK && end != NULL) {
        const struct append_item *last =
            records.count > 0 ? &records.items[records.count - 1] : NULL;
        *end = last != NULL ? last->log_offset + last->size : 0;
    }
    append_batch_free(&records);
    buf_free(&batch->changes);
    return status;
}

static void tell_listener(const struct meta_table *table, struct slice key,
                          const struct meta_value *value) {
    if (table->listener == NULL) return;
    struct meta_entry entry = {key, slice_of(value->bytes, value->size), value->generation,
                               value->log_offset};
    table->listener(table->context, &entry);
}

void meta_apply(struct store *store, const struct meta_change *change, int64_t generation,
                int64_t log_offset) {
    struct meta_table *table = &store->meta[change->kind];
    struct meta_value *old = table_get(&table->values, change->key);
    if (old != NULL ? change->op == META_PUT_IF_ABSENT : change->op == META_DELETE) return;
    if (change->op == META_DELETE) {
        table_remove(&table->values, change->key);
        struct meta_entry entry = {change->key, SLICE_NONE, old->generation, log_offset};
        if (table->listener != NULL) table->listener(table->context, &entry);
    } else {
        struct meta_value *value = mem_alloc(sizeof *value + change->value.size);
        *value = (struct meta_value){old != NULL ? old->generation : generation, log_offset,
                                     change->value.size};
        if (value->size > 0) memcpy(value->bytes, change->value.data, value->size);
        table_put(&table->values, change->key, value);
        tell_listener(table, change->key, value);
    }
    free(old);
}

void meta_clear(struct store *store) {
    for (size_t kind = 0; kind < META_KIND_LIMIT; kind++)
        table_free(&store->meta[kind].values, free);
}

void store_follow_meta(struct store *store, enum meta_kind kind, meta_listener *listener,
                       void *context) {
    CRK_ASSERT(kind < META_KIND_LIMIT);
    struct meta_table *table = &store->meta[kind];
    pthread_mutex_lock(&store->derive_lock);
    table->listener = listener;
    table->context = context;
    TABLE_FOR_EACH (entry, &table->values) tell_listener(table, entry->key, entry->value);
    pthread_mutex_unlock(&store->derive_lock);
}
