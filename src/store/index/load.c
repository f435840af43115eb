/* The index's first step after a start, taken on its own thread so that the start need not wait. */
#include <stdlib.h>

#include "common/base/log.h"
#include "store/index/internal.h"

enum { NAME_SIZE = 17 };

static bool parse_name(const char *text, int64_t *name) {
    return strlen(text) == NAME_SIZE && strspn(text, "0123456789") == NAME_SIZE &&
           slice_to_i64(slice_text(text), name);
}

static bool is_damage(int status) {
    return status == CRK_ECORRUPT || status == CRK_ENOTFOUND;
}

static int read_header(const struct index *index, int64_t name, uint8_t bytes[INDEX_HEADER_SIZE],
                       crk_error *err) {
    char *path = index_path(index, name);
    struct file file = {0};
    int64_t size = 0, expected = index_entry_at(index->shape, index->shape.entries);
    int status = file_open(&file, path, FILE_READ, err);
    if (status == CRK_OK) status = file_size(&file, &size, err);
    if (status == CRK_OK && size != expected)
        status = crk_fail(err, CRK_ECORRUPT, "%s has %jd bytes instead of %jd", path,
                          (intmax_t)size, (intmax_t)expected);
    if (status == CRK_OK) status = file_read(&file, bytes, INDEX_HEADER_SIZE, 0, err);
    file_close(&file);
    free(path);
    return status;
}

/* Where the record at `offset` ends; or `offset` itself if it has expired or is lost. */
static int64_t end_of_record(struct store *store, int64_t offset) {
    struct log_scan scan = {&store->segments, offset, store->sealed_from, store->sealed_from, NULL};
    struct record record;
    bool found = log_scan_next(&scan, &record, &(crk_error){0}) == CRK_OK;
    log_scan_end(&scan);
    return found && record.log_offset == offset ? scan.offset : offset;
}

struct adoption {
    struct index *index;
    struct index_file *files;
    size_t count, capacity;
};

static int consider(void *context, const char *text, crk_error *err) {
    struct adoption *a = context;
    struct index_file file = {0};
    uint8_t bytes[INDEX_HEADER_SIZE];
    if (!parse_name(text, &file.name)) return CRK_OK;
    int status = read_header(a->index, file.name, bytes, err);
    if (is_damage(status)) log_warn("rebuilding part of the key index: %s", err->message);
    if (status != CRK_OK) return is_damage(status) ? CRK_OK : status;
    const struct index_header *h = &file.header;
    file.header = index_header_decode(&(struct cursor){slice_of(bytes, sizeof bytes), false});
    int64_t earliest = a->count > 0 ? a->files[a->count - 1].header.last_offset : 0;
    if (h->next_entry <= 1 || h->next_entry > a->index->shape.entries || h->first_ms < 0 ||
        h->first_offset < earliest || h->last_offset < h->first_offset)
        return CRK_OK;
    file.range =
        (struct log_range){h->first_offset, end_of_record(a->index->store, h->last_offset)};
    ARRAY_RESERVE(a->files, a->capacity, a->count + 1);
    a->files[a->count++] = file;
    return CRK_OK;
}

/* Lists the files that Apache left. They are believed only about the records that it wrote. */
static int adopt(struct index *index, crk_error *err) {
    struct adoption a = {.index = index};
    int status = file_list(index->directory, consider, &a, err);
    if (status == CRK_OK) {
        if (a.count > 0) { /* A kill may have come between two keys of the last record. */
            struct index_file *last = &a.files[a.count - 1];
            last->range.to = last->header.last_offset;
            last->open = true;
        }
        uv_mutex_lock(&index->lock);
        for (size_t i = 0; i < a.count; i++) {
            list_add_gap(index, (struct log_range){index->position, a.files[i].range.from});
            list_put(index, &a.files[i]);
            index->position = a.files[i].range.to;
        }
        index->listed = true;
        index->listed_under = index->store->sealed_from;
        list_cut(index, MIN(index->listed_under, index->store->readable));
        uv_mutex_unlock(&index->lock);
    }
    free(a.files);
    return status;
}

static int check_file(struct index *index, const struct index_file *file, crk_error *err) {
    uint8_t found[INDEX_HEADER_SIZE], expected[INDEX_HEADER_SIZE];
    int status = read_header(index, file->name, found, err);
    if (status != CRK_OK) return status;
    if (file->open) return writer_resume(index, &index->head, file, err);
    index_header_encode(expected, &file->header);
    if (memcmp(found, expected, sizeof found) == 0) return CRK_OK;
    return crk_fail(err, CRK_ECORRUPT, "the header of index file %jd is damaged",
                    (intmax_t)file->name);
}

static int check_files(struct index *index, crk_error *err) {
    size_t count;
    uv_mutex_lock(&index->lock);
    struct index_file *files = list_copy(index, &count);
    uv_mutex_unlock(&index->lock);
    int status = CRK_OK;
    for (size_t i = 0; i < count && status == CRK_OK; i++) {
        status = check_file(index, &files[i], err);
        if (!is_damage(status)) continue;
        uv_mutex_lock(&index->lock);
        struct index_file *file = list_find(index, files[i].name);
        if (file != NULL) list_drop(index, file);
        uv_mutex_unlock(&index->lock);
        if (files[i].range.to > index->store->min)
            log_warn("rebuilding part of the key index: %s", err->message);
        status = CRK_OK;
    }
    free(files);
    return status;
}

/* A file that is not listed is damaged, or was begun after the last checkpoint. */
static int remove_if_stray(void *context, const char *text, crk_error *err) {
    struct index *index = context;
    int64_t name;
    if (!parse_name(text, &name)) return CRK_OK;
    uv_mutex_lock(&index->lock);
    bool stray = list_find(index, name) == NULL;
    uv_mutex_unlock(&index->lock);
    if (!stray) return CRK_OK;
    char *path = index_path(index, name);
    int status = file_remove(path, err);
    free(path);
    return status;
}

int index_load(struct index *index, crk_error *err) {
    int status = index->listed ? CRK_OK : adopt(index, err);
    if (status != CRK_OK) return status;
    index_expire(index->store, index->store->min);
    status = check_files(index, err);
    if (status == CRK_OK) status = file_list(index->directory, remove_if_stray, index, err);
    if (status != CRK_OK) {
        writer_release(index, &index->head);
        return status;
    }
    uv_mutex_lock(&index->lock);
    if (writer_has_file(&index->head)) list_put(index, &index->head.state);
    index->loaded = true;
    uv_mutex_unlock(&index->lock);
    return CRK_OK;
}
