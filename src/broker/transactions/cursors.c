/* The service's metadata, of kind META_TRANSACTION_CURSOR:
 *   "cursors"                half cursor:8, op cursor:8
 *   "checks"                 see ledger_encode_checks
 *   "resumed" log offset:8   a discarded half that has been resumed
 * The cursors are one value because an op cursor newer than the half cursor would reopen decided
 * halves. The offsets of Apache's group mirror them, and count only when that value is absent. */
#include "broker/offsets/offsets.h"
#include "broker/topics/topics.h"
#include "broker/transactions/internal.h"
#include "common/protocol/properties.h"

#define KEY_CURSORS SLICE("cursors")
#define KEY_CHECKS SLICE("checks")
#define RESUMED_PREFIX "resumed"

enum {
    RESUMED_PREFIX_SIZE = sizeof RESUMED_PREFIX - 1,
    RESUMED_KEY_SIZE = RESUMED_PREFIX_SIZE + 8
};

static struct offset_key apache_key(const struct queue *queue) {
    return (struct offset_key){SLICE("CID_RMQ_SYS_TRANS"), queue_topic(queue),
                               TOPIC_GENERATION_BUILT_IN, 0};
}

static int64_t apache_cursor(struct transactions *t, const struct queue *queue) {
    struct offset_key key = apache_key(queue);
    int64_t offset;
    return offsets_find(t->needs.offsets, &key, &offset) ? offset : 0;
}

static int mirror(struct transactions *t, const struct queue *queue, int64_t offset,
                  crk_error *err) {
    struct offset_key key = apache_key(queue);
    if (apache_cursor(t, queue) == offset) return CRK_OK;
    return offsets_commit(t->needs.offsets, &key, offset, err);
}

struct load {
    struct transactions *t;
    struct buf *checks;
};

static void load_entry(void *context, const struct meta_entry *entry) {
    const struct load *load = context;
    struct transactions *t = load->t;
    struct cursor c = {entry->value, false};
    if (slice_equal(entry->key, KEY_CURSORS)) {
        t->saved_half_cursor = (int64_t)cursor_be64(&c);
        t->saved_op_cursor = (int64_t)cursor_be64(&c);
    } else if (slice_equal(entry->key, KEY_CHECKS)) {
        buf_add(load->checks, entry->value);
    } else if (entry->key.size == RESUMED_KEY_SIZE) {
        table_put(&t->resumed, entry->key, t);
    }
}

static int64_t within(const struct queue *queue, int64_t offset) {
    return MIN(MAX(offset, queue_min_offset(queue)), queue_max_offset(queue));
}

bool cursors_load(struct transactions *t, struct buf *checks) {
    t->saved_half_cursor = t->saved_op_cursor = -1;
    store_follow_meta(t->store, META_TRANSACTION_CURSOR, load_entry, &(struct load){t, checks});
    store_follow_meta(t->store, META_TRANSACTION_CURSOR, NULL, NULL);
    bool ours = t->saved_half_cursor >= 0;
    t->ledger.cursor = within(t->halves, ours ? t->saved_half_cursor : apache_cursor(t, t->halves));
    t->op_cursor = within(t->ops, ours ? t->saved_op_cursor : apache_cursor(t, t->ops));
    return ours;
}

void transactions_forget_cursors(struct meta_batch *changes) {
    meta_batch_add(changes, META_DELETE, META_TRANSACTION_CURSOR, KEY_CURSORS, SLICE_NONE);
    meta_batch_add(changes, META_DELETE, META_TRANSACTION_CURSOR, KEY_CHECKS, SLICE_NONE);
}

int op_read(struct transactions *t, int64_t offset, struct record *op, crk_error *err) {
    int status = store_read_one(t->reader, t->ops, offset, op, err);
    if (status != CRK_OK && status != CRK_ENOTFOUND) return status;
    if (status != CRK_OK || !slice_equal(properties_get(op->properties, PROPERTY_TAGS), OP_TAG))
        *op = (struct record){.store_ms = INT64_MAX};
    return CRK_OK;
}

