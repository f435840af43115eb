/* queue_files.h: ConsumeQueue files, in Apache's format. They are read and written by system calls,
 * not mapped, so that any number of queues costs no mappings and few descriptors.
 * Thread: any; a cache belongs to one. Writers take turns under `write_lock`. */
#ifndef CROCKET_STORE_QUEUE_QUEUE_FILES_H
#define CROCKET_STORE_QUEUE_QUEUE_FILES_H

#include "common/base/file.h"
#include "store/queue/queue.h"

enum { QUEUE_FILE_CACHE_SIZE = 32 };

struct queue_files {
    char *directory;
    int64_t entries_per_file;
    pthread_mutex_t write_lock;
};

/* Files that one reader has open. Zeroed is empty. */
struct queue_file_cache {
    struct cached_queue_file {
        const struct queue *queue;
        uint64_t version;
        int64_t first;
        struct file file;
        struct buf ahead; /* A copy of the entries from `ahead_offset` on. */
        int64_t ahead_offset;
    } slots[QUEUE_FILE_CACHE_SIZE];
    size_t next_victim;
};

void queue_files_init(struct queue_files *f, const char *root, int64_t file_size);
void queue_files_free(struct queue_files *f);
void queue_file_cache_free(struct queue_file_cache *cache);

/* The offset of the first entry of the file that holds `offset`. */
static inline int64_t queue_files_first(const struct queue_files *f, int64_t offset) {
    return offset - offset % f->entries_per_file;
}

/* Both for the caller to free. */
char *queue_files_directory(const struct queue_files *f, const struct queue *queue);
char *queue_files_path(const struct queue_files *f, const struct queue *queue, int64_t offset);

/* Copies encoded entries from `offset` on, from memory or from a file, and lowers `count` to how
 * many: none past the end. CRK_ECORRUPT if the file is missing, is short or awaits a rebuild, and
 * CRK_EBUSY if the disk is needed and `may_block` is false. */
int queue_files_read(const struct queue_files *f, struct queue_file_cache *cache,
                     struct queue *queue, int64_t offset, bool may_block, uint8_t *entries,
                     size_t *count, crk_error *err);

/* Writes encoded entries at `offset`, unless the queue has left `generation`. */
int queue_files_write(struct queue_files *f, struct queue *queue, uint64_t generation,
                      int64_t offset, struct slice entries, crk_error *err);
/* Moves the queue's tail to its files, first removing those of an earlier generation. Not synced.
 */
int queue_files_write_tail(struct queue_files *f, struct queue *queue, crk_error *err);
/* Zeroes or removes whatever the files hold past the entries that were written out. */
int queue_files_trim(struct queue_files *f, struct queue *queue, crk_error *err);

#endif
