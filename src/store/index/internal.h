/* internal.h: the index's state, and the calls between its files.
 * The log below `position` is indexed, apart from the gaps that lost files have left. The last file
 * may be *open*: its entries are on disk, but its slots are in memory, since a sync would otherwise
 * write the whole table each time. They reach the file when it is full or the store closes, and
 * every start makes them again from the entries, so no kind of stop needs a path of its own.
 * Locks are taken in this order: the store's derive lock or `head_lock`, then `lock`. */
#ifndef CROCKET_STORE_INDEX_INTERNAL_H
#define CROCKET_STORE_INDEX_INTERNAL_H

#include <uv.h>

#include "store/index/format.h"
#include "store/index/index.h"
#include "store/internal.h"

struct log_range {
    int64_t from, to; /* Both lie between records. */
};

struct index_file {
    int64_t name; /* yyyyMMddHHmmssSSS */
    struct log_range range;
    struct index_header header;
    bool open;
    bool damaged; /* Until the index's thread drops it. */
};

/* Fills one file. Zeroed, it has none. */
struct index_writer {
    struct index_file state;
    struct file file;
    uint8_t *slots;
    int64_t reserved; /* Bytes of the file that have their blocks. */
};

struct index_key {
    uint32_t hash;
    int64_t log_offset, store_ms;
};

/* The keys of a run of whole records. */
struct index_batch {
    struct log_range range;
    struct index_key *keys;
    size_t count, capacity;
    bool fills_file; /* The next record's keys would not fit. */
    struct buf entries;
};

struct index {
    struct store *store;
    char *directory;
    /* Fixed once the store is open. */
    struct index_shape shape;
    bool enabled;

    /* Never held across a file call, as a checkpoint takes it while sends wait. Only the index's
     * thread changes what it guards, apart from expiry and the mark of damage. */
    uv_mutex_t lock;
    uv_cond_t progressed;
    bool listed;              /* False while the files in the directory await adoption. */
    int64_t listed_under;     /* The store's `sealed_from`, which grows when Apache has had it. */
    struct index_file *files; /* In the log's order. */
    size_t file_count, file_capacity;
    struct log_range *gaps;
    size_t gap_count, gap_capacity;
    int64_t position;
    bool loaded;     /* The list has been checked against the directory, and `head` is set up. */
    uint64_t drops;  /* Of damaged files, whose names may be used again. */
    crk_error pause; /* Why the last step failed, if its code is not CRK_OK. */

    uv_mutex_t head_lock; /* Keeps the head's slots in step with the list, for look-ups. */
    struct index_writer head;
    struct index_writer mender; /* Fills the first gap. Its file is listed once it is finished. */
    struct index_batch batch;

    struct chore *chore;
    _Atomic bool scheduled;
};

/* list.c: under the lock, but for the first. */
char *index_path(const struct index *index, int64_t name);             /* For the caller to free. */
struct index_file *list_find(const struct index *index, int64_t name); /* Or NULL. */
void list_put(struct index *index, const struct index_file *file);     /* Adds or replaces. */
void list_add_gap(struct index *index, struct log_range gap);
/* Takes a file off the list, leaving its part of the log to be indexed again. */
void list_drop(struct index *index, struct index_file *file);
void list_cut(struct index *index, int64_t log_end);
bool list_has_damage(const struct index *index);
struct index_file *list_copy(const struct index *index, size_t *count); /* To be freed. */

/* load.c: reconciles the list with the directory, and gives the open file to `head`. */
int index_load(struct index *index, crk_error *err);

/* batch.c: collects keys from the start of `range`, no more than `writer` has room for. */
int batch_collect(struct index *index, const struct index_writer *writer, struct log_range range,
                  crk_error *err);

/* writer.c */
static inline bool writer_has_file(const struct index_writer *w) {
    return w->slots != NULL;
}

size_t writer_room(const struct index *index, const struct index_writer *w);
int writer_create(struct index *index, struct index_writer *w, int64_t name, int64_t log_from,
                  crk_error *err);
/* Takes over a file, without its entries from the end of its range on. CRK_ECORRUPT if the entries
 * do not form the chains that they should. */
int writer_resume(struct index *index, struct index_writer *w, const struct index_file *file,
                  crk_error *err);
/* Adds all of the index's batch, or nothing. */
int writer_add(struct index *index, struct index_writer *w, crk_error *err);
/* Writes the slots and the header, which makes the file whole. */
int writer_write_out(struct index *index, struct index_writer *w, crk_error *err);
void writer_release(const struct index *index, struct index_writer *w);

#endif
