/* A META_QUEUE_FLOOR has the key queue id:2, topic; and the value floor:8, log offset:8. */
#include "broker/queues/purge.h"

#include <stdlib.h>

#include "broker/commit_wait.h"
#include "broker/readers/readers.h"
#include "common/base/log.h"
#include "common/protocol/names.h"
#include "store/meta.h"
#include "store/office.h"

struct purges {
    struct store *store;
    struct readers *readers;
    uv_mutex_t lock; /* One purge at a time, so that a lower floor cannot replace a higher one. */
};

struct floor {
    struct queue *queue; /* NULL if the entry names none. */
    int64_t offset, as_of;
};

static struct floor floor_of(struct store *store, const struct meta_entry *entry) {
    struct cursor key = {entry->key, false}, value = {entry->value, false};
    int32_t id = cursor_be16(&key);
    int64_t offset = (int64_t)cursor_be64(&value), as_of = (int64_t)cursor_be64(&value);
    bool named = !key.failed && name_check_topic(key.rest, &(crk_error){0}) == CRK_OK;
    return (struct floor){named ? store_queue(store, key.rest, id) : NULL, offset, as_of};
}

static void take_floor(void *store, const struct meta_entry *entry) {
    struct floor f = floor_of(store, entry);
    if (f.queue != NULL) queue_set_floor(f.queue, f.offset, f.as_of); /* Zeros lift it. */
}

struct purges *purges_create(struct store *store, struct readers *readers) {
    struct purges *purges = mem_alloc(sizeof *purges);
    purges->store = store;
    purges->readers = readers;
    CRK_ASSERT(uv_mutex_init(&purges->lock) == 0);
    store_follow_meta(store, META_QUEUE_FLOOR, take_floor, store);
    return purges;
}

void purges_free(struct purges *purges) {
    store_follow_meta(purges->store, META_QUEUE_FLOOR, NULL, NULL);
    uv_mutex_destroy(&purges->lock);
    free(purges);
}

static void add_floor(struct meta_batch *batch, const struct queue *queue, int64_t floor,
                      int64_t as_of) {
    struct buf key = {0}, value = {0};
    buf_add_be16(&key, (uint16_t)queue_id(queue));
    buf_add(&key, queue_topic(queue));
    buf_add_be64(&value, (uint64_t)floor);
    buf_add_be64(&value, (uint64_t)as_of);
    meta_batch_add(batch, META_PUT, META_QUEUE_FLOOR, buf_slice(&key), buf_slice(&value));
    buf_free(&key);
    buf_free(&value);
}

struct correction {
    struct store *store;
    struct meta_batch batch;
};

static void correct_floor(void *context, const struct meta_entry *entry) {
    struct correction *c = context;
    take_floor(c->store, entry); /* This stands in for that listener. */
    struct floor f = floor_of(c->store, entry);
    int64_t end = store_readable_offset(c->store);
    if (f.queue != NULL && (f.as_of > end || f.offset > queue_max_offset(f.queue)))
        add_floor(&c->batch, f.queue, queue_min_offset(f.queue), end);
}

int purges_start(struct purges *purges, crk_error *err) {
    struct correction c = {.store = purges->store};
    store_follow_meta(c.store, META_QUEUE_FLOOR, correct_floor, &c);
    store_follow_meta(c.store, META_QUEUE_FLOOR, take_floor, c.store);
    return c.batch.changes.size > 0 ? store_append_meta(c.store, &c.batch, NULL, err) : CRK_OK;
}

static int purge(struct store *store, const struct queue *queue, int64_t floor, int64_t *count,
                 crk_error *err) {
    /* An earlier purge may have timed out, and be in the log but not in effect. */
    if (store_await_appended(store, COMMIT_BLOCK_MS_MAX, err) != CRK_OK) return err->code;
    int64_t as_of = store_readable_offset(store), max = queue_max_offset(queue);
    if (floor > max)
        return crk_fail(err, CRK_EINVAL, "offset %jd is beyond the dead letters, which end at %jd",
                        (intmax_t)floor, (intmax_t)max);
    *count = MAX(floor - queue_min_offset(queue), 0);
    if (*count > 0) {
        struct meta_batch batch = {0};
        add_floor(&batch, queue, floor, as_of);
        if (store_append_meta(store, &batch, NULL, err) != CRK_OK) return err->code;
    }
    if (store_flush(store, err) != CRK_OK ||
        store_await_appended(store, COMMIT_BLOCK_MS_MAX, err) != CRK_OK)
        return error_wrap(err, "the purge may not last");
    if (queue_min_offset(queue) < floor)
        return crk_fail(err, CRK_EBUSY, "the dead-letter topic changed meanwhile; look again");
    return CRK_OK;
}

static int run(const struct lookup *lookup, crk_error *err) {
    struct purges *purges = lookup->service;
    struct args a = {lookup->frame, err, CRK_OK};
    struct slice group = args_text(&a, "consumerGroup");
    int32_t id = (int32_t)args_int(&a, "queueId", 0, STORE_QUEUES_PER_TOPIC_MAX - 1);
    int64_t floor = args_int(&a, "offset", 0, INT64_MAX), count = 0;
    if (a.status != CRK_OK) return a.status;
    struct buf topic = {0};
    buf_add(&topic, SLICE(DLQ_TOPIC_PREFIX));
    buf_add(&topic, group);
    const struct queue *queue = store_find_queue(purges->store, buf_slice(&topic), id);
    buf_free(&topic);
    uv_mutex_lock(&purges->lock);
    int status = purge(purges->store, queue, floor, &count, err);
    uv_mutex_unlock(&purges->lock);
    if (status != CRK_OK) return status;
    if (count > 0)
        log_info("purged %jd dead letters of group %.*s, below offset %jd of queue %d",
                 (intmax_t)count, SLICE_ARG(group), (intmax_t)floor, id);
    frame_add_int(lookup->reply, "purgedCount", count);
    return CRK_OK;
}

int purges_handle(void *service, struct request *request, crk_error *err) {
    struct purges *purges = service;
    return readers_look_up_cold(purges->readers, request, run, purges, err);
}
