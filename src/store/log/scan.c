#include "store/log/scan.h"

bool log_record_is_intact(const struct record *r, int64_t sealed_from) {
    return r->log_offset >= sealed_from ? record_is_sealed(r) : record_body_is_intact(r);
}

static bool decode_at(struct slice bytes, int64_t offset, struct record *r) {
    crk_error unused;
    return record_decode(bytes, r, &unused) == CRK_OK && r->log_offset == offset;
}

bool log_record_check(struct slice bytes, int64_t offset, int64_t sealed_from, struct record *r) {
    return decode_at(bytes, offset, r) && log_record_is_intact(r, sealed_from);
}

void log_scan_end(struct log_scan *scan) {
    segments_unpin(scan->segments, scan->pinned);
    scan->pinned = NULL;
}

/* Sets `rest` to the bytes from `offset` to the end of its segment. */
static int bytes_at(struct log_scan *scan, int64_t offset, struct slice *rest, crk_error *err) {
    int64_t size = scan->segments->size;
    if (scan->pinned == NULL || offset < scan->pinned->base ||
        offset - scan->pinned->base >= size) {
        log_scan_end(scan);
        int status = segments_pin(scan->segments, offset, true, &scan->pinned, err);
        if (status != CRK_OK) return status;
    }
    int64_t position = offset - scan->pinned->base;
    *rest = slice_of(scan->pinned->map + position, (size_t)(size - position));
    return CRK_OK;
}

static bool is_blank_marker(struct slice rest) {
    return rest.size >= BLANK_MARKER_SIZE && load_be32(rest.data + 4) == RECORD_MAGIC_BLANK &&
           load_be32(rest.data) == rest.size;
}

static int next(struct log_scan *scan, bool checks, struct record *r, crk_error *err) {
    while (scan->offset < scan->limit) {
        struct slice rest;
        int status = bytes_at(scan, scan->offset, &rest, err);
        if (status != CRK_OK && status != CRK_ENOTFOUND) return status;
        if (status == CRK_OK && is_blank_marker(rest)) {
            scan->offset += (int64_t)rest.size;
            continue;
        }
        if (status != CRK_OK || !decode_at(rest, scan->offset, r) ||
            (checks && !log_record_is_intact(r, scan->sealed_from)))
            return crk_fail(err, CRK_ECORRUPT, "no whole record at log offset %jd",
                            (intmax_t)scan->offset);
        scan->offset += (int64_t)r->bytes.size;
        return CRK_OK;
    }
    err->code = CRK_ENOTFOUND; /* Without a message: this ends every scan, also on busy paths. */
    err->message[0] = '\0';
    return CRK_ENOTFOUND;
}

int log_scan_next(struct log_scan *scan, struct record *r, crk_error *err) {
    return next(scan, true, r, err);
}

int log_scan_next_unchecked(struct log_scan *scan, struct record *r, crk_error *err) {
    return next(scan, false, r, err);
}

int log_used_size(const struct segments *s, const struct segment *segment, int64_t position,
                  int64_t *used_size, crk_error *err) {
    struct file file;
    int status = file_open(&file, segment->path, FILE_READ, err);
    if (status != CRK_OK) return status;
    /* Asking the file system first spares reading a gigabyte of zeros. */
    int64_t used = position, begin, end;
    while (used < s->size && file_next_data(&file, used, &begin, &end)) used = MIN(end, s->size);
    file_close(&file);
    while (used - position >= 8 && load_be64(segment->map + used - 8) == 0) used -= 8;
    while (used > position && segment->map[used - 1] == 0) used--;
    *used_size = used;
    return CRK_OK;
}

/* Whether the write got as far as the properties' length. If so, and the parts do not add up, it is
 * the record's size that is damaged. */
