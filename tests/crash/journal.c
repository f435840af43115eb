#include "journal.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
    int fd;
    char *disk;
    struct buf entry;
} journal;

void require_ok(int status, const crk_error *err) {
    if (status == CRK_OK) return;
    fprintf(stderr, "%s\n", err->message);
    _exit(EXIT_FAILURE);
}

static void open_with(const char *home, int flags) {
    char *path = mem_printf("%s/journal", home);
    journal.fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | flags, S_IRUSR | S_IWUSR);
    CRK_ASSERT(journal.fd >= 0);
    free(path);
    free(journal.disk);
    journal.disk = mem_printf("%s/disk", home);
}

void journal_open(const char *home) {
    open_with(home, 0);
}

bool journal_covers(const char *path) {
    return slice_starts_with(slice_text(path), slice_text(journal.disk));
}

static void add_path(const char *path) {
    const char *relative = path != NULL ? path + strlen(journal.disk) : "";
    buf_add_be32(&journal.entry, (uint32_t)strlen(relative) + 1);
    buf_add(&journal.entry, slice_of(relative, strlen(relative) + 1));
}

void journal_put(const struct file_call *call, bool failed) {
    struct buf *entry = &journal.entry;
    entry->size = 0;
    buf_add_u8(entry, (uint8_t)call->op);
    buf_add_u8(entry, failed);
    buf_add_be64(entry, (uint64_t)call->offset);
    buf_add_be64(entry, (uint64_t)call->size);
    add_path(call->path);
    add_path(call->new_path);
    if (call->op == FILE_OP_WRITE) buf_add(entry, slice_of(call->data, (size_t)call->size));
    CRK_ASSERT(write(journal.fd, entry->data, entry->size) == (ssize_t)entry->size);
}

bool journal_next(struct slice *rest, struct file_call *call, bool *failed) {
    if (rest->size == 0) return false;
    struct cursor c = {*rest, false};
    *call = (struct file_call){.op = cursor_u8(&c)};
    *failed = cursor_u8(&c);
    call->offset = (int64_t)cursor_be64(&c);
    call->size = (int64_t)cursor_be64(&c);
    call->path = (const char *)cursor_take(&c, cursor_be32(&c)).data;
    call->new_path = (const char *)cursor_take(&c, cursor_be32(&c)).data;
    if (call->op == FILE_OP_WRITE) call->data = cursor_take(&c, (size_t)call->size).data;
    CRK_ASSERT(!c.failed);
    *rest = c.rest;
    return true;
}

static void add_range(enum file_op op, const char *path, int64_t begin, int64_t end) {
    journal_put(&(struct file_call){op, path, .offset = begin, .size = end - begin}, false);
}

static void add_content(const struct file *file, int64_t begin, int64_t end) {
    crk_error err;
    int64_t size = end - begin;
    void *data = mem_alloc((size_t)size);
    require_ok(file_read(file, data, (size_t)size, begin, &err), &err);
    journal_put(
        &(struct file_call){FILE_OP_WRITE, file->path, .offset = begin, .size = size, .data = data},
        false);
    free(data);
}

static int add_file(const char *path, int64_t size, crk_error *err) {
    struct file file;
    if (file_open(&file, path, FILE_READ, err) != CRK_OK) return err->code;
    add_range(FILE_OP_CREATE, path, 0, 0);
    add_range(FILE_OP_RESIZE, path, 0, size);
    for (int64_t begin, end = 0; end < size && file_next_data(&file, end, &begin, &end);)
        add_content(&file, begin, end);
    file_close(&file);
    return CRK_OK;
}

static int add_existing(void *directory, const char *name, crk_error *err) {
    char *path = mem_printf("%s/%s", (const char *)directory, name);
    struct stat facts;
    CRK_ASSERT(lstat(path, &facts) == 0);
    if (S_ISDIR(facts.st_mode)) add_range(FILE_OP_MAKE_DIRECTORY, path, 0, 0);
    int status = S_ISDIR(facts.st_mode) ? file_list(path, add_existing, path, err)
                                        : add_file(path, facts.st_size, err);
    free(path);
    return status;
}

void journal_reset(const char *home) {
    crk_error err;
    open_with(home, O_CREAT | O_TRUNC);
    require_ok(file_make_directories(journal.disk, &err), &err);
    require_ok(file_list(journal.disk, add_existing, journal.disk, &err), &err);
    add_range(FILE_OP_SYNC_ALL, journal.disk, 0, 0);
    close(journal.fd);
}
