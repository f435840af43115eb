/* meta.h: the one way to make state durable: a map from (kind, key) to bytes. Changes are records
 * of the internal topic `crocket.meta`, and take effect in log order when they become readable.
 * Checkpoints hold the whole map, so recovery gives it back. It holds no secret.
 * Thread: any. */
#ifndef CROCKET_STORE_META_H
#define CROCKET_STORE_META_H

#include "common/base/buf.h"
#include "store/store.h"

#define META_TOPIC_NAME "crocket.meta"

/* Stored numbers: never change or reuse one. The owner of a kind defines its keys and values. */
enum meta_kind {
    /* Keyed by name. Deleting one also empties the topic's queues, and the store then refuses
     * messages for it until it is put again. */
    META_TOPIC = 1,
    META_GROUP = 2,
    META_CONSUMER_OFFSETS = 3,
    META_GROUP_FORBIDDEN = 4,
    META_DELAY_CURSORS = 5,
    META_TIMER_CURSOR = 6,
    META_TRANSACTION_CURSOR = 7,
    /* 8 is unused. */
    META_REQUEST_MODE = 9,
    META_POP_ORDER = 10,
    META_FILTER_SCRIPT = 11,
    META_NOTHING = 12, /* Never put. A deletion is a record that changes nothing. */
    META_QUEUE_FLOOR = 13,
    META_KIND_LIMIT = 32,
};

enum meta_op {
    META_PUT = 1,
    META_PUT_IF_ABSENT = 2, /* So that creating on demand cannot undo a racing update. */
    META_DELETE = 3,
};

enum { META_KEY_MAX = 1024, META_VALUE_MAX = MIB };

/* Changes to append together. Zeroed is empty. A crash keeps all of them, or a first part. */
struct meta_batch {
    struct buf changes;
};

/* The caller has checked the sizes. */
void meta_batch_add(struct meta_batch *batch, enum meta_op op, enum meta_kind kind,
                    struct slice key, struct slice value);

/* Appends the changes, and frees the batch either way. They are in effect, and may be
 * acknowledged, once `*end` is readable: under ASYNC_FLUSH, before this returns. Listeners can
 * run inside this call, so hold no lock that they take. `end` may be NULL. */
int store_append_meta(struct store *store, struct meta_batch *batch, int64_t *end, crk_error *err);

/* Borrowed for the call. */
struct meta_entry {
    struct slice key;
    struct slice value; /* SLICE_NONE for a deletion. */
    /* Where in the log the key was created. It stays the same through updates, and differs once
     * the key has been deleted and put again. */
    int64_t generation;
    int64_t log_offset; /* Of the latest change. */
};

/* Runs with the store's locks held: it must be quick and must not append. */
typedef void meta_listener(void *context, const struct meta_entry *entry);

/* Calls `listener` with each entry of the kind now, and from then on with each change as it takes
 * effect. A kind has one listener; NULL removes it. */
void store_follow_meta(struct store *store, enum meta_kind kind, meta_listener *listener,
                       void *context);

#endif
