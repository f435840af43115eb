/* A seed gives a copy what the retained log cannot: metadata whose records have expired or never
 * existed, where empty queues have got to, and which records belong to deleted topics.
 * docs/store.md gives the format. */
#include "store/confirm.h"
#include "store/copy/internal.h"
#include "store/feed.h"
#include "store/recovery/rows.h"

enum { SEED_FORMAT = 1 };

struct seed {
    int64_t segment_size, min, offset, lineage;
    struct slice queues, meta;
};

static void encode_expected_queues(struct store *store, struct buf *out) {
    const struct queue *queue;
    for (size_t i = 0; (queue = queue_table_at(&store->queues, i)) != NULL; i++) {
        struct queue_row row = {queue->topic->name, queue->id, queue->min, queue->max,
                                queue->seeded_since};
        if (queue->seeded) queue_row_encode(&row, out);
    }
}

void store_make_seed(struct store *store, struct buf *out) {
    /* A store that cannot sync has said so, and what it has made readable is still worth a copy. */
    flush_to_held(store, &(crk_error){0}); /* No copy may be ahead of its seed. */
    pthread_mutex_lock(&store->derive_lock);
    /* A store that is being seeded itself passes on what it was told. */
    bool reached = store_has_reached_seed(store);
    int64_t offset = reached ? store->readable : store->seed_offset;
    const int64_t fields[] = {store->segments.size, store->min, offset, store->sealed_from};
    buf_add_u8(out, SEED_FORMAT);
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++) buf_add_be64(out, (uint64_t)fields[i]);
    rows_add_section(store, reached ? rows_encode_queues : encode_expected_queues, out);
    rows_add_section(store, rows_encode_meta, out);
    pthread_mutex_unlock(&store->derive_lock);
    store_flush(store,
                &(crk_error){0}); /* Nor may a power cut give its offsets to other records. */
}

static bool rows_are_sound(const struct seed *seed) {
    struct cursor queues = {seed->queues, false}, meta = {seed->meta, false};
    for (struct queue_row row; queue_row_next(&queues, &row);) {
        struct record last = {.topic = row.topic, .queue_id = row.id, .queue_offset = row.max};
        if (row.topic.size > RECORD_TOPIC_MAX || !derive_names_a_queue(&last)) return false;
    }
    for (struct meta_row row; meta_row_next(&meta, &row);)
        if (row.change.key.size > META_KEY_MAX || row.change.value.size > META_VALUE_MAX ||
            row.generation > LOG_OFFSET_MAX)
            return false;
    return !queues.failed && !meta.failed;
}

static int parse(const struct store *store, struct slice bytes, struct seed *seed, crk_error *err) {
    struct cursor c = {bytes, false};
    uint8_t format = cursor_u8(&c);
    if (format > SEED_FORMAT)
        return crk_fail(err, CRK_ENOTSUP, "the seed has format %d and this release reads up to %d",
                        format, SEED_FORMAT);
    int64_t *fields[] = {&seed->segment_size, &seed->min, &seed->offset, &seed->lineage};
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++) *fields[i] = take_i64(&c);
    seed->queues = take_text(&c);
    seed->meta = take_text(&c);
    if (!c.failed && seed->segment_size != store->segments.size)
        return crk_fail(err, CRK_EINVAL, "mappedFileSizeCommitLog is %jd here and %jd in the seed",
                        (intmax_t)store->segments.size, (intmax_t)seed->segment_size);
    if (c.failed || seed->min < 0 || seed->min % store->segments.size != 0 ||
        seed->offset < seed->min || seed->offset > LOG_OFFSET_MAX || seed->lineage < 0 ||
        !rows_are_sound(seed))
        return crk_fail(err, CRK_EPROTO, "the seed is malformed");
    int64_t reached = store->options.confirming ? store->readable : store->appended;
    if (seed->offset >= reached) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "the seed is from offset %jd, and the log has reached %jd",
                    (intmax_t)seed->offset, (intmax_t)reached);
}

