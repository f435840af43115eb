#include "broker/offsets/tally.h"

#include <stdlib.h>

#include "broker/offsets/progress.h"
#include "common/base/checksum.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/table.h"

enum { FILE_FORMAT = 1, CRC_SIZE = 4, FILE_SIZE_MAX = 1024 * MIB };

struct tally {
    char *path;
    struct offset_table *table;
    uv_mutex_t mutex;  /* Guards the rest. */
    struct table rows; /* "topic@group" -> struct progress. */
    struct buf key;    /* Scratch. */
    bool unsaved;
};

struct tally *tally_create(const char *root, struct offset_table *table) {
    struct tally *tally = mem_alloc(sizeof *tally);
    tally->path = mem_printf("%s/crocket/slave-offsets", root);
    tally->table = table;
    CRK_ASSERT(uv_mutex_init(&tally->mutex) == 0);
    return tally;
}

static void release(void *progress) {
    if (progress != NULL) progress_clear(progress);
    free(progress);
}

void tally_free(struct tally *tally) {
    table_free(&tally->rows, release);
    buf_free(&tally->key);
    uv_mutex_destroy(&tally->mutex);
    free(tally->path);
    free(tally);
}

bool tally_is_empty(struct tally *tally) {
    uv_mutex_lock(&tally->mutex);
    bool empty = tally->rows.count == 0;
    uv_mutex_unlock(&tally->mutex);
    return empty;
}

void tally_clear(struct tally *tally) {
    uv_mutex_lock(&tally->mutex);
    tally->unsaved |= tally->rows.count > 0;
    table_free(&tally->rows, release);
    uv_mutex_unlock(&tally->mutex);
}

static void note_change(struct tally *tally, struct slice key, const struct progress *progress) {
    tally->unsaved = true;
    if (progress_is_empty(progress)) release(table_remove(&tally->rows, key));
}

/* What a commit is about to replace. */
struct standing {
    const struct offset_key *key;
    int64_t epoch, offset;
};

static bool read_standing(void *context, struct slice topic, struct slice group,
                          struct offset_row *row) {
    (void)topic, (void)group;
    struct standing *standing = context;
    if (row->generation != standing->key->topic_generation) return false;
    if (row->epoch != ROW_EPOCH_UNSAVED) standing->epoch = row->epoch;
    standing->offset = offset_row_get(row, standing->key->queue_id);
    return false;
}

static void record(struct tally *tally, const struct standing *standing, int64_t offset) {
    const struct offset_key *key = standing->key;
    tally->key.size = 0;
    buf_printf(&tally->key, "%.*s@%.*s", SLICE_ARG(key->topic), SLICE_ARG(key->group));
    struct progress *progress = table_get(&tally->rows, buf_slice(&tally->key));
    if (progress == NULL) {
        progress = mem_alloc(sizeof *progress);
        table_put(&tally->rows, buf_slice(&tally->key), progress);
    }
    if (progress->made.generation != key->topic_generation) progress_clear(progress);
    progress->made.generation = key->topic_generation;
    progress->made.epoch = standing->epoch;
    /* Without a row of the master's, the earlier offset is one that was committed here. */
    int64_t earlier = standing->epoch < 0 ? OFFSET_NONE : standing->offset;
    progress_note(progress, key->queue_id, earlier, offset);
    tally->unsaved = true;
}

enum commit_outcome tally_commit(struct tally *tally, const struct offset_key *key, int64_t offset,
                                 int64_t queue_end, bool group_is_stored) {
    struct standing standing = {key, group_is_stored ? ROW_EPOCH_UNSAVED : PROGRESS_EPOCH_NEW_GROUP,
                                OFFSET_NONE};
    uv_mutex_lock(&tally->mutex);
    offset_table_visit(tally->table, key->topic, key->group, read_standing, &standing);
    enum commit_outcome outcome =
        offset_table_commit(tally->table, key, offset, clock_monotonic_ms());
    if (outcome != COMMIT_UNCHANGED && outcome != COMMIT_TABLE_FULL)
        record(tally, &standing, MIN(offset, queue_end));
    uv_mutex_unlock(&tally->mutex);
    return outcome;
}

bool tally_take_row(struct tally *tally, struct slice key, struct slice value) {
    struct slice topic, group;
    struct offset_row row = {0};
    if (!offset_row_split_key(key, &topic, &group) ||
        (value.data != NULL && !offset_row_decode(value, &row)))
        return false;
    uv_mutex_lock(&tally->mutex);
    struct progress *progress = table_get(&tally->rows, key);
    if (progress != NULL && value.data == NULL) progress_clear(progress);
    bool raised = progress != NULL && progress_merge(progress, &row);
    if (progress != NULL) note_change(tally, key, progress);
    offset_table_replace(tally->table, topic, group, &row, raised);
    uv_mutex_unlock(&tally->mutex);
    return true;
}

