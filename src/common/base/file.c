#include "common/base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

enum { FILE_PERMISSIONS = 0640, DIRECTORY_PERMISSIONS = 0750 };

static const struct file_hooks *_Atomic hooks;

/* One call, with what the system needs beyond what hooks see. */
struct attempt {
    struct file_call call;
    int fd, flags;
    void *result;
};

void file_set_hooks(const struct file_hooks *new_hooks) {
    hooks = new_hooks;
}

static int cause_of(long result) {
    return result < 0 ? errno : 0;
}

/* ENODATA stands for the end of the file. */
static int transfer(const struct attempt *a) {
    bool writing = a->call.op == FILE_OP_WRITE;
    uint8_t *at = writing ? (void *)a->call.data : a->result;
    for (int64_t done = 0; done < a->call.size;) {
        struct iovec rest = {at + done, (size_t)(a->call.size - done)};
        int64_t offset = a->call.offset + done;
        ssize_t moved = writing ? pwrite(a->fd, rest.iov_base, rest.iov_len, offset)
                                : preadv2(a->fd, &rest, 1, offset, a->flags);
        if (moved < 0 && errno != EINTR) return errno;
        if (moved == 0) return ENODATA;
        if (moved > 0) done += moved;
    }
    return 0;
}

static int read_range(struct attempt *a) {
    int cause = transfer(a);
    if (cause != EOPNOTSUPP) return cause;
    a->flags = 0; /* A file system that cannot say what is cached, such as tmpfs. */
    return transfer(a);
}

static int zero_range(const struct attempt *a) {
    static const uint8_t zeros[64 * KIB];
    if (fallocate(a->fd, FALLOC_FL_ZERO_RANGE, a->call.offset, a->call.size) == 0) return 0;
    int cause = 0;
    for (int64_t done = 0; done < a->call.size && cause == 0; done += (int64_t)sizeof zeros) {
        struct attempt part = {{FILE_OP_WRITE, .offset = a->call.offset + done, .data = zeros,
                                .size = MIN(a->call.size - done, (int64_t)sizeof zeros)},
                               .fd = a->fd};
        cause = transfer(&part);
    }
    return cause;
}

static int sync_directory(const char *path) {
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) return errno;
    int cause = cause_of(fsync(fd));
    close(fd);
    return cause;
}

