#include "broker/replication/memo.h"

#include <stdlib.h>

#include "common/base/file.h"

enum { MEMO_SIZE_MAX = 64 * KIB };

static char *memo_path(const char *store_root, const char *name) {
    return mem_printf("%s/crocket/%s", store_root, name);
}

bool memo_exists(const char *store_root, const char *name) {
    char *path = memo_path(store_root, name);
    bool exists = file_exists(path);
    free(path);
    return exists;
}

int memo_read(const char *store_root, const char *name, struct buf *text, crk_error *err) {
    char *path = memo_path(store_root, name);
    int status = file_exists(path) ? file_load(path, MEMO_SIZE_MAX, text, err) : CRK_OK;
    free(path);
    return status;
}

int memo_write(const char *store_root, const char *name, struct slice text, crk_error *err) {
    char *path = memo_path(store_root, name);
    int status = file_replace(path, text, NULL, err);
    free(path);
    return status;
}

int memo_remove(const char *store_root, const char *name, crk_error *err) {
    if (!memo_exists(store_root, name)) return CRK_OK;
    char *path = memo_path(store_root, name), *directory = memo_path(store_root, "");
    int status = file_remove(path, err);
    if (status == CRK_OK) status = file_sync_directory(directory, err);
    free(directory);
    free(path);
    return status;
}
