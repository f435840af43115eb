/* segments.h: the CommitLog's files: equal in size, named by their first offset, and spread over
 * one or more directories. They are written with pwrite and read through mappings, which are made
 * on demand and dropped when cold. Thread: any, after segments_load. */
#ifndef CROCKET_STORE_LOG_SEGMENTS_H
#define CROCKET_STORE_LOG_SEGMENTS_H

#include <pthread.h>

#include "common/base/file.h"
#include "store/log/paths.h"

enum { SEGMENTS_MAPPED_MAX = 64, SEGMENT_NAME_SIZE = 20 };

struct segment {
    int64_t base;
    char *path;
    struct file file; /* Open from when it may be written until it is full and synced. */
    uint8_t *map;     /* Valid while pinned. */
    int pins;         /* This and the rest are under the set's lock. */
    bool removed;     /* Freed by the last unpin. */
    uint64_t last_used;
};

struct segments {
    int64_t size;
    struct log_paths paths;
    char **spares; /* Paths of the blank twins that segments_load passed over. */
    size_t spare_count, spare_capacity;
    pthread_mutex_t create_lock; /* Held across file calls, unlike the next. */
    pthread_mutex_t lock;
    struct segment **items; /* By offset, with gaps where files are missing. */
    size_t count, capacity, mapped_count;
    uint64_t use_count;
};

/* `paths` are separated by commas. Touches no file. segments_free is due even if this fails. */
int segments_init(struct segments *s, const char *paths, int64_t size, crk_error *err);
/* Finds the files. Changes nothing; refuses a segment that does not fit the size. */
int segments_load(struct segments *s, crk_error *err);
/* Removes blank twins, and makes durable the names that a killed process left unsynced. */
int segments_settle_names(struct segments *s, crk_error *err);
void segments_free(struct segments *s);

/* The number in a file's name, if that is twenty digits, as for segments and queue files. */
bool segment_name_parse(const char *name, int64_t *offset);

static inline int64_t segments_base_of(const struct segments *s, int64_t offset) {
    return offset - offset % s->size;
}

int64_t segments_begin(struct segments *s); /* Both are 0 without segments. */
int64_t segments_end(struct segments *s);
char *segments_path(struct segments *s, int64_t base); /* It exists. For the caller to free. */
/* The base of the first segment that ends after `offset`, or -1. */
int64_t segments_next_base(struct segments *s, int64_t offset);

/* The segment that holds `offset`, mapped. CRK_ENOTFOUND if there is none, and CRK_EBUSY if mapping
 * it is needed and not allowed. */
int segments_pin(struct segments *s, int64_t offset, bool may_block, struct segment **segment,
                 crk_error *err);
void segments_unpin(struct segments *s, struct segment *segment); /* Takes NULL too. */

/* The segment that holds `offset`, with its file open, durably made first if need be. The file
 * stays open until segments_sync has passed its end. */
int segments_open_for_writing(struct segments *s, int64_t offset, struct segment **segment,
                              crk_error *err);
/* As file_start_sync, up to the end of the segment. By the thread that may sync. */
void segments_start_sync(struct segments *s, int64_t offset, int64_t size);
/* Syncs the range. One thread at a time. */
int segments_sync(struct segments *s, int64_t begin, int64_t end, crk_error *err);

/* Gives files that are too short their full size, since reading past the end of one is fatal. */
int segments_extend_short(struct segments *s, crk_error *err);
/* Removes the segment that begins at `base`, if there is one. Readers that pinned it go on. */
int segments_remove(struct segments *s, int64_t base, crk_error *err);

#endif
