/* What pops, acknowledgements and changes of the invisible time do to the batches. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "broker/pop/ordered_internal.h"
#include "broker/pull/parking.h"

void ordered_name_of(const struct offset_key *key, struct ordered_name *name) {
    int size = snprintf(name->text, sizeof name->text, "%.*s@%.*s@%d", SLICE_ARG(key->topic),
                        SLICE_ARG(key->group), key->queue_id);
    name->slice = slice_of(name->text, MIN((size_t)size, sizeof name->text - 1));
}

static uint64_t *stamp_of(struct ordered *o, struct slice name) {
    return &o->stamps[table_hash(name) % ORDERED_STAMPS];
}

static void ordered_note_change(struct ordered *o, struct slice name) {
    ++*stamp_of(o, name);
    o->version++;
    if (o->unsaved.count == 0 && o->saver != NULL) chore_request(o->saver, ORDERED_SAVE_DELAY_MS);
    table_put(&o->unsaved, name, o);
}

void ordered_remove(struct ordered *o, struct slice name) {
    ordered_note_change(o, name);
    free(table_remove(&o->entries, name));
}

static int64_t committed_offset(struct ordered *o, const struct offset_key *key) {
    int64_t offset;
    return offsets_find(o->needs.offsets, key, &offset) ? offset : -1;
}

/* Takes the lock, and gives the queue's entry unless a deletion or a reset has overtaken it. */
static struct ordered_entry *lock_and_find(struct ordered *o, const struct offset_key *key,
                                           struct ordered_name *name) {
    ordered_name_of(key, name);
    uv_mutex_lock(&o->lock);
    struct ordered_entry *entry = table_get(&o->entries, name->slice);
    if (entry == NULL) return NULL;
    int64_t committed = committed_offset(o, key);
    batch_ack_below(&entry->batch, committed);
    if (entry->topic_generation == key->topic_generation && committed >= entry->committed &&
        !batch_is_done(&entry->batch))
        return entry;
    ordered_remove(o, name->slice);
    return NULL;
}

static void wake_parked(struct ordered *o, const struct offset_key *key) {
    struct queue *queue = store_find_queue(o->needs.store, key->topic, key->queue_id);
    if (queue != NULL) parking_queue_changed(o->needs.parking, queue, UINT64_MAX);
}

static int64_t block_end(const struct ordered_entry *entry) {
    return batch_blocked_until(&entry->batch, SLICE_NONE, 0);
}

bool ordered_may_pop(struct ordered *o, const struct offset_key *key, struct slice attempt_id,
                     int64_t now_ms, struct ordered_turn *turn) {
    struct ordered_name name;
    const struct ordered_entry *entry = lock_and_find(o, key, &name);
    turn->blocked_until_ms =
        entry != NULL ? batch_blocked_until(&entry->batch, attempt_id, now_ms) : 0;
    turn->stamp = *stamp_of(o, name.slice);
    uv_mutex_unlock(&o->lock);
    return turn->blocked_until_ms == 0;
}

int ordered_hand_out(struct ordered *o, const struct offset_key *key,
                     const struct ordered_turn *turn, const struct ordered_pop *pop,
                     struct buf *count_info, crk_error *err) {
    CRK_ASSERT(pop->count > 0);
    if (pop->attempt_id.size > ORDERED_ATTEMPT_ID_MAX)
        return crk_fail(err, CRK_EINVAL, "attemptId is longer than %d bytes",
                        ORDERED_ATTEMPT_ID_MAX);
    struct ordered_name name;
    struct ordered_entry *entry = lock_and_find(o, key, &name);
    int status = CRK_OK;
    if (turn->stamp != *stamp_of(o, name.slice)) {
        status = crk_fail(err, CRK_EBUSY, "queue %d changed while it was read", key->queue_id);
    } else if (entry == NULL && o->entries.count >= ORDERED_QUEUES_MAX) {
        status = crk_fail(err, CRK_ELIMIT, "%d queues already await an ordered acknowledgement",
                          ORDERED_QUEUES_MAX);
    } else {
        if (entry == NULL) {
            entry = mem_alloc(sizeof *entry);
            table_put(&o->entries, name.slice, entry);
        }
        entry->topic_generation = key->topic_generation;
        entry->committed = committed_offset(o, key);
        batch_replace(&entry->batch, pop);
        batch_add_count_info(&entry->batch, pop->retry_kind, key->queue_id, count_info);
        ordered_note_change(o, name.slice);
    }
    uv_mutex_unlock(&o->lock);
    return status;
}

static int ack_message(struct ordered *o, const struct offset_key *key, struct ordered_entry *entry,
                       int64_t offset, crk_error *err) {
    struct batch_message *message = batch_find(&entry->batch, offset);
    if (message == NULL && offset < entry->committed) return CRK_OK;
    if (message == NULL)
        return crk_fail(err, RESULT_MESSAGE_ILLEGAL,
                        "offset %" PRId64 " of queue %d was not handed out by that pop", offset,
                        key->queue_id);
    message->acked = true;
    int status = offsets_commit(o->needs.offsets, key, batch_next_offset(&entry->batch), err);
    entry->committed = committed_offset(o, key);
    return status;
}

int ordered_ack(struct ordered *o, const struct offset_key *key,
                const struct ordered_receipt *receipt, crk_error *err) {
    struct ordered_name name;
    struct ordered_entry *entry = lock_and_find(o, key, &name);
    int status = CRK_OK;
    bool shortened = false;
    /* Without the batch, nothing says that the messages before this one were acknowledged. */
    if (entry != NULL && entry->batch.pop_time_ms == receipt->pop_time_ms) {
        int64_t end_before_ms = block_end(entry);
        status = ack_message(o, key, entry, receipt->offset, err);
        shortened = block_end(entry) < end_before_ms;
        (batch_is_done(&entry->batch) ? ordered_remove : ordered_note_change)(o, name.slice);
    }
    uv_mutex_unlock(&o->lock);
    if (shortened) wake_parked(o, key);
    return status;
}

void ordered_set_visible_at(struct ordered *o, const struct offset_key *key,
                            const struct ordered_receipt *receipt, int64_t visible_at_ms) {
    struct ordered_name name;
    struct ordered_entry *entry = lock_and_find(o, key, &name);
    struct batch_message *message = NULL;
    if (entry != NULL && entry->batch.pop_time_ms == receipt->pop_time_ms)
        message = batch_find(&entry->batch, receipt->offset);
    bool shortened = message != NULL && visible_at_ms < message->visible_at_ms;
    if (message != NULL) {
        message->visible_at_ms = visible_at_ms;
        ordered_note_change(o, name.slice);
    }
    uv_mutex_unlock(&o->lock);
    if (shortened) wake_parked(o, key);
}
