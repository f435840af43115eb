/* internal.h: the store's state, and the calls between its files. Only src/store includes it.
 * Locks are taken in this order: sync, append, derive, the queue table's, a queue's. */
#ifndef CROCKET_STORE_INTERNAL_H
#define CROCKET_STORE_INTERNAL_H

#include <uv.h>

#include "common/base/worker.h"
#include "store/append.h"
#include "store/log/scan.h"
#include "store/meta.h"
#include "store/queue/queue_files.h"
#include "store/read.h"

#define LOG_OFFSET_MAX (INT64_MAX / 4) /* That another store may name. */

enum { SEED_NONE = -1 };

/* A cause that holds sends back until it is lifted. */
struct obstacle {
    _Atomic bool present;
    crk_error cause; /* Under the store's `obstacle_lock`. */
};

enum obstacle_kind {
    OBSTACLE_FAILED, /* Never lifted. */
    OBSTACLE_SPACE,
    OBSTACLE_SEGMENT,
    OBSTACLE_CHECKPOINT,
    OBSTACLE_KINDS,
};

struct meta_value {
    int64_t generation, log_offset;
    size_t size;
    uint8_t bytes[];
};

struct meta_table {
    struct table values; /* Of struct meta_value. */
    meta_listener *listener;
    void *context;
};

/* Changes under the append and derive locks, and is read under none. */
struct office {
    _Atomic uint64_t present, last; /* 0 for none. */
    _Atomic int64_t last_readable;  /* As the last one ended. */
    uint64_t count;
};

struct store {
    struct store_options options; /* With its own copies of the paths. */
    struct file lock_file, marker;
    bool keep_marker;
    struct segments segments;
    struct queue_table queues;
    struct queue_files queue_files;
    struct index *index;
    _Atomic int64_t sealed_from; /* Where the records that Crocket encoded begin. */
    bool stopped_cleanly;        /* The marker was absent at this start. */
    bool may_have_lost_tail;
    int64_t unsynced_max;
    _Atomic int64_t min;

    pthread_mutex_t append_lock;
    _Atomic bool copying;
    struct office office;
    _Atomic int64_t appended;
    _Atomic int64_t checked_from; /* This run has sealed or checked every record from here on. */
    struct segment *active;       /* Holds `appended`. NULL until it is needed. */
    _Atomic bool write_failed;    /* The latest write to the log did. */
    int64_t soiled_until;         /* A failed write may have left bytes up to here. */
    _Atomic int64_t prepared_end; /* Segments are ready up to here. */
    store_append_listener *append_listener;
    void *append_context;

    pthread_mutex_t derive_lock;
    _Atomic int64_t
        deriving_to; /* Moves just before the queues' ends, and `readable` just after. */
    _Atomic int64_t readable;
    _Atomic int64_t confirmed; /* Rises without the lock. Stays 0 unless the store is confirming. */
    uv_cond_t progressed;      /* With each call of the observer's `progress`. */
    int64_t last_record;       /* Where the last readable record begins, or -1. */
    _Atomic int64_t entry_count; /* Queue entries derived since the start. */
    struct meta_table meta[META_KIND_LIMIT];
    struct store_observer observer;
    _Atomic int64_t seed_offset;   /* The metadata is as of here, if the log ends sooner. */
    _Atomic int64_t local_changes; /* Batches of metadata without a record, since the start. */
    int64_t local_generation;
    bool unsettled; /* See copy_settle. The copying thread's. */

    pthread_mutex_t sync_lock;
    _Atomic int64_t synced;
    store_append_listener *sync_listener;
    void *sync_context;

    pthread_mutex_t checkpoint_lock;
    _Atomic int64_t checkpoint_offset, checkpoint_entry_count, checkpoint_local_changes;
    _Atomic bool checkpoint_under_way; /* Or failing. */

    pthread_mutex_t rebuild_lock; /* Taken before any other. */

    pthread_mutex_t obstacle_lock;
    struct obstacle obstacles[OBSTACLE_KINDS];
    struct chore *space_watcher; /* Or NULL. Under the same lock. */

    struct chore *flusher, *preparer, *checkpointer, *rebuilder;
    _Atomic bool closing;
    _Atomic bool met_damage;
    _Atomic bool copied_damage, found_damage; /* See store_found_damage. */
};

/* Whether records are derived as they are written, rather than later from the log. */
static inline bool store_derives_at_once(const struct store *store) {
    return !store->options.sync_flush && !store->options.confirming;
}

/* store.c */
char *store_path(const struct store *store, const char *name); /* For the caller to free. */
/* For offline tools: locks a store that exists and finds its segments, without recovering it.
 * store_free is due even if this fails. */