void tally_drop_others(struct tally *tally, const struct table *stored) {
    uv_mutex_lock(&tally->mutex);
    offset_table_retain(tally->table, stored, &tally->rows);
    uv_mutex_unlock(&tally->mutex);
}

static void encode_rows(const struct tally *tally, size_t size, struct buf *out) {
    TABLE_FOR_EACH (entry, &tally->rows) {
        if (out->size >= size) return;
        progress_encode(entry->value, entry->key, out);
    }
}

void tally_encode(struct tally *tally, size_t size, struct buf *out) {
    uv_mutex_lock(&tally->mutex);
    encode_rows(tally, size, out);
    uv_mutex_unlock(&tally->mutex);
}

static void settle_row(struct tally *tally, struct slice key, const struct offset_row *offered) {
    struct progress *progress = table_get(&tally->rows, key);
    if (progress == NULL || progress->made.epoch != offered->epoch) return;
    for (int32_t id = 0; (size_t)id < offered->count; id++)
        if (offset_row_get(offered, id) == offset_row_get(&progress->made, id))
            progress_drop(progress, id);
    note_change(tally, key, progress);
}

void tally_settle(struct tally *tally, struct slice rows) {
    struct cursor c = {rows, false};
    struct progress offered = {0};
    uv_mutex_lock(&tally->mutex);
    for (struct slice key; progress_decode(&c, &key, &offered); progress_clear(&offered))
        settle_row(tally, key, &offered.made);
    uv_mutex_unlock(&tally->mutex);
}

static bool load_row(struct tally *tally, struct cursor *c) {
    struct progress progress = {0};
    struct slice key, topic, group;
    if (!progress_decode(c, &key, &progress)) return false;
    offset_row_split_key(key, &topic, &group);
    offset_table_merge(tally->table, topic, group, &progress);
    struct progress *kept = memcpy(mem_alloc(sizeof progress), &progress, sizeof progress);
    release(table_put(&tally->rows, key, kept));
    note_change(tally, key, kept);
    return true;
}

/* Returns what is wrong with the file, or NULL. */
static const char *load_rows(struct tally *tally, struct slice file, int64_t log_end) {
    struct cursor whole = {file, false};
    struct cursor c = {cursor_take(&whole, file.size - MIN(file.size, CRC_SIZE)), false};
    if (cursor_be32(&whole) != checksum_crc32(c.rest) || cursor_u8(&c) != FILE_FORMAT)
        return "it is damaged, or of a later version";
    if ((int64_t)cursor_be64(&c) > log_end) return "it was written for a longer log";
    while (c.rest.size > 0)
        if (!load_row(tally, &c)) return "it is damaged";
    return NULL;
}

int tally_load(struct tally *tally, int64_t log_end, crk_error *err) {
    struct buf file = {0};
    int status = file_load(tally->path, FILE_SIZE_MAX, &file, err);
    uv_mutex_lock(&tally->mutex);
    const char *fault = status == CRK_OK ? load_rows(tally, buf_slice(&file), log_end) : NULL;
    tally->unsaved |= status == CRK_OK;
    uv_mutex_unlock(&tally->mutex);
    buf_free(&file);
    if (fault == NULL) return status == CRK_ENOTFOUND ? CRK_OK : status;
    log_warn("dropping %s, so consumers may get some messages again: %s", tally->path, fault);
    /* At once: a log that is being copied afresh will grow past that end. */
    return file_remove(tally->path, err);
}

int tally_save(struct tally *tally, struct store *store, crk_error *err) {
    struct buf file = {0};
    uv_mutex_lock(&tally->mutex);
    bool unsaved = tally->unsaved, empty = tally->rows.count == 0;
    tally->unsaved = false;
    buf_add_u8(&file, FILE_FORMAT);
    buf_add_be64(&file, (uint64_t)store_readable_offset(store));
    if (unsaved) encode_rows(tally, SIZE_MAX, &file);
    uv_mutex_unlock(&tally->mutex);
    buf_add_be32(&file, checksum_crc32(buf_slice(&file)));
    int status = CRK_OK;
    if (unsaved && empty) status = file_remove(tally->path, err);
    if (unsaved && !empty) status = file_replace(tally->path, buf_slice(&file), NULL, err);
    buf_free(&file);
    if (status == CRK_OK) return CRK_OK;
    uv_mutex_lock(&tally->mutex);
    tally->unsaved = true;
    uv_mutex_unlock(&tally->mutex);
    return error_wrap(err, "cannot save the offsets that were committed to this slave");
}
