#include "store/recovery/snapshot.h"

#include <stdlib.h>

#include "common/base/checksum.h"
#include "common/base/log.h"
#include "store/copy/internal.h"
#include "store/index/index.h"
#include "store/recovery/directories.h"
#include "store/recovery/rows.h"

#define SNAPSHOT_MAGIC SLICE("crocket\n")

enum { CHECKSUM_SIZE = 4, SNAPSHOT_SIZE_MAX = INT32_MAX };

static const char *const names[] = {SNAPSHOT_NAME, SNAPSHOT_BACKUP_NAME}; /* Newest first. */

static void encode_log(struct store *store, struct buf *out) {
    const int64_t fields[] = {store->segments.size, store->queue_files.entries_per_file,
                              store->min,           store->readable,
                              store->last_record,   store->sealed_from};
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++) buf_add_be64(out, (uint64_t)fields[i]);
}

static int decode_log(struct store *store, struct cursor *c, crk_error *err) {
    int64_t segment_size = take_i64(c), entries_per_file = take_i64(c);
    int64_t min = take_i64(c), end = take_i64(c);
    /* Nothing is loaded yet, so the backup can still stand in. */
    if (!c->failed && segment_size == store->segments.size &&
        !log_can_end_at(&store->segments, end))
        return crk_fail(err, CRK_ECORRUPT, "no log can end at offset %jd", (intmax_t)end);
    store->min = min;
    store->readable = end;
    store->last_record = take_i64(c);
    store->sealed_from = take_i64(c);
    if (store->min < 0 || store->readable < store->min || store->last_record >= store->readable)
        c->failed = true;
    if (c->failed || (segment_size == store->segments.size &&
                      entries_per_file == store->queue_files.entries_per_file))
        return CRK_OK;
    return crk_fail(err, CRK_EINVAL,
                    "the store was written with mappedFileSizeCommitLog=%jd and "
                    "mappedFileSizeConsumeQueue=%ju, which cannot change",
                    (intmax_t)segment_size, (uintmax_t)entries_per_file * QUEUE_ENTRY_SIZE);
}

static int decode_queues(struct store *store, struct cursor *c, crk_error *err) {
    (void)err;
    for (struct queue_row row; queue_row_next(c, &row);) {
        struct queue *queue = store_queue(store, row.topic, row.id);
        queue_restore(queue, row.min, row.max);
        queue->since = row.since;
    }
    return CRK_OK;
}

static int decode_meta(struct store *store, struct cursor *c, crk_error *err) {
    (void)err;
    for (struct meta_row row; meta_row_next(c, &row);)
        meta_apply(store, &row.change, row.generation, row.log_offset);
    return CRK_OK;
}

/* In the file's order. A later format may add sections at the end; a missing one is empty. */
static const struct section {
    void (*encode)(struct store *store, struct buf *out);
    int (*decode)(struct store *store, struct cursor *c, crk_error *err);
} sections[] = {
    {encode_log, decode_log},
    {rows_encode_queues, decode_queues},
    {rows_encode_meta, decode_meta},
    {index_encode, index_decode},
    {directories_encode, directories_decode},
    {seed_encode_progress, seed_decode_progress},
};

void snapshot_encode(struct store *store, struct buf *out) {
    buf_add(out, SNAPSHOT_MAGIC);
    buf_add_be32(out, STORE_FORMAT_VERSION);
    for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
        rows_add_section(store, sections[i].encode, out);
}

int snapshot_save(const struct store *store, struct buf *snapshot, crk_error *err) {
    char *path = store_path(store, SNAPSHOT_NAME),
         *backup = store_path(store, SNAPSHOT_BACKUP_NAME);
    buf_add_be32(snapshot, checksum_crc32(buf_slice(snapshot)));
    int status = file_replace(path, buf_slice(snapshot), backup, err);
    free(path);
    free(backup);
    return status;
}