int store_load(const struct store_options *options, struct store **store, crk_error *err);
/* Only locks it, making the directory if need be. store_free is due here too. */
int store_lock(const struct store_options *options, struct store **store, crk_error *err);
void store_free(struct store *store);
int store_make_durable_directory(const char *path, crk_error *err);
int store_make_directories(const struct store *store, crk_error *err);
int store_sync_own_directory(const struct store *store, crk_error *err); /* crocket/ */

/* office.c: under the append and derive locks. */
void office_begin(struct store *store);
void office_end(struct store *store);

/* pressure.c: these take the derive lock, to tell the observer. */
int obstacle_raise(struct store *store, enum obstacle_kind kind,
                   const crk_error *cause); /* Its code. */
void obstacle_lift(struct store *store, enum obstacle_kind kind);
/* After a failed sync the kernel may have dropped the pages, so no later sync proves anything. */
int store_fail(struct store *store, crk_error *cause);
int64_t pressure_unsynced_max(void);
int pressure_check(struct store *store, size_t size, crk_error *err); /* For a copy too. */
int pressure_check_writable(const struct store *store, crk_error *err);
/* The second wakes the chore given to the first, if any, to look at the disks before it is due. */
void pressure_watch_space(struct store *store, struct chore *watcher);
void pressure_note_space(struct store *store);

/* append.c: under the append lock, but for the last two. */
int append_ready_segment(struct store *store, crk_error *err);
/* Writes to the ready segment at the appended offset, which the caller moves. */
int append_write(struct store *store, struct slice bytes, crk_error *err);
/* Ends the ready segment with a blank marker, and moves to the next. */
int append_close_segment(struct store *store, crk_error *err);
void append_announce(struct store *store);
void append_schedule_chores(struct store *store);
uint64_t append_prepare_next_segment(void *context);

/* derive.c: all under the derive lock, but for the first and the last. */
int derive_from_log(struct store *store, int64_t end, crk_error *err);
/* `queue` saves a look-up, and may be NULL. */
void derive_record(struct store *store, const struct record *record, struct queue *queue);
/* The same for an ordinary message that has just been appended, without decoding it. False, with
 * nothing done, for any other. */
bool derive_appended(struct store *store, const struct append_item *item);
void derive_empty_queue(struct queue *queue, void *store);
void derive_publish(struct store *store, int64_t end);
void derive_announce_progress(struct store *store);
/* Whether the record has a queue entry, and so a topic and a queue id that are safe in a path. */
bool derive_has_queue(const struct record *record);
bool derive_names_a_queue(const struct record *record);
/* Whether a queue that begins with this record has room to grow within what a checkpoint holds. */
bool derive_may_begin_queue(const struct record *record);
/* Of a record that is encoded with both lists, unless it is a delayed message. */
int32_t derive_tags_code(struct slice properties, struct slice more_properties);
struct queue_entry derive_entry(const struct store *store, const struct record *record);

/* meta.c */
struct meta_change {
    enum meta_op op;
    enum meta_kind kind;
    struct slice key, value;
};

/* The changes in a record of the metadata topic; none for any other record. */
struct slice meta_changes_of(const struct record *record);
bool meta_change_next(struct slice *changes, struct meta_change *change);
/* Under the derive lock. `generation` counts only if the key is new. */
void meta_apply(struct store *store, const struct meta_change *change, int64_t generation,
                int64_t log_offset);
void meta_clear(struct store *store);
/* derive.c, under the derive lock: empties the queues if the change deletes a topic. */
void derive_deletion(struct store *store, const struct meta_change *change);

/* flush.c */
void flush_schedule(struct store *store);
/* Syncs under SYNC_FLUSH. All that was appended is then readable, or lacks only confirmation. */
int flush_to_held(struct store *store, crk_error *err);
/* Under the sync lock: puts the synced and readable offsets in the marker, which it does not sync.
 */
int flush_note_progress(struct store *store, crk_error *err);
/* Makes durable the zeros that take back a failed write. */
void flush_beyond_end(struct store *store);
uint64_t flush_run(void *context);

/* checkpoint.c */
void checkpoint_schedule(struct store *store);
uint64_t checkpoint_run(void *context);
int checkpoint_write_tails(struct store *store, crk_error *err);
int checkpoint_take(struct store *store, crk_error *err);
int64_t checkpoint_entries_due(const struct store *store);

/* read.c: as store_read_one, without reporting or marking damage. */
bool read_one_quietly(struct store_reader *reader, struct queue *queue, int64_t queue_offset,
                      struct record *record);

/* rebuild.c: writes the entries that are marked as damaged again, from the log. */
int rebuild_queues(struct store *store, crk_error *err);
uint64_t rebuild_run(void *context);

#endif
