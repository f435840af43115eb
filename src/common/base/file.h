/* file.h: the one layer through which durable state touches the disk, so that a test can fail any
 * call or record what a power cut would have left. Errors name the path and the system's reason;
 * a missing file is CRK_ENOTFOUND and a full disk CRK_ENOSPC. Calls may block.
 * Thread: any. */
#ifndef CROCKET_COMMON_BASE_FILE_H
#define CROCKET_COMMON_BASE_FILE_H

#include "common/base/buf.h"
#include "common/base/error.h"

struct file {
    int fd;
    char *path; /* NULL while closed, so a zeroed struct is a closed file. */
};

enum file_mode {
    FILE_READ,
    FILE_UPDATE, /* Read and write a file that exists. */
    FILE_CREATE, /* The same, making it if need be. */
};

int file_open(struct file *f, const char *path, enum file_mode mode, crk_error *err);
void file_close(struct file *f);
int file_size(const struct file *f, int64_t *size, crk_error *err);

/* Reads or writes every byte, or fails. A file that is too short is CRK_ECORRUPT. */
int file_read(const struct file *f, void *into, size_t size, int64_t offset, crk_error *err);
int file_write(const struct file *f, struct slice bytes, int64_t offset, crk_error *err);
/* As file_read, but CRK_EBUSY instead of waiting for the disk. */
int file_read_cached(const struct file *f, void *into, size_t size, int64_t offset, crk_error *err);

int file_resize(const struct file *f, int64_t size, crk_error *err); /* Growth is sparse. */
/* Gives the range its blocks, so that writing there cannot run out of space. */
int file_reserve(const struct file *f, int64_t offset, int64_t size, crk_error *err);
int file_zero(const struct file *f, int64_t offset, int64_t size, crk_error *err);
/* The first run at or after `offset` that may hold anything but zeros. False if there is none. */
bool file_next_data(const struct file *f, int64_t offset, int64_t *begin, int64_t *end);

/* Starts writing the range out. Promises nothing, and leaves any failure for file_sync to find. */
void file_start_sync(const struct file *f, int64_t offset, int64_t size);
int file_sync(const struct file *f, crk_error *err);
int file_sync_directory(const char *path, crk_error *err);
/* Everything on the file system that holds `f`. Fails if any write-back there has failed since
 * `f` was opened, or since the last call. */
int file_sync_all(const struct file *f, crk_error *err);

/* A shared, read-only mapping of the first `size` bytes, which outlives the descriptor. */
int file_map(const struct file *f, size_t size, uint8_t **map, crk_error *err);
void file_unmap(uint8_t *map, size_t size);

/* Takes the fcntl lock on the first byte, until the file is closed. CRK_EBUSY if it is held. */
int file_lock(const struct file *f, crk_error *err);

bool file_exists(const char *path);
int file_size_at(const char *path, int64_t *size, crk_error *err);

struct file_facts {
    int64_t modified_ms;
    int64_t allocated; /* Bytes on disk, which holes don't count towards. */
};

struct disk_space {
    int64_t used, available; /* Blocks that are kept for root are in neither. */
};

int file_examine(const char *path, struct file_facts *facts, crk_error *err);
int file_disk_space(const char *path, struct disk_space *space, crk_error *err);

int file_make_directories(const char *path, crk_error *err); /* Parents too. Not synced. */
int file_rename(const char *from, const char *to, crk_error *err);
int file_remove(const char *path, crk_error *err);      /* A missing file is no error. */
int file_remove_tree(const char *path, crk_error *err); /* Likewise. Follows no link. */

/* Calls `visit` with each name in byte order, until it returns an error. A missing directory
 * is an empty one. */
int file_list(const char *path, int (*visit)(void *context, const char *name, crk_error *err),
              void *context, crk_error *err);

/* Whether the file holds nothing but zeros. */
int file_is_blank(const char *path, bool *blank, crk_error *err);
/* Appends the whole file to `into`. CRK_ELIMIT if it is larger than `size_max`. */
int file_load(const char *path, size_t size_max, struct buf *into, crk_error *err);
/* Replaces `path` atomically and durably. Unless `backup` is NULL, the old file moves there first;
 * a crash can then leave the backup alone, so readers must fall back on it. */
int file_replace(const char *path, struct slice content, const char *backup, crk_error *err);

/* For tests. */
enum file_op {
    FILE_OP_OPEN,
    FILE_OP_CREATE,
    FILE_OP_READ,
    FILE_OP_WRITE,
    FILE_OP_RESIZE,
    FILE_OP_RESERVE,
    FILE_OP_ZERO,
    FILE_OP_SYNC,
    FILE_OP_SYNC_DIRECTORY,
    FILE_OP_SYNC_ALL,
    FILE_OP_MAP,
    FILE_OP_MAKE_DIRECTORY,
    FILE_OP_RENAME,
    FILE_OP_REMOVE,
    FILE_OP_LIST,
};

struct file_call {
    enum file_op op;
    const char *path, *new_path;
    int64_t offset, size;
    const void *data; /* Of FILE_OP_WRITE. */
};

struct file_hooks {
    int (*before)(const struct file_call *call); /* A non-zero errno fails the call unmade. */
    void (*after)(const struct file_call *call, int cause); /* Follows each `before` that gave 0. */
};

void file_set_hooks(const struct file_hooks *hooks); /* NULL removes them. */

#endif