static bool has_properties_length(struct slice rest) {
    enum { SYS_FLAG_AT = 36, BODY_LENGTH_AT = 84, IPV6_EXTRA = 12 };
    uint32_t flags = load_be32(rest.data + SYS_FLAG_AT);
    bool long_topic = load_be32(rest.data + 4) == RECORD_MAGIC_LONG_TOPIC;
    struct cursor c = {rest, false};
    cursor_take(&c, BODY_LENGTH_AT);
    if (flags & SYS_FLAG_BORN_HOST_V6) cursor_take(&c, IPV6_EXTRA);
    if (flags & SYS_FLAG_STORE_HOST_V6) cursor_take(&c, IPV6_EXTRA);
    cursor_take(&c, cursor_be32(&c));
    cursor_take(&c, long_topic ? cursor_be16(&c) : cursor_u8(&c));
    return cursor_be16(&c) != 0;
}

/* Where a search should start after the bad record that `rest` begins with. If its length can be
 * trusted, that is after it: a body may hold what looks like a record. */
static int64_t after_bad_record(struct slice rest, int64_t offset) {
    struct record r;
    crk_error unused;
    if (record_decode(rest, &r, &unused) == CRK_OK) return offset + (int64_t)r.bytes.size;
    if (rest.size < RECORD_SIZE_MIN ||
        load_be64(rest.data + RECORD_LOG_OFFSET_AT) != (uint64_t)offset)
        return offset + 1;
    /* A torn write leaves zeros where the record's last byte, a separator, would be. */
    size_t size = load_be32(rest.data);
    bool torn = size >= RECORD_SIZE_MIN && size + 8 <= rest.size &&
                load_be64(rest.data + size - 8) == 0 && load_be64(rest.data + size) == 0 &&
                !has_properties_length(rest);
    return offset + (torn ? (int64_t)size : 1);
}

/* Looks from `offset` to the end of its segment. Sets `found` to an offset, or leaves it. */
static int search_segment(struct log_scan *scan, int64_t offset, int64_t *found, crk_error *err) {
    static const uint8_t magic_start[] = {0xDA, 0xA3, 0x20}; /* Common to both kinds of record. */
    enum { MAGIC_AT = 4 };
    struct slice rest;
    int status = bytes_at(scan, offset, &rest, err);
    if (status != CRK_OK) return status;
    int64_t position = offset - scan->pinned->base, used = 0;
    status = log_used_size(scan->segments, scan->pinned, position, &used, err);
    size_t span = status == CRK_OK ? (size_t)MIN(used - position, scan->limit - offset) : 0;
    for (size_t at = MAGIC_AT; at < span; at++) {
        const uint8_t *magic = memmem(rest.data + at, span - at, magic_start, sizeof magic_start);
        if (magic == NULL) break;
        at = (size_t)(magic - rest.data);
        struct record r;
        int64_t candidate = offset + (int64_t)at - MAGIC_AT;
        if (log_record_check(slice_skip(rest, at - MAGIC_AT), candidate, scan->sealed_from, &r)) {
            *found = candidate;
            break;
        }
    }
    return status;
}

bool log_scan_lacks_segment(const struct log_scan *scan) {
    return segments_next_base(scan->segments, scan->offset) > scan->offset;
}

int log_scan_skip_damage(struct log_scan *scan, crk_error *err) {
    struct slice rest;
    int64_t offset = scan->offset, found = -1;
    int status = bytes_at(scan, offset, &rest, err);
    if (status == CRK_OK) offset = after_bad_record(rest, offset);
    while (found < 0 && (status == CRK_OK || status == CRK_ENOTFOUND)) {
        int64_t base = segments_next_base(scan->segments, offset);
        if (base < 0 || MAX(offset, base) >= scan->limit)
            return crk_fail(err, CRK_ENOTFOUND, "no record follows log offset %jd",
                            (intmax_t)scan->offset);
        status = search_segment(scan, MAX(offset, base), &found, err);
        offset = base + scan->segments->size;
    }
    if (status == CRK_OK) scan->offset = found;
    return status;
}

int log_scan_next_good(struct log_scan *scan, struct record *r, crk_error *err) {
    int status = log_scan_next(scan, r, err);
    if (status != CRK_ECORRUPT) return status;
    status = log_scan_skip_damage(scan, err);
    return status != CRK_OK ? status : log_scan_next(scan, r, err);
}
