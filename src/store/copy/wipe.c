/* Giving up a copy: saving what only it has, and emptying it. */
#include <libgen.h>
#include <stdlib.h>

#include "store/apache/apache.h"
#include "store/apache/files.h"
#include "store/copy/internal.h"
#include "store/recovery/snapshot.h"

#define WIPING_NAME "crocket/wiping"

enum { SAVE_STEP = MIB };

static int write_records(struct log_scan *scan, const struct file *file, crk_error *err) {
    struct buf pending = {0};
    int64_t position = 0;
    int status = CRK_OK;
    for (bool more = true; more && status == CRK_OK;) {
        struct record record;
        status = log_scan_next_good(scan, &record, err);
        more = status == CRK_OK;
        if (more) buf_add(&pending, record.bytes);
        if (more ? pending.size < SAVE_STEP : status != CRK_ENOTFOUND) continue;
        status = file_write(file, buf_slice(&pending), position, err);
        position += (int64_t)pending.size;
        pending.size = 0;
    }
    buf_free(&pending);
    return status;
}

int store_save_tail(struct store *store, int64_t offset, const char *path, crk_error *err) {
    if (file_exists(path)) return crk_fail(err, CRK_EINVAL, "%s exists already", path);
    int64_t min = store->min;
    struct log_scan scan = {&store->segments, MAX(offset, min), store->appended, store->sealed_from,
                            NULL};
    char *copy = mem_strdup(path), *directory = dirname(copy);
    struct file file = {0};
    int status = store_make_durable_directory(directory, err);
    if (status == CRK_OK) status = file_open(&file, path, FILE_CREATE, err);
    if (status == CRK_OK) status = write_records(&scan, &file, err);
    if (status == CRK_OK) status = file_sync(&file, err);
    if (status == CRK_OK) status = file_sync_directory(directory, err);
    if (status != CRK_OK) file_remove(path, &(crk_error){0});
    file_close(&file);
    log_scan_end(&scan);
    free(copy);
    return status;
}

/* All that describes the log, whether Crocket or Apache made it. */
static const char *const derived_names[] = {
    ADOPTING_NAME,
    IMPORTING_NAME,
    "crocket/damaged",
    "crocket/exports",
    "crocket/timers",
    "crocket/bitmaps",
    "crocket/slave-offsets",
    "consumequeue",
    "consumequeue_ext",
    "index",
    "timerlog",
    "timerwheel",
    "epochFileCheckpoint",
    "epochFileCheckpoint.bak",
    APACHE_ABORT_NAME,
    APACHE_CHECKPOINT_NAME,
};

/* Under config/, each with its `.bak`. */
static const char *const export_names[] = {
    "topics.json",         "subscriptionGroup.json",  "consumerOffset.json",    "delayOffset.json",
    "consumerFilter.json", "messageRequestMode.json", "consumerOrderInfo.json", "timercheck",
    "timermetrics",        "filterScripts.json",
};

static int remove_named(const struct store *store, const char *before, const char *name,
                        const char *after, crk_error *err) {
    char *path = mem_printf("%s/%s%s%s", store->options.root, before, name, after);
    int status = file_remove_tree(path, err);
    free(path);
    return status;
}

static int remove_derived(const struct store *store, crk_error *err) {
    int status = snapshot_remove(store, err);
    for (size_t i = 0; i < ARRAY_SIZE(derived_names) && status == CRK_OK; i++)
        status = remove_named(store, "", derived_names[i], "", err);
    for (size_t i = 0; i < ARRAY_SIZE(export_names) && status == CRK_OK; i++) {
        status = remove_named(store, "config/", export_names[i], "", err);
        if (status == CRK_OK) status = remove_named(store, "config/", export_names[i], ".bak", err);
    }
    return status;
}

static int remove_if_log(void *directory, const char *name, crk_error *err) {
    if (!segment_name_parse(name, &(int64_t){0}) && strcmp(name, OPEN_MARKER_NAME) != 0)
        return CRK_OK;
    char *path = mem_printf("%s/%s", (const char *)directory, name);
    int status = file_remove(path, err);
    free(path);
    return status;
}

static int remove_log(const struct segments *s, crk_error *err) {
    int status = CRK_OK;
    for (size_t i = 0; i < s->paths.count && status == CRK_OK; i++) {
        status = file_list(s->paths.items[i], remove_if_log, s->paths.items[i], err);
        if (status == CRK_OK && file_exists(s->paths.items[i]))
            status = file_sync_directory(s->paths.items[i], err);
    }
    return status;
}

int wipe_resume(struct store *store, crk_error *err) {
    if (!store_has_file(store, WIPING_NAME)) return CRK_OK;
    char *own = store_path(store, "crocket");
    /* A process that was killed may not have synced the name that speaks for all that follows. */
    int status = file_sync_directory(own, err);
    if (status == CRK_OK) status = remove_derived(store, err);
    if (status == CRK_OK) status = remove_log(&store->segments, err);
    if (status == CRK_OK) status = file_resize(&store->lock_file, 0, err);
    if (status == CRK_OK) status = file_sync_all(&store->lock_file, err);
    if (status == CRK_OK) status = store_remove_file(store, WIPING_NAME, err);
    if (status == CRK_OK) status = file_sync_directory(own, err);
    free(own);
    return status;
}

int store_wipe(const struct store_options *options, crk_error *err) {
    struct store *store;
    int status = store_lock(options, &store, err);
    char *path = store_path(store, WIPING_NAME);
    struct file file = {0};
    if (status == CRK_OK) status = store_make_directories(store, err);
    if (status == CRK_OK) status = file_open(&file, path, FILE_CREATE, err);
    file_close(&file);
    if (status == CRK_OK) status = wipe_resume(store, err);
    free(path);
    store_free(store);
    return status;
}