static int advance_op_cursor(struct transactions *t, crk_error *err) {
    int64_t end = queue_max_offset(t->ops);
    if (t->ledger.closed_count == 0) t->op_cursor = end;
    for (t->op_cursor = within(t->ops, t->op_cursor); t->op_cursor < end; t->op_cursor++) {
        struct record op;
        if (op_read(t, t->op_cursor, &op, err) != CRK_OK) return err->code;
        for (int64_t half; op_next_offset(&op.body, &half);)
            if (half >= t->ledger.cursor) return CRK_OK;
    }
    return CRK_OK;
}

bool cursors_are_unsaved(const struct transactions *t) {
    if (queue_max_offset(t->halves) == 0 && t->saved_half_cursor <= 0) return false;
    return t->ledger.cursor != t->saved_half_cursor || t->checks_unsaved;
}

static void forget_expired_resumes(struct transactions *t, struct meta_batch *batch) {
    TABLE_FOR_EACH (entry, &t->resumed) {
        int64_t log_offset = (int64_t)load_be64(entry->key.data + RESUMED_PREFIX_SIZE);
        if (log_offset >= store_min_offset(t->store)) continue;
        meta_batch_add(batch, META_DELETE, META_TRANSACTION_CURSOR, entry->key, SLICE_NONE);
        table_remove(&t->resumed, entry->key);
    }
}

static int append_state(struct transactions *t, crk_error *err) {
    struct meta_batch batch = {0};
    struct buf value = {0};
    buf_add_be64(&value, (uint64_t)t->ledger.cursor);
    buf_add_be64(&value, (uint64_t)t->op_cursor);
    meta_batch_add(&batch, META_PUT, META_TRANSACTION_CURSOR, KEY_CURSORS, buf_slice(&value));
    if (t->checks_unsaved) {
        value.size = 0;
        ledger_encode_checks(&t->ledger, SAVED_CHECKS_MAX, &value);
        meta_batch_add(&batch, META_PUT, META_TRANSACTION_CURSOR, KEY_CHECKS, buf_slice(&value));
    }
    buf_free(&value);
    forget_expired_resumes(t, &batch);
    t->checks_unsaved = false; /* Counts are not worth holding the cursors up for. */
    if (store_append_meta(t->store, &batch, NULL, err) != CRK_OK) return err->code;
    t->saved_half_cursor = t->ledger.cursor;
    t->saved_op_cursor = t->op_cursor;
    return CRK_OK;
}

int cursors_save(struct transactions *t, crk_error *err) {
    int status = advance_op_cursor(t, err);
    if (status == CRK_OK && cursors_are_unsaved(t)) status = append_state(t, err);
    if (status == CRK_OK) status = mirror(t, t->halves, t->ledger.cursor, err);
    if (status == CRK_OK) status = mirror(t, t->ops, t->op_cursor, err);
    return status == CRK_OK ? CRK_OK : error_wrap(err, "cannot save the transaction cursors");
}

static struct slice resumed_key(uint8_t key[RESUMED_KEY_SIZE], int64_t log_offset) {
    memcpy(key, RESUMED_PREFIX, RESUMED_PREFIX_SIZE);
    store_be64(key + RESUMED_PREFIX_SIZE, (uint64_t)log_offset);
    return slice_of(key, RESUMED_KEY_SIZE);
}

bool cursors_was_resumed(const struct transactions *t, int64_t log_offset) {
    uint8_t key[RESUMED_KEY_SIZE];
    return table_get(&t->resumed, resumed_key(key, log_offset)) != NULL;
}

int cursors_note_resumed(struct transactions *t, int64_t log_offset, crk_error *err) {
    uint8_t bytes[RESUMED_KEY_SIZE];
    struct slice key = resumed_key(bytes, log_offset);
    table_put(&t->resumed, key, t);
    struct meta_batch batch = {0};
    meta_batch_add(&batch, META_PUT, META_TRANSACTION_CURSOR, key, SLICE("1"));
    return store_append_meta(t->store, &batch, NULL, err);
}
