#include "store/log/paths.h"

#include <stdlib.h>

#include "common/base/file.h"

static int by_text(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Sets `at` to its position, adding it at the end if it is new. */
static int add_directory(struct log_paths *p, struct slice path, size_t *at, crk_error *err) {
    while (path.size > 1 && path.data[path.size - 1] == '/') path.size--;
    for (*at = 0; *at < p->count; ++*at)
        if (slice_equal(path, slice_text(p->items[*at]))) return CRK_OK;
    if (p->count == LOG_DIRECTORIES_MAX)
        return crk_fail(err, CRK_ELIMIT, "the log has over %d directories", LOG_DIRECTORIES_MAX);
    p->items[p->count++] = slice_dup(path);
    return CRK_OK;
}

static int add_directories(struct log_paths *p, const char *text, bool writable, crk_error *err) {
    for (struct slice rest = slice_text(text), path; slice_split(&rest, ',', &path);) {
        size_t at;
        path = slice_trim(path);
        if (path.size == 0) continue;
        if (add_directory(p, path, &at, err) != CRK_OK) return err->code;
        if (writable) {
            p->writable_count = p->count;
        } else if (at < p->writable_count) {
            char *demoted = p->items[at];
            p->items[at] = p->items[--p->writable_count];
            p->items[p->writable_count] = demoted;
        }
    }
    qsort(p->items, p->writable_count, sizeof *p->items, by_text);
    return CRK_OK;
}

int log_paths_add(struct log_paths *p, const char *text, crk_error *err) {
    if (add_directories(p, text, true, err) != CRK_OK) return err->code;
    if (p->count > 0) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "\"%s\" names no directory for the log", text);
}

int log_paths_add_read_only(struct log_paths *p, const char *text, crk_error *err) {
    if (add_directories(p, text, false, err) != CRK_OK) return err->code;
    if (p->writable_count > 0) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "readOnlyCommitLogStorePaths leaves the log no directory");
}

void log_paths_free(struct log_paths *p) {
    for (size_t i = 0; i < p->count; i++) free(p->items[i]);
}

const char *log_paths_marker_directory(const struct log_paths *p) {
    for (size_t i = 0; i < p->count; i++) {
        char *path = mem_printf("%s/" OPEN_MARKER_NAME, p->items[i]);
        bool found = file_exists(path);
        free(path);
        if (found) return p->items[i];
    }
    return p->items[0];
}

int log_paths_sync(const struct log_paths *p, crk_error *err) {
    int status = CRK_OK;
    for (size_t i = 0; i < p->count && status == CRK_OK; i++)
        status = file_sync_directory(p->items[i], err);
    return status;
}