static struct queue *expect_queue(struct store *store, const struct queue_row *row) {
    struct queue *queue = store_queue(store, row->topic, row->id);
    queue->seeded = true;
    queue->seeded_since = row->since;
    return queue;
}

static void take_queues(struct store *store, struct slice rows) {
    struct queue *queue;
    for (size_t i = 0; (queue = queue_table_at(&store->queues, i)) != NULL; i++)
        queue->seeded = false;
    struct cursor c = {rows, false};
    for (struct queue_row row; queue_row_next(&c, &row);) {
        queue = expect_queue(store, &row);
        if (queue->min == queue->max && queue->max != row.min) queue_restart(queue, row.min);
    }
    for (size_t i = 0; (queue = queue_table_at(&store->queues, i)) != NULL; i++)
        if (!queue->seeded && queue->max > 0) derive_empty_queue(queue, store);
}

/* Listeners hear of a key with another generation as they would from the log: deleted, then put. */
static void drop_outdated_meta(struct store *store, const struct seed *seed) {
    struct table kept[META_KIND_LIMIT] = {0};
    struct cursor c = {seed->meta, false};
    for (struct meta_row row; meta_row_next(&c, &row);) {
        struct meta_value *own = table_get(&store->meta[row.change.kind].values, row.change.key);
        if (own != NULL && own->generation == row.generation)
            table_put(&kept[row.change.kind], row.change.key, own);
    }
    struct buf key = {0}; /* An entry's own does not outlast its removal. */
    for (size_t kind = 0; kind < META_KIND_LIMIT; kind++) {
        TABLE_FOR_EACH (entry, &store->meta[kind].values) {
            if (table_get(&kept[kind], entry->key) != NULL) continue;
            key.size = 0;
            buf_add(&key, entry->key);
            struct meta_change change = {META_DELETE, (enum meta_kind)kind, buf_slice(&key),
                                         SLICE_NONE};
            meta_apply(store, &change, 0, seed->offset);
        }
        table_free(&kept[kind], NULL);
    }
    buf_free(&key);
}

static void take(struct store *store, const struct seed *seed) {
    pthread_mutex_lock(&store->derive_lock);
    copy_rebase(store, seed->min, seed->lineage, seed->offset);
    take_queues(store, seed->queues);
    drop_outdated_meta(store, seed);
    struct cursor c = {seed->meta, false};
    for (struct meta_row row; meta_row_next(&c, &row);)
        meta_apply(store, &row.change, row.generation, row.log_offset);
    derive_announce_progress(store);
    pthread_mutex_unlock(&store->derive_lock);
}

int store_take_seed(struct store *store, struct slice bytes, crk_error *err) {
    struct seed seed = {0};
    int status = copy_require(store, err);
    if (status == CRK_OK) status = parse(store, bytes, &seed, err);
    if (status == CRK_OK) status = store_flush(store, err);
    if (status == CRK_OK) status = copy_vacate(store, seed.min, err);
    if (status != CRK_OK) return status;
    take(store, &seed);
    status = copy_settle(store, err);
    /* The seed has overruled whatever config/ holds. */
    return status == CRK_OK && store_needs_import(store) ? store_finish_import(store, err) : status;
}

bool store_has_reached_seed(struct store *store) {
    return store->readable >= store->seed_offset;
}

bool store_holds_seed(struct store *store) {
    return store_held_offset(store) >= store->seed_offset;
}

void seed_encode_progress(struct store *store, struct buf *out) {
    if (store->seed_offset == SEED_NONE) return;
    buf_add_be64(out, (uint64_t)store->seed_offset);
    if (!store_has_reached_seed(store)) encode_expected_queues(store, out);
}

int seed_decode_progress(struct store *store, struct cursor *c, crk_error *err) {
    (void)err;
    if (c->rest.size == 0) return CRK_OK;
    int64_t offset = take_i64(c);
    /* One that was reached has no queues left, and must not count again if the log is cut. */
    store->seed_offset = offset <= store->readable ? 0 : offset;
    for (struct queue_row row; queue_row_next(c, &row);) expect_queue(store, &row);
    return CRK_OK;
}
