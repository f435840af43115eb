/* A file for each sieve, in the format that docs/store.md gives. Nothing is synced: a torn file
 * fails its checksum, and one that is ahead of the log fails its anchors. */
#include <stdlib.h>

#include "broker/bitmaps/internal.h"
#include "broker/filter/filter.h"
#include "common/base/checksum.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"

#define MAGIC SLICE("bitmaps\n")
#define DRAFT_NAME "draft"

enum { FORMAT = 1, CRC_SIZE = 4, FILE_SIZE_MAX = 2 * BITMAP_BYTES_MAX };

static char *path_of(const struct bitmaps *b, const struct sieve *sieve) {
    return mem_printf("%s/%016jx", b->directory, (uintmax_t)sieve->key);
}

static void add_sized(struct buf *out, struct slice text) {
    buf_add_be32(out, (uint32_t)text.size);
    buf_add(out, text);
}

static struct slice take_sized(struct cursor *c) {
    return cursor_take(c, cursor_be32(c));
}

static void encode(const struct sieve *sieve, struct buf *out) {
    buf_add(out, MAGIC);
    buf_add_be32(out, FORMAT);
    add_sized(out, SLICE(CROCKET_VERSION));
    add_sized(out, slice_text(sieve->topic));
    add_sized(out, filter_expression(sieve->filter));
    buf_add_be64(out, (uint64_t)sieve->registered_ms);
    buf_add_be64(out, (uint64_t)sieve->saved_used_ms);
    buf_add_be32(out, (uint32_t)sieve->track_count);
    for (size_t i = 0; i < sieve->track_count; i++) track_encode(&sieve->tracks[i], out);
    buf_add_be32(out, checksum_crc32(buf_slice(out)));
}

static int replace(const struct bitmaps *b, const char *path, struct slice bytes, crk_error *err) {
    char *draft = mem_printf("%s/" DRAFT_NAME, b->directory);
    struct file f = {0};
    int status = file_make_directories(b->directory, err);
    if (status == CRK_OK) status = file_open(&f, draft, FILE_CREATE, err);
    if (status == CRK_OK) status = file_resize(&f, 0, err);
    if (status == CRK_OK) status = file_write(&f, bytes, 0, err);
    file_close(&f);
    if (status == CRK_OK) status = file_rename(draft, path, err);
    if (status != CRK_OK) file_remove(draft, &(crk_error){0});
    free(draft);
    return status;
}

void sieve_file_save(struct bitmaps *b, struct sieve *sieve) {
    sieve->saved_used_ms = sieve->used_ms;
    sieve->saved_at_ms = clock_monotonic_ms();
    struct buf bytes = {0};
    encode(sieve, &bytes);
    char *path = path_of(b, sieve);
    crk_error err;
    sieve->unsaved = replace(b, path, buf_slice(&bytes), &err) != CRK_OK;
    if (sieve->unsaved)
        log_limited(LOG_LEVEL_WARN, "cannot save a filter's bitmap: %s", err.message);
    free(path);
    buf_free(&bytes);
}

void sieve_file_remove(struct bitmaps *b, const struct sieve *sieve) {
    char *path = path_of(b, sieve);
    crk_error err;
    if (file_remove(path, &err) != CRK_OK) log_limited(LOG_LEVEL_WARN, "%s", err.message);
    free(path);
}

/* Ties a track to its queue, if that still holds the messages which the track describes. */
static bool attach(struct bitmaps *b, struct track *track, struct queue *queue) {
    if (queue == NULL) return false;
    track->queue = queue;
    track->generation = queue_generation(queue);
    struct record record;
    if (store_read_one(b->reader, queue, track->anchor.queue_offset, &record, &(crk_error){0}) !=
        CRK_OK)
        return false;
    struct anchor found = anchor_of(&record);
    return found.log_offset == track->anchor.log_offset && found.crc == track->anchor.crc;
}

static void restore_tracks(struct bitmaps *b, struct sieve *sieve, struct cursor *c) {
    size_t count = cursor_be32(c);
    if (count == 0 || count > BITMAP_QUEUES_MAX || sieve->track_count > 0) return;
    struct track *tracks = mem_alloc(count * sizeof *tracks);
    for (size_t id = 0; id < count; id++) {
        struct queue *queue = store_find_queue(b->store, slice_text(sieve->topic), (int32_t)id);
        track_decode(&tracks[id], c);
        if (!c->failed && attach(b, &tracks[id], queue)) continue;
        buf_free(&tracks[id].bits);
        tracks[id] = (struct track){0};
    }
    store_reader_release(b->reader);
    uv_rwlock_wrlock(&b->lock);
    sieve->tracks = tracks;
    sieve->track_count = count;
    uv_rwlock_wrunlock(&b->lock);
}

static int open_content(struct slice bytes, struct cursor *c, crk_error *err) {
    *c = (struct cursor){slice_of(bytes.data, bytes.size - MIN(bytes.size, CRC_SIZE)), false};
    if (bytes.size < CRC_SIZE || checksum_crc32(c->rest) != load_be32(bytes.data + c->rest.size))
        return crk_fail(err, CRK_ECORRUPT, "its checksum is wrong");
    if (!slice_equal(cursor_take(c, MAGIC.size), MAGIC) || cursor_be32(c) != FORMAT)
        return crk_fail(err, CRK_ENOTSUP, "it is not in format %d", FORMAT);
    return CRK_OK;
}

static int restore(struct bitmaps *b, struct slice bytes, crk_error *err) {
    struct cursor c;
    if (open_content(bytes, &c, err) != CRK_OK) return err->code;
    struct slice release = take_sized(&c);
    struct slice topic = take_sized(&c);
    struct slice expression = take_sized(&c);
    int64_t registered_ms = (int64_t)cursor_be64(&c);
    int64_t used_ms = (int64_t)cursor_be64(&c);
    if (c.failed || used_ms < 0) return crk_fail(err, CRK_ECORRUPT, "its header is damaged");
    struct filter *filter;
    if (filter_compile(SLICE("SQL92"), expression, &filter, err) != CRK_OK) return err->code;
    struct sieve *sieve = sieve_suits(b, filter) ? sieve_ensure(b, topic, filter, used_ms) : NULL;
    filter_unref(filter);
    if (sieve == NULL) return crk_fail(err, CRK_ELIMIT, "its filter cannot be registered");
    sieve->registered_ms = registered_ms;
    sieve->saved_used_ms = used_ms;
    sieve->saved_at_ms = clock_monotonic_ms();
    /* Another release may have judged some message differently. */
    if (slice_is(release, CROCKET_VERSION)) restore_tracks(b, sieve, &c);
    return CRK_OK;
}

static int load_file(void *context, const char *name, crk_error *err) {
    struct bitmaps *b = context;
    char *path = mem_printf("%s/%s", b->directory, name);
    struct buf bytes = {0};
    int status = file_load(path, FILE_SIZE_MAX, &bytes, err);
    if (status == CRK_OK) status = restore(b, buf_slice(&bytes), err);
    if (status != CRK_OK) log_warn("discarding the filter bitmap %s: %s", path, err->message);
    if (status != CRK_OK || strcmp(name, DRAFT_NAME) == 0) file_remove(path, err);
    buf_free(&bytes);
    free(path);
    return CRK_OK;
}

void sieve_files_load(struct bitmaps *b) {
    crk_error err;
    if (file_list(b->directory, load_file, b, &err) != CRK_OK)
        log_warn("cannot load the filter bitmaps: %s", err.message);
}
