#include "broker/pop/in_flight.h"

#include <stdlib.h>

void in_flight_init(struct in_flight *set) {
    *set = (struct in_flight){0};
    for (size_t i = 0; i < REVIVE_QUEUES_MAX; i++) list_init(&set->by_queue[i]);
}

void in_flight_clear(struct in_flight *set) {
    table_free(&set->by_key, free);
    free(set->heap);
    buf_free(&set->key);
    in_flight_init(set);
}

static void place(struct in_flight *set, size_t index, struct flight *flight) {
    set->heap[index] = flight;
    flight->heap_index = index;
}

/* Fills the heap's hole at `at` with `flight`, which moves up or down to where it belongs. */
static void settle(struct in_flight *set, size_t at, struct flight *flight) {
    for (; at > 0 && set->heap[(at - 1) / 2]->due_ms > flight->due_ms; at = (at - 1) / 2)
        place(set, at, set->heap[(at - 1) / 2]);
    for (size_t child; (child = 2 * at + 1) < set->count; at = child) {
        if (child + 1 < set->count && set->heap[child + 1]->due_ms < set->heap[child]->due_ms)
            child++;
        if (set->heap[child]->due_ms >= flight->due_ms) break;
        place(set, at, set->heap[child]);
    }
    place(set, at, flight);
}

void in_flight_reschedule(struct in_flight *set, struct flight *flight, int64_t due_ms) {
    flight->due_ms = due_ms;
    settle(set, flight->heap_index, flight);
}

void in_flight_remove(struct in_flight *set, struct flight *flight) {
    struct flight *last = set->heap[--set->count];
    if (last != flight) settle(set, flight->heap_index, last);
    if (flight->note.type == NOTE_CHECKPOINT) set->checkpoints--;
    list_remove(&flight->link);
    free(table_remove(&set->by_key, flight->key));
}

struct flight *in_flight_next_due(const struct in_flight *set) {
    return set->count > 0 ? set->heap[0] : NULL;
}

struct flight *in_flight_oldest(const struct in_flight *set, int32_t revive_queue) {
    const struct list *head = &set->by_queue[revive_queue];
    return list_is_empty(head) ? NULL : CONTAINER_OF(head->next, struct flight, link);
}

/* Begins with the group, '@' and the topic, which a flight borrows from its copy. */
static void write_key(struct buf *key, const struct note *note) {
    key->size = 0;
    buf_add(key, note->group);
    buf_add_u8(key, '@');
    buf_add(key, note->topic);
    buf_add_u8(key, '@');
    buf_add_be32(key, (uint32_t)note->queue_id);
    buf_add_be32(key, (uint32_t)note->revive_queue);
    buf_add_be64(key, (uint64_t)note->start);
    buf_add_be64(key, (uint64_t)note->pop_ms);
}

/* Under the key just written, with no offsets yet. */
static struct flight *add(struct in_flight *set, const struct note *note, int64_t revive_offset,
                          int64_t log_offset) {
    struct flight *flight = mem_alloc(sizeof *flight + set->key.size);
    uint8_t *key = memcpy(flight + 1, set->key.data, set->key.size);
    *flight = (struct flight){.note = *note,
                              .revive_offset = revive_offset,
                              .log_offset = log_offset,
                              .needed_log_offset = -1,
                              .key = slice_of(key, set->key.size)};
    flight->note.type = NOTE_ACK;
    flight->note.count = 0;
    flight->note.group.data = key;
    flight->note.topic.data = key + note->group.size + 1;
    table_put(&set->by_key, flight->key, flight);
    list_append(&set->by_queue[note->revive_queue], &flight->link);
    ARRAY_RESERVE(set->heap, set->capacity, set->count + 1);
    settle(set, set->count++, flight);
    return flight;
}

static bool lists(const struct note *note, int64_t offset) {
    for (size_t i = 0; i < note->count; i++)
        if (note->offsets[i] == offset) return true;
    return false;
}

static void mark_acked(struct in_flight *set, struct flight *flight, const struct note *ack) {
    struct note *checkpoint = &flight->note;
    bool done = true;
    for (size_t i = 0; i < checkpoint->count; i++) {
        if (lists(ack, checkpoint->offsets[i])) checkpoint->acked |= 1U << i;
        done = done && (checkpoint->acked >> i & 1);
    }
    if (done) in_flight_remove(set, flight);
}

static void take_checkpoint(struct in_flight *set, struct flight *flight, const struct note *note,
                            int64_t log_offset, int64_t now_ms) {
    struct note early = flight->note;
    flight->note = *note;
    flight->note.group = early.group;
    flight->note.topic = early.topic;
    flight->checkpoint_log_offset = log_offset;
    flight->needed_log_offset = -1;
    set->checkpoints++;
    in_flight_reschedule(set, flight,
                         note->by_apache ? MAX(note->deadline_ms, now_ms) + APACHE_ACK_GRACE_MS
                                         : note->deadline_ms);
    mark_acked(set, flight, &early);
}

static void take_early_ack(struct in_flight *set, struct flight *flight, const struct note *ack,
                           int64_t now_ms) {
    struct note *early = &flight->note;
    for (size_t i = 0; i < ack->count && early->count < POP_COUNT_MAX; i++)
        if (!lists(early, ack->offsets[i])) early->offsets[early->count++] = ack->offsets[i];
    int64_t fires_ms = MIN(MAX(ack->deadline_ms, now_ms), now_ms + EARLY_ACK_KEPT_MS_MAX);
    in_flight_reschedule(set, flight, fires_ms + EARLY_ACK_WAIT_MS);
}

static bool has_same_offsets(const struct note *a, const struct note *b) {
    return a->count == b->count && !memcmp(a->offsets, b->offsets, a->count * sizeof *a->offsets);
}

void in_flight_apply(struct in_flight *set, const struct note *note, int64_t revive_offset,
                     int64_t log_offset, int64_t now_ms) {
    CRK_ASSERT(note->revive_queue >= 0 && note->revive_queue < REVIVE_QUEUES_MAX);
    write_key(&set->key, note);
    struct flight *flight = table_get(&set->by_key, buf_slice(&set->key));
    bool known = flight != NULL && flight->note.type == NOTE_CHECKPOINT;
    if (note->type == NOTE_CHECKPOINT) {
        if (known && has_same_offsets(&flight->note, note)) return; /* A timer fired twice. */
        /* Acks cannot tell two checkpoints of one key apart, so the second is simply revived. */
        if (known) buf_add_be64(&set->key, (uint64_t)log_offset);
        if (known || flight == NULL) flight = add(set, note, revive_offset, log_offset);
        take_checkpoint(set, flight, note, log_offset, now_ms);
    } else if (known) {
        mark_acked(set, flight, note);
    } else if (note->deadline_ms != 0) {
        if (flight == NULL && set->count - set->checkpoints < EARLY_ACKS_MAX)
            flight = add(set, note, revive_offset, log_offset);
        if (flight != NULL) take_early_ack(set, flight, note, now_ms);
    }
}
