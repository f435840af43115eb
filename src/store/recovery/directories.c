#include "store/recovery/directories.h"

/* An empty segment is damage like any other, so it serves as the operator's consent. */
#define WAY_ON                                                                                     \
    "mount every log directory and name it in storePathCommitLog; if the data is lost for good, "  \
    "create an empty file %020jd in one"

/* The base of the directory's newest segment that begins before `end`, or -1. */
static int64_t newest_in(struct segments *s, struct slice directory, int64_t end) {
    int64_t base = -1;
    pthread_mutex_lock(&s->lock);
    for (size_t i = s->count; i-- > 0 && base < 0;) {
        struct slice path = slice_text(s->items[i]->path);
        path.size -= 1 + SEGMENT_NAME_SIZE;
        if (s->items[i]->base < end && slice_equal(path, directory)) base = s->items[i]->base;
    }
    pthread_mutex_unlock(&s->lock);
    return base;
}

void directories_encode(struct store *store, struct buf *out) {
    struct segments *s = &store->segments;
    for (size_t i = 0; i < s->paths.count; i++) {
        struct slice directory = slice_text(s->paths.items[i]);
        int64_t base = newest_in(s, directory, store->readable);
        if (base < store->min) continue;
        buf_add_be32(out, (uint32_t)directory.size);
        buf_add(out, directory);
        buf_add_be64(out, (uint64_t)base);
    }
}

int directories_decode(struct store *store, struct cursor *c, crk_error *err) {
    struct segments *s = &store->segments;
    while (c->rest.size > 0) {
        struct slice directory = cursor_take(c, cursor_be32(c));
        int64_t base = (int64_t)cursor_be64(c);
        if (base < 0) c->failed = true;
        if (c->failed) break;
        /* The segment may have been moved to another directory, or with the whole store. */
        if (segments_next_base(s, base) != base && newest_in(s, directory, INT64_MAX) < 0)
            return crk_fail(err, CRK_EINVAL, "the segments of %.*s are missing: " WAY_ON,
                            SLICE_ARG(directory), (intmax_t)base);
    }
    return CRK_OK;
}

static bool has_empty_directory(struct segments *s) {
    for (size_t i = 0; i < s->paths.count; i++)
        if (newest_in(s, slice_text(s->paths.items[i]), INT64_MAX) < 0) return true;
    return false;
}

int directories_check_gaps(struct store *store, crk_error *err) {
    struct segments *s = &store->segments;
    int64_t first = -1, count = 0;
    for (size_t i = 1; i < s->count; i++) {
        int64_t from = MAX(s->items[i - 1]->base + s->size, segments_base_of(s, store->readable));
        if (from >= s->items[i]->base) continue;
        if (first < 0) first = from;
        count += (s->items[i]->base - from) / s->size;
    }
    if (count == 0 || (count == 1 && !has_empty_directory(s))) return CRK_OK;
    return crk_fail(err, CRK_EINVAL, "the log lacks %jd of its segments: " WAY_ON, (intmax_t)count,
                    (intmax_t)first);
}

/* A crash can also leave an empty file, but only blank segments after it. */
static bool records_follow(const struct segments *s, size_t at) {
    while (++at < s->count) {
        bool blank;
        if (file_is_blank(s->items[at]->path, &blank, &(crk_error){0}) != CRK_OK || !blank)
            return true;
    }
    return false;
}

bool directories_gap_is_given_up(struct store *store) {
    const struct segments *s = &store->segments;
    for (size_t i = 0; i + 1 < s->count; i++) {
        int64_t size = 0;
        if (s->items[i]->base + s->size > store->readable &&
            file_size_at(s->items[i]->path, &size, &(crk_error){0}) == CRK_OK && size == 0)
            return records_follow(s, i);
    }
    return false;
}