static int by_bytes(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

static int is_child(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int call_system(struct attempt *a) {
    const struct file_call *c = &a->call;
    switch (c->op) {
    case FILE_OP_OPEN:
    case FILE_OP_CREATE: return cause_of(a->fd = open(c->path, a->flags, FILE_PERMISSIONS));
    case FILE_OP_READ: return read_range(a);
    case FILE_OP_WRITE: return transfer(a);
    case FILE_OP_RESIZE: return cause_of(ftruncate(a->fd, c->size));
    case FILE_OP_RESERVE: return posix_fallocate(a->fd, c->offset, c->size);
    case FILE_OP_ZERO: return zero_range(a);
    case FILE_OP_SYNC: return cause_of(fdatasync(a->fd));
    case FILE_OP_SYNC_DIRECTORY: return sync_directory(c->path);
    case FILE_OP_SYNC_ALL: return cause_of(syncfs(a->fd));
    case FILE_OP_MAP:
        a->result = mmap(NULL, (size_t)c->size, PROT_READ, MAP_SHARED, a->fd, 0);
        return a->result == MAP_FAILED ? errno : 0;
    case FILE_OP_MAKE_DIRECTORY: return cause_of(mkdir(c->path, DIRECTORY_PERMISSIONS));
    case FILE_OP_RENAME: return cause_of(rename(c->path, c->new_path));
    case FILE_OP_REMOVE: return cause_of(remove(c->path));
    case FILE_OP_LIST: return cause_of(a->flags = scandir(c->path, a->result, is_child, by_bytes));
    }
    return EINVAL;
}

/* Returns 0 or an errno. */
static int attempt(struct attempt *a) {
    const struct file_hooks *h = hooks;
    int cause = h != NULL && h->before != NULL ? h->before(&a->call) : 0;
    if (cause != 0) return cause;
    cause = call_system(a);
    if (h != NULL && h->after != NULL) h->after(&a->call, cause);
    return cause;
}

static int report(int cause, const char *verb, const char *path, crk_error *err) {
    int code = CRK_EIO;
    switch (cause) {
    case 0: return CRK_OK;
    case ENODATA: return crk_fail(err, CRK_ECORRUPT, "cannot %s %s: it is too short", verb, path);
    case ENOENT: code = CRK_ENOTFOUND; break;
    case EAGAIN: code = CRK_EBUSY; break;
    case EDQUOT:
    case ENOSPC: code = CRK_ENOSPC; break;
    default: break;
    }
    return crk_fail(err, code, "cannot %s %s: %s", verb, path, strerror(cause));
}

static int perform(struct attempt *a, const char *verb, crk_error *err) {
    return report(attempt(a), verb, a->call.path, err);
}

static struct attempt on_range(const struct file *f, enum file_op op, int64_t offset,
                               int64_t size) {
    return (struct attempt){{op, .path = f->path, .offset = offset, .size = size}, .fd = f->fd};
}

int file_open(struct file *f, const char *path, enum file_mode mode, crk_error *err) {
    static const int flags[] = {O_RDONLY, O_RDWR, O_RDWR | O_CREAT};
    struct attempt a = {{mode == FILE_CREATE ? FILE_OP_CREATE : FILE_OP_OPEN, .path = path},
                        .flags = flags[mode] | O_CLOEXEC};
    int status = perform(&a, mode == FILE_CREATE ? "create" : "open", err);
    *f = status == CRK_OK ? (struct file){a.fd, mem_strdup(path)} : (struct file){0};
    return status;
}

void file_close(struct file *f) {
    if (f->path != NULL) close(f->fd);
    free(f->path);
    *f = (struct file){0};
}

int file_size(const struct file *f, int64_t *size, crk_error *err) {
    struct stat facts = {0};
    int cause = cause_of(fstat(f->fd, &facts));
    *size = facts.st_size;
    return report(cause, "examine", f->path, err);
}

static int read_with(const struct file *f, void *into, size_t size, int64_t offset, int flags,
                     crk_error *err) {
    struct attempt a = on_range(f, FILE_OP_READ, offset, (int64_t)size);
    a.result = into;
    a.flags = flags;
    return perform(&a, "read", err);
}

int file_read(const struct file *f, void *into, size_t size, int64_t offset, crk_error *err) {
    return read_with(f, into, size, offset, 0, err);
}

int file_read_cached(const struct file *f, void *into, size_t size, int64_t offset,
                     crk_error *err) {
    return read_with(f, into, size, offset, RWF_NOWAIT, err);
}

int file_write(const struct file *f, struct slice bytes, int64_t offset, crk_error *err) {
    struct attempt a = on_range(f, FILE_OP_WRITE, offset, (int64_t)bytes.size);
    a.call.data = bytes.data;
    return perform(&a, "write", err);
}

int file_resize(const struct file *f, int64_t size, crk_error *err) {
    struct attempt a = on_range(f, FILE_OP_RESIZE, 0, size);
    return perform(&a, "resize", err);
}

int file_reserve(const struct file *f, int64_t offset, int64_t size, crk_error *err) {
    struct attempt a = on_range(f, FILE_OP_RESERVE, offset, size);
    return perform(&a, "reserve space for", err);
}

int file_zero(const struct file *f, int64_t offset, int64_t size, crk_error *err) {
    struct attempt a = on_range(f, FILE_OP_ZERO, offset, size);
    return perform(&a, "clear part of", err);
}

bool file_next_data(const struct file *f, int64_t offset, int64_t *begin, int64_t *end) {
    *begin = lseek(f->fd, offset, SEEK_DATA);
    if (*begin < 0 && errno == ENXIO) return false;
    *end = *begin < 0 ? -1 : lseek(f->fd, *begin, SEEK_HOLE);
    if (*end < 0) { /* Without an answer, all of it may be data. */
        *begin = offset;
        *end = lseek(f->fd, 0, SEEK_END);
    }
    return *begin < *end;
}

void file_start_sync(const struct file *f, int64_t offset, int64_t size) {
    /* A flag that waits would take the failure for itself. */
    (void)sync_file_range(f->fd, offset, size, SYNC_FILE_RANGE_WRITE);
}

int file_sync(const struct file *f, crk_error *err) {
    struct attempt a = on_range(f, FILE_OP_SYNC, 0, 0);
    return perform(&a, "sync", err);
}

int file_sync_directory(const char *path, crk_error *err) {
    return perform(&(struct attempt){.call = {FILE_OP_SYNC_DIRECTORY, .path = path}}, "sync", err);
}

int file_sync_all(const struct file *f, crk_error *err) {
    struct attempt a = on_range(f, FILE_OP_SYNC_ALL, 0, 0);
    return perform(&a, "sync the file system of", err);
}

int file_map(const struct file *f, size_t size, uint8_t **map, crk_error *err) {
    struct attempt a = on_range(f, FILE_OP_MAP, 0, (int64_t)size);
    int status = perform(&a, "map", err);
    *map = status == CRK_OK ? a.result : NULL;
    return status;
}

void file_unmap(uint8_t *map, size_t size) {
    if (map != NULL) munmap(map, size);
}

int file_lock(const struct file *f, crk_error *err) {
    struct flock first_byte = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1};
    int cause = cause_of(fcntl(f->fd, F_OFD_SETLK, &first_byte));
    return report(cause == EACCES ? EAGAIN : cause, "lock", f->path, err);
}

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

int file_examine(const char *path, struct file_facts *facts, crk_error *err) {
    struct stat found = {0};
    int cause = cause_of(stat(path, &found));
    *facts = (struct file_facts){found.st_mtim.tv_sec * 1000 + found.st_mtim.tv_nsec / 1000000,
                                 found.st_blocks * S_BLKSIZE};
    return report(cause, "examine", path, err);
}

int file_disk_space(const char *path, struct disk_space *space, crk_error *err) {
    struct statvfs disk = {0};
    int cause = cause_of(statvfs(path, &disk));
    /* Some network file systems claim 8 EiB, and the two figures get added. */
    const uint64_t bytes_max = INT64_MAX / 2;
    *space =
        (struct disk_space){(int64_t)MIN((disk.f_blocks - disk.f_bfree) * disk.f_frsize, bytes_max),
                            (int64_t)MIN(disk.f_bavail * disk.f_frsize, bytes_max)};
    return report(cause, "measure the disk of", path, err);
}

int file_size_at(const char *path, int64_t *size, crk_error *err) {
    struct stat facts = {0};
    int cause = cause_of(stat(path, &facts));
    *size = facts.st_size;
    return report(cause, "examine", path, err);
}

int file_make_directories(const char *path, crk_error *err) {
    struct attempt a = {.call = {FILE_OP_MAKE_DIRECTORY, .path = path}};
    int cause = attempt(&a);
    const char *slash = strrchr(path, '/');
    if (cause == ENOENT && slash != NULL && slash > path) {
        char *parent = slice_dup(slice_of(path, (size_t)(slash - path)));
        int status = file_make_directories(parent, err);
        free(parent);
        if (status != CRK_OK) return status;
        cause = attempt(&a);
    }
    return report(cause == EEXIST ? 0 : cause, "create the directory", path, err);
}

int file_rename(const char *from, const char *to, crk_error *err) {
    struct attempt a = {.call = {FILE_OP_RENAME, .path = from, .new_path = to}};
    return perform(&a, "rename", err);
}

int file_remove(const char *path, crk_error *err) {
    int cause = attempt(&(struct attempt){.call = {FILE_OP_REMOVE, .path = path}});
    return report(cause == ENOENT ? 0 : cause, "remove", path, err);
}

int file_list(const char *path, int (*visit)(void *context, const char *name, crk_error *err),
              void *context, crk_error *err) {
    struct dirent **entries = NULL;
    struct attempt a = {{FILE_OP_LIST, .path = path}, .result = &entries};
    int cause = attempt(&a);
    if (cause != 0) return report(cause == ENOENT ? 0 : cause, "list", path, err);
    int status = CRK_OK;
    for (int i = 0; i < a.flags; i++) {
        if (status == CRK_OK) status = visit(context, entries[i]->d_name, err);
        free(entries[i]);
    }
    free(entries);
    return status;
}