/* Every format begins with the magic and its version, and ends with the checksum. */
static int check_envelope(struct slice bytes, struct cursor *body, crk_error *err) {
    struct slice covered = slice_of(bytes.data, bytes.size - MIN(bytes.size, CHECKSUM_SIZE));
    *body = (struct cursor){covered, false};
    bool ours = slice_equal(cursor_take(body, SNAPSHOT_MAGIC.size), SNAPSHOT_MAGIC);
    uint32_t version = cursor_be32(body);
    if (body->failed || !ours || checksum_crc32(covered) != load_be32(bytes.data + covered.size))
        return crk_fail(err, CRK_ECORRUPT, "its checksum is wrong");
    if (version > STORE_FORMAT_VERSION)
        return crk_fail(err, CRK_ENOTSUP,
                        "the store has format %u and this release reads up to %d: "
                        "run the newer release that wrote it",
                        version, STORE_FORMAT_VERSION);
    return CRK_OK;
}

static int decode(struct store *store, struct slice bytes, crk_error *err) {
    struct cursor body;
    int status = check_envelope(bytes, &body, err);
    for (size_t i = 0; i < ARRAY_SIZE(sections) && status == CRK_OK && body.rest.size > 0; i++) {
        struct cursor section = {take_text(&body), false};
        status = sections[i].decode(store, &section, err);
        /* Part of it is loaded by now, so falling back is no option. */
        if (status == CRK_OK && (body.failed || section.failed))
            status = crk_fail(err, CRK_EPROTO, "section %zu is malformed", i + 1);
    }
    return status;
}

int snapshot_load(struct store *store, bool *found, crk_error *err) {
    int status = CRK_OK;
    *found = false;
    for (size_t i = 0; i < ARRAY_SIZE(names) && status == CRK_OK && !*found; i++) {
        char *path = store_path(store, names[i]);
        struct buf bytes = {0};
        status = file_load(path, SNAPSHOT_SIZE_MAX, &bytes, err);
        if (status == CRK_OK && decode(store, buf_slice(&bytes), err) != CRK_OK)
            status = error_wrap(err, "%s", path);
        *found = status == CRK_OK;
        if (*found && i > 0) log_warn("using the last good checkpoint, %s", path);
        if (status == CRK_ECORRUPT) log_error("a checkpoint is damaged: %s", err->message);
        if (status == CRK_ECORRUPT || status == CRK_ENOTFOUND) status = CRK_OK;
        buf_free(&bytes);
        free(path);
    }
    return status;
}

static int decode_head(struct slice bytes, struct snapshot_head *head, crk_error *err) {
    struct cursor body;
    int status = check_envelope(bytes, &body, err);
    if (status != CRK_OK) return status;
    struct cursor c = {take_text(&body), false};
    head->segment_size = take_i64(&c);
    head->queue_file_size = (int64_t)(cursor_be64(&c) * QUEUE_ENTRY_SIZE);
    take_i64(&c); /* The log's first offset. */
    head->offset = take_i64(&c);
    head->found = !c.failed && head->segment_size > 0 && head->queue_file_size > 0;
    return CRK_OK;
}

int snapshot_peek(const char *root, struct snapshot_head *head, crk_error *err) {
    int status = CRK_OK;
    *head = (struct snapshot_head){0};
    for (size_t i = 0; i < ARRAY_SIZE(names) && status == CRK_OK && !head->found; i++) {
        char *path = mem_printf("%s/%s", root, names[i]);
        struct buf bytes = {0};
        status = file_load(path, SNAPSHOT_SIZE_MAX, &bytes, err);
        if (status == CRK_OK && decode_head(buf_slice(&bytes), head, err) != CRK_OK)
            status = error_wrap(err, "%s", path);
        if (status == CRK_ECORRUPT || status == CRK_ENOTFOUND) status = CRK_OK;
        buf_free(&bytes);
        free(path);
    }
    return status;
}

int snapshot_verify(const struct store *store, const char *name, crk_error *err) {
    char *path = store_path(store, name);
    struct buf bytes = {0};
    int status = file_load(path, SNAPSHOT_SIZE_MAX, &bytes, err);
    if (status == CRK_OK) status = check_envelope(buf_slice(&bytes), &(struct cursor){0}, err);
    buf_free(&bytes);
    free(path);
    return status;
}

int snapshot_remove(const struct store *store, crk_error *err) {
    int status = CRK_OK;
    for (size_t i = 0; i < ARRAY_SIZE(names) && status == CRK_OK; i++) {
        char *path = store_path(store, names[i]);
        status = file_remove(path, err);
        free(path);
    }
    return status;
}
