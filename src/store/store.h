/* store.h: the message store: a CommitLog, and everything that is derived from it.
 * A record is *appended* once it is in the log, and *readable* at once under ASYNC_FLUSH or once
 * synced under SYNC_FLUSH; in a group it must be confirmed too (confirm.h). Queue ends, metadata
 * and acknowledgements follow the readable offset.
 * See append.h, read.h and meta.h for the rest. Knows no socket and no request.
 * Thread: any, apart from open, start and close. */
#ifndef CROCKET_STORE_STORE_H
#define CROCKET_STORE_STORE_H

#include "common/base/error.h"
#include "common/base/slice.h"

enum { STORE_QUEUES_PER_TOPIC_MAX = 65536 };

struct store_options {
    const char *root;
    const char *log_paths; /* Directories separated by commas; NULL or empty for root/commitlog. */
    const char *read_only_log_paths; /* More of them, which get no new segments; or NULL. */
    int64_t segment_size;            /* mappedFileSizeCommitLog */
    int64_t queue_file_size;         /* mappedFileSizeConsumeQueue; rounded up to whole entries. */
    bool sync_flush;
    int64_t flush_interval_ms; /* flushIntervalCommitLog */
    /* maxHashSlotNum and maxIndexNum. With 0, the key index is as when the store last ran, and off
     * in a new store. */
    int64_t index_slots, index_entries;
    bool index_off;
    /* messageDelayLevel, by queue id: the entry of a delayed message holds when it is due. Borrowed
     * until the store closes. Without any, Apache's default levels apply. */
    const int64_t *delays_ms;
    size_t delay_count;
    bool copying;    /* Begins as a copy of another store: see copy.h. */
    bool confirming; /* Implies `copying`. Only confirmed records are readable: see confirm.h. */
    bool repairing;  /* Set by store_repair, which needs no advice to run a repair. */
};

struct store;
struct queue; /* A handle stays valid until store_close, even if its topic is deleted. */

/* Called with the store's locks held, on whichever thread made records readable. A callback only
 * passes the news on: it must be quick and must not append. Each may be NULL. */
struct store_observer {
    /* The readable offset has moved, store_pressure may have eased, or the store has failed. */
    void (*progress)(void *context);
    /* A watched queue has grown or was deleted. `watchers` are the bits set, now cleared. */
    void (*queue_changed)(void *context, struct queue *queue, uint64_t watchers);
    void *context;
};

/* Called with the append lock held, on the thread that has just moved the appended offset: before
 * the sync under SYNC_FLUSH. It must be quick and must not append. */
typedef void store_append_listener(void *context);

/* Locks the directory, making it if need be, and recovers. Options are copied. */
int store_open(const struct store_options *options, struct store **store, crk_error *err);
/* Replaces the observer; NULL removes it. No call to the old one is under way afterwards. */
void store_observe(struct store *store, const struct store_observer *observer);
/* The same for the one listener to appends, which is independent of the observer. */
void store_observe_appends(struct store *store, store_append_listener *listener, void *context);
/* Makes all that was appended durable, and readable unless the store is confirming. Blocks. */
int store_flush(struct store *store, crk_error *err);
/* Flushes, writes a checkpoint, marks the stop as clean, and frees the store even if that fails.
 * Apache stays out of a store that has an unconfirmed tail. */
int store_close(struct store *store, crk_error *err);
/* Makes store_close leave the marker, so that Apache stays out: for when the files under config/
 * may be out of date. */
void store_keep_marker(struct store *store);
/* Frees some of the disk space that is held back for a stop. False if there is no more. */
bool store_release_reserve(struct store *store);

/* True from the moment that a store which Apache has run on is adopted, across crashes, until
 * store_finish_import. The metadata starts out empty then, for the caller to fill from config/. */
bool store_needs_import(struct store *store);
/* Makes the metadata that was put since durable, and ends the import. Blocks. */
int store_finish_import(struct store *store, crk_error *err);
/* Whether the marker was absent at this start, so that Apache or a person may have had the store.
 */
bool store_stopped_cleanly(struct store *store);
/* Whether records that were appended before this start may be gone: the last stop was not clean,
 * or the log was shorter than the checkpoint said. */
bool store_may_have_lost_tail(struct store *store);
/* For offline tools: sets `root` and the two file sizes, from the snapshot, else from the files,
 * else to Apache's defaults. Reads `log_paths` if that is set. Changes no file. */
int store_probe_options(const char *root, struct store_options *options, crk_error *err);

/* After a read has failed with CRK_ECORRUPT: blocks until the queue entries are rebuilt. */
int store_await_rebuild(struct store *store, crk_error *err);

int64_t store_min_offset(struct store *store);
int64_t store_appended_offset(struct store *store);
int64_t store_readable_offset(struct store *store);
/* CRK_OK, or why the store has stopped taking writes for good: what is appended but not readable
 * then never becomes so. */
int store_health(struct store *store, crk_error *err);
/* Whether it refuses messages because of an error that may pass, other than a disk that is full. */
bool store_has_disk_trouble(struct store *store);

/* Finds the queue, or makes an empty one in memory. The caller has checked the topic's name, and
 * that `id` is in 0..STORE_QUEUES_PER_TOPIC_MAX - 1. */
struct queue *store_queue(struct store *store, struct slice topic, int32_t id);
struct queue *store_find_queue(struct store *store, struct slice topic, int32_t id); /* Or NULL. */

struct slice queue_topic(const struct queue *queue);
int32_t queue_id(const struct queue *queue);
/* Readable offsets are min..max - 1. Both take NULL for a queue that has never had a message. */
int64_t queue_min_offset(const struct queue *queue);
int64_t queue_max_offset(const struct queue *queue);
/* Makes `floor` the least min offset, so that no read finds earlier messages. It holds only for a
 * queue that began below the log offset `as_of`, and so not once the topic is deleted and made
 * again. The store does not remember it: call this from the listener to META_QUEUE_FLOOR. */
void queue_set_floor(struct queue *queue, int64_t floor, int64_t as_of);
/* Rises before the queue's offsets are given to other messages. Counts from this start. */
uint64_t queue_generation(const struct queue *queue);
/* Asks for one queue_changed call with bit `watcher` (0..63) set. Check queue_max_offset again
 * afterwards: a message that arrived just before is not announced. */
void queue_watch(struct queue *queue, size_t watcher);

#endif
