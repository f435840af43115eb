/* queue.h: a ConsumeQueue in memory: its bounds, and the newest entries, which are not yet in its
 * files. Does no I/O, so a send never creates or faults a queue file.
 * Thread: any, unless a function or a field says otherwise. */
#ifndef CROCKET_STORE_QUEUE_QUEUE_H
#define CROCKET_STORE_QUEUE_QUEUE_H

#include <pthread.h>
#include <stdatomic.h>

#include "common/base/buf.h"
#include "common/base/table.h"
#include "store/store.h"

enum { QUEUE_ENTRY_SIZE = 20 };

struct queue_entry {
    int64_t log_offset;
    int32_t size;
    int64_t tags_code;
};

/* Stands for an offset without a message. Apache writes the same before a queue's first entry. */
#define QUEUE_ENTRY_FILLER ((struct queue_entry){.size = INT32_MAX})
/* The tags code of a filler in the form that a repair gives it: see check/stand_in.c. */
#define QUEUE_TAGS_STAND_IN INT64_MAX

struct queue_topic {
    struct slice name;
    bool deleted;          /* Under the append lock. */
    struct queue **queues; /* By id, with gaps. Under the table's lock. */
    size_t queue_count;
};

struct queue {
    struct queue_topic *topic;
    int32_t id;
    int64_t next_offset; /* Of the next message appended. Under the append lock. */

    /* Changed under `lock`, and read without it. */
    _Atomic int64_t min, max;
    _Atomic uint64_t generation; /* Counts the times that it was emptied. */
    _Atomic uint64_t watchers;
    /* Records before this log offset are not its own, but those of a deleted topic of its name. */
    _Atomic int64_t since;
    /* See queue_set_floor. Files, snapshots and expiry go by `min` alone. */
    _Atomic int64_t floor, floor_as_of;
    /* Whether the store's last seed has it, and its `since` there. Under the derive lock. */
    bool seeded;
    int64_t seeded_since;

    pthread_mutex_t lock;
    int64_t tail_offset; /* Earlier entries are in the files, and the rest in `tail`. */
    struct buf tail;
    bool files_are_stale;             /* Of an earlier generation, to be removed. */
    int64_t damaged_from, damaged_to; /* Entries in the files that await a rebuild. */
    uint64_t rebuild_count; /* A rebuild can replace files, which readers must then open again. */
};

struct queue_table {
    pthread_rwlock_t lock;
    struct table topics;
    struct queue **all; /* In order of creation. */
    _Atomic size_t count;
    size_t capacity;
};

void queue_table_init(struct queue_table *t);
void queue_table_free(struct queue_table *t);
struct queue *queue_table_find(struct queue_table *t, struct slice topic, int32_t id);
struct queue *queue_table_get(struct queue_table *t, struct slice topic, int32_t id);
struct queue_topic *queue_table_topic(struct queue_table *t, struct slice topic); /* Or makes it. */
/* The queue made `index`th, or NULL past the last, so that a walk holds no lock. */
struct queue *queue_table_at(struct queue_table *t, size_t index);
/* Calls `visit` with each queue of the topic. It must not use the table. */
void queue_table_visit_topic(struct queue_table *t, struct queue_topic *topic,
                             void (*visit)(struct queue *queue, void *context), void *context);

void queue_entry_encode(uint8_t *at, const struct queue_entry *entry);

static inline struct queue_entry queue_entry_decode(const uint8_t *at) {
    return (struct queue_entry){(int64_t)load_be64(at), (int32_t)load_be32(at + 8),
                                (int64_t)load_be64(at + 12)};
}

static inline bool queue_entry_is_plain_filler(const struct queue_entry *entry) {
    return entry->size == INT32_MAX && entry->log_offset == 0;
}

static inline bool queue_entry_is_filler(const struct queue_entry *entry) {
    return queue_entry_is_plain_filler(entry) || entry->tags_code == QUEUE_TAGS_STAND_IN;
}

/* With enableConsumeQueueExt, Apache puts an address in consumequeue_ext/ in place of the code. */
static inline bool queue_entry_has_tags_code(const struct queue_entry *entry) {
    return entry->tags_code >= INT32_MIN;
}

/* Among thousands of queues, the one that a message is for is seldom in the CPU's cache. */
static inline void queue_prefetch(const struct queue *queue) {
    __builtin_prefetch(queue, 1);
    __builtin_prefetch(&queue->watchers, 1);
    __builtin_prefetch(&queue->lock, 1);
    __builtin_prefetch(&queue->tail.capacity, 1);
}

/* One thread at a time may add and restart. */
void queue_add(struct queue *queue, const struct queue_entry *entry);
/* Empties the queue; its next entry has `offset`. */
void queue_restart(struct queue *queue, int64_t offset);
/* For recovery: the files hold entries min..max - 1. */
void queue_restore(struct queue *queue, int64_t min, int64_t max);
/* Notes that the files' entries from..to - 1 need a rebuild. */
void queue_mark_damaged(struct queue *queue, int64_t from, int64_t to);

#endif
