/* Apache ends the log at the first bytes that are neither a record nor a blank marker. So a lost
 * range is covered with records of the metadata topic, which get no queue entry and change nothing,
 * and with a blank marker where it reaches the end of a segment. */
#include <stdlib.h>

#include "common/base/clock.h"
#include "store/check/survey.h"

enum {
    COVER_OVERHEAD = RECORD_SIZE_MIN + RECORD_TRAILER_SIZE,
    COVER_SIZE_USUAL = COVER_OVERHEAD + sizeof META_TOPIC_NAME - 1,
    COVER_SIZE_MAX = MIB,
};

/* Durably, and once: an interrupted repair may have covered part of what the first copy holds. */
static int save_aside(struct store *store, int64_t from, int64_t to, crk_error *err) {
    struct segment *segment;
    int status = segments_pin(&store->segments, from, true, &segment, err);
    if (status != CRK_OK) return status == CRK_ENOTFOUND ? CRK_OK : status;
    char *directory = store_path(store, "crocket/lost"), *own = store_path(store, "crocket");
    char *path = mem_printf("%s/%020jd-%020jd", directory, (intmax_t)from, (intmax_t)to);
    status = file_make_directories(directory, err);
    if (status == CRK_OK) status = file_sync_directory(own, err);
    if (status == CRK_OK) status = file_sync_directory(store->options.root, err);
    if (status == CRK_OK && !file_exists(path))
        status = file_replace(
            path, slice_of(segment->map + (from - segment->base), (size_t)(to - from)), NULL, err);
    segments_unpin(&store->segments, segment);
    free(path);
    free(own);
    free(directory);
    return status;
}

/* A record of exactly `size` bytes. The smallest have a shorter topic, and those that replace
 * Apache's smallest no trailer. */
static int encode_cover(struct buf *out, int64_t offset, size_t size, int64_t store_ms,
                        crk_error *err) {
    bool sealed = size > COVER_OVERHEAD;
    size_t room = size - (sealed ? COVER_OVERHEAD : RECORD_SIZE_MIN);
    size_t topic_size = MIN(room, sizeof META_TOPIC_NAME - 1);
    uint8_t *body = mem_alloc(room - topic_size + 1);
    struct record draft = {.sys_flag = SYS_FLAG_ROLLBACK,
                           .born_ms = store_ms,
                           .topic = slice_of(META_TOPIC_NAME, topic_size),
                           .body = slice_of(body, room - topic_size)};
    int status = record_encode(out, &draft, SLICE_NONE, err);
    free(body);
    if (status != CRK_OK) return status;
    record_seal(out->data, 0, offset, store_ms);
    if (!sealed) {
        out->size = size;
        store_be32(out->data, (uint32_t)size);
        out->data[size - 1] = 0; /* The properties' length. */
    }
    return CRK_OK;
}

static int write_cover(const struct segment *segment, int64_t offset, int64_t size,
                       int64_t store_ms, crk_error *err) {
    struct buf bytes = {0};
    int status = encode_cover(&bytes, offset, (size_t)size, store_ms, err);
    if (status == CRK_OK)
        status = file_write(&segment->file, buf_slice(&bytes), offset - segment->base, err);
    buf_free(&bytes);
    return status;
}

static int fill_with_records(struct survey *s, const struct segment *segment,
                             const struct lost_range *part, crk_error *err) {
    int status = CRK_OK;
    for (int64_t at = part->from, size; status == CRK_OK && at < part->to; at += size) {
        size = part->to - at > COVER_SIZE_MAX ? COVER_SIZE_MAX / 2 : part->to - at;
        status = write_cover(segment, at, size, part->store_ms, err);
        s->last_cover = MAX(s->last_cover, at);
        s->store->last_record = MAX(s->store->last_record, at);
    }
    return status;
}

/* A record goes first where one fits, since Apache dates a segment by its first. */
static int close_segment(struct survey *s, const struct segment *segment,
                         const struct lost_range *part, crk_error *err) {
    struct lost_range head = *part;
    bool fits = part->to - part->from >= COVER_SIZE_USUAL + BLANK_MARKER_SIZE;
    head.to = part->from + (fits ? COVER_SIZE_USUAL : 0);
    uint8_t marker[BLANK_MARKER_SIZE];
    store_be32(marker, (uint32_t)(part->to - head.to));
    store_be32(marker + 4, RECORD_MAGIC_BLANK);
    int status =
        file_write(&segment->file, slice_of(marker, sizeof marker), head.to - segment->base, err);
    return status != CRK_OK ? status : fill_with_records(s, segment, &head, err);
}

/* `part` lies within one segment. */
static int cover_part(struct survey *s, const struct lost_range *part, crk_error *err) {
    struct segments *segments = &s->store->segments;
    bool closes = part->to % segments->size == 0;
    int64_t size_min = closes                               ? BLANK_MARKER_SIZE
                       : part->from < s->store->sealed_from ? RECORD_SIZE_MIN
                                                            : COVER_OVERHEAD + 1;
    /* What was written there was no smaller, so a neighbour is not the record that it seems. */
    if (part->to - part->from < size_min)
        return crk_fail(err, CRK_ECORRUPT,
                        "no record fits in the %jd damaged bytes at log offset %jd",
                        (intmax_t)(part->to - part->from), (intmax_t)part->from);
    struct segment *segment;
    int status = save_aside(s->store, part->from, part->to, err);
    if (status == CRK_OK) status = segments_open_for_writing(segments, part->from, &segment, err);
    if (status == CRK_OK)
        status = (closes ? close_segment : fill_with_records)(s, segment, part, err);
    return status != CRK_OK ? status : segments_sync(segments, part->from, part->to, err);
}

int cover_ranges(struct survey *s, crk_error *err) {
    struct segments *segments = &s->store->segments;
    int status = segments_extend_short(segments, err);
    for (size_t i = 0; i < s->range_count && status == CRK_OK; i++) {
        survey_tell(s, "covering the lost ranges", (int64_t)i, (int64_t)s->range_count);
        struct lost_range part = s->ranges[i];
        if (part.store_ms == 0) part.store_ms = clock_wall_ms();
        for (; status == CRK_OK && part.from < s->ranges[i].to; part.from = part.to) {
            part.to = MIN(s->ranges[i].to, segments_base_of(segments, part.from) + segments->size);
            status = cover_part(s, &part, err);
        }
    }
    return status;
}
