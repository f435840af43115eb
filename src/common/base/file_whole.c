/* The calls of file.h that handle whole files and trees, built on the others. */
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "common/base/file.h"

static int remove_child(void *directory, const char *name, crk_error *err) {
    char *path = mem_printf("%s/%s", (const char *)directory, name);
    int status = file_remove_tree(path, err);
    free(path);
    return status;
}

int file_remove_tree(const char *path, crk_error *err) {
    struct stat facts;
    bool is_directory = lstat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
    int status = is_directory ? file_list(path, remove_child, (void *)path, err) : CRK_OK;
    return status != CRK_OK ? status : file_remove(path, err);
}

int file_is_blank(const char *path, bool *blank, crk_error *err) {
    static const uint8_t zeros[16 * KIB];
    uint8_t bytes[sizeof zeros];
    struct file f;
    int status = file_open(&f, path, FILE_READ, err);
    *blank = true;
    for (int64_t at = 0, end; status == CRK_OK && *blank && file_next_data(&f, at, &at, &end);) {
        size_t size = MIN((size_t)(end - at), sizeof bytes);
        status = file_read(&f, bytes, size, at, err);
        *blank = status == CRK_OK && memcmp(bytes, zeros, size) == 0;
        at += (int64_t)size;
    }
    file_close(&f);
    return status;
}

int file_load(const char *path, size_t size_max, struct buf *into, crk_error *err) {
    struct file f;
    int64_t size = 0;
    int status = file_open(&f, path, FILE_READ, err);
    if (status == CRK_OK) status = file_size(&f, &size, err);
    if (status == CRK_OK && (size_t)size > size_max)
        status = crk_fail(err, CRK_ELIMIT, "%s is larger than %zu bytes", path, size_max);
    if (status == CRK_OK)
        status = file_read(&f, buf_reserve(into, (size_t)size), (size_t)size, 0, err);
    if (status == CRK_OK) into->size += (size_t)size;
    file_close(&f);
    return status;
}

static int write_synced(const char *path, struct slice content, crk_error *err) {
    struct file f;
    int status = file_open(&f, path, FILE_CREATE, err);
    if (status == CRK_OK) status = file_resize(&f, 0, err);
    if (status == CRK_OK) status = file_write(&f, content, 0, err);
    if (status == CRK_OK) status = file_sync(&f, err);
    file_close(&f);
    return status;
}

int file_replace(const char *path, struct slice content, const char *backup, crk_error *err) {
    char *draft = mem_printf("%s.tmp", path);
    int status = write_synced(draft, content, err);
    if (status == CRK_OK && backup != NULL && file_exists(path))
        status = file_rename(path, backup, err);
    if (status == CRK_OK) status = file_rename(draft, path, err);
    if (status == CRK_OK)
        status = file_sync_directory(dirname(draft), err);
    else
        file_remove(draft, &(crk_error){0});
    free(draft);
    return status;
}
