#include "store/retention/reserve.h"

#include <stdlib.h>

#include "common/base/log.h"

#define RESERVE_NAME "crocket/reserve"

enum {
    RESERVE_SIZE_MIN = 512 * KIB,
    RESERVE_SIZE_MAX = 64 * MIB,
    RESERVE_SHARE_OF_SEGMENT = 16,
    KEPT_FOR_START = 64 * KIB,
};

static int open_reserve(const struct store *store, enum file_mode mode, struct file *file,
                        int64_t *size, crk_error *err) {
    char *path = store_path(store, RESERVE_NAME);
    int status = file_open(file, path, mode, err);
    free(path);
    return status != CRK_OK ? status : file_size(file, size, err);
}

void reserve_fill(struct store *store, const struct disk_space *space) {
    int64_t size = 0, wanted = store->segments.size / RESERVE_SHARE_OF_SEGMENT;
    wanted = MIN(MAX(wanted, RESERVE_SIZE_MIN), RESERVE_SIZE_MAX);
    if (space->available < 2 * wanted || store->obstacles[OBSTACLE_CHECKPOINT].present) return;
    struct file file;
    crk_error err;
    int status = open_reserve(store, FILE_CREATE, &file, &size, &err);
    if (status == CRK_OK && size < wanted) status = file_reserve(&file, 0, wanted, &err);
    if (status != CRK_OK) log_limited(LOG_LEVEL_WARN, "%s", err.message);
    file_close(&file);
}

bool reserve_release(struct store *store, bool starting) {
    struct file file;
    crk_error err;
    int64_t size = 0;
    int status = open_reserve(store, FILE_UPDATE, &file, &size, &err);
    int64_t kept = size / 2 >= KEPT_FOR_START ? size / 2 : starting ? 0 : size;
    bool released = status == CRK_OK && kept < size && file_resize(&file, kept, &err) == CRK_OK;
    if (released)
        log_warn("the disk is full: using %jd bytes of %s", (intmax_t)(size - kept), file.path);
    file_close(&file);
    return released;
}
