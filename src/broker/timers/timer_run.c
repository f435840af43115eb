#include "broker/timers/timer_run.h"

#include <stdlib.h>

#include "common/base/checksum.h"
#include "common/base/file.h"

enum { RUN_FORMAT = 0x43544931 }; /* "CTI1". In the host's byte order, like the rest. */

struct run_header {
    uint32_t crc; /* Of all that follows it. */
    uint32_t format;
    uint32_t timer_count, canceller_count;
    struct timer_stamp stamp;
};

/* A rolled copy has an entry of each kind. */
enum { RUN_SIZE_MAX = sizeof(struct run_header) + sizeof(struct timer_entry) * 2 * TIMER_RUN_SPAN };

int timer_entry_compare(const void *left, const void *right) {
    const struct timer_entry *a = left, *b = right;
    if (a->time_ms != b->time_ms) return a->time_ms < b->time_ms ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

void timer_entries_add(struct timer_entries *entries, struct timer_entry entry) {
    ARRAY_RESERVE(entries->items, entries->capacity, entries->count + 1);
    entries->items[entries->count++] = entry;
}

size_t timer_entries_search(const struct timer_entries *sorted, const struct timer_entry *wanted) {
    size_t low = 0, high = sorted->count;
    if (high == 0 || timer_entry_compare(&sorted->items[0], wanted) >= 0) return 0;
    if (timer_entry_compare(&sorted->items[high - 1], wanted) < 0) return high;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (timer_entry_compare(&sorted->items[middle], wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t timer_entries_merge(struct timer_entries *sorted, struct timer_entries *more) {
    if (more->count == 0) return sorted->count;
    qsort(more->items, more->count, sizeof *more->items, timer_entry_compare);
    size_t total = sorted->count + more->count;
    ARRAY_RESERVE(sorted->items, sorted->capacity, total);
    struct timer_entries unmoved = *sorted;
    for (; more->count > 0; more->count--) {
        const struct timer_entry *last = &more->items[more->count - 1];
        size_t at = timer_entries_search(&unmoved, last);
        memmove(sorted->items + at + more->count, sorted->items + at,
                (unmoved.count - at) * sizeof *last);
        sorted->items[at + more->count - 1] = *last;
        unmoved.count = at;
    }
    sorted->count = total;
    return unmoved.count;
}

void timer_run_free(struct timer_run *run) {
    if (run->map != NULL) {
        file_unmap(run->map, run->map_size);
    } else {
        free(run->timers.items);
        free(run->cancellers.items);
    }
}

static uint32_t crc_of(struct slice content) {
    return checksum_crc32(slice_skip(content, offsetof(struct run_header, format)));
}

static bool is_intact(struct slice content, struct timer_stamp stamp) {
    struct run_header header;
    if (content.size < sizeof header) return false;
    memcpy(&header, content.data, sizeof header);
    size_t count = (size_t)header.timer_count + header.canceller_count;
    return header.format == RUN_FORMAT && header.stamp.log_offset == stamp.log_offset &&
           header.stamp.store_ms == stamp.store_ms &&
           content.size == sizeof header + count * sizeof(struct timer_entry) &&
           header.crc == crc_of(content);
}

/* `content` is what the file holds. */
static int map_file(struct timer_run *run, const char *path, struct slice content, crk_error *err) {
    struct file file = {0};
    uint8_t *map = NULL;
    int status = file_open(&file, path, FILE_READ, err);
    if (status == CRK_OK) status = file_map(&file, content.size, &map, err);
    file_close(&file);
    if (status != CRK_OK) return status;
    struct run_header header;
    memcpy(&header, content.data, sizeof header);
    timer_run_free(run);
    struct timer_entry *entries = (void *)(map + sizeof header);
    run->map = map;
    run->map_size = content.size;
    run->timers = (struct timer_entries){entries, header.timer_count, 0};
    run->cancellers =
        (struct timer_entries){entries + header.timer_count, header.canceller_count, 0};
    return CRK_OK;
}

int timer_run_load(struct timer_run *run, const char *path, struct timer_stamp stamp,
                   crk_error *err) {
    struct buf content = {0};
    int status = file_load(path, RUN_SIZE_MAX, &content, err);
    if (status == CRK_OK && !is_intact(buf_slice(&content), stamp))
        status = crk_fail(err, CRK_ECORRUPT, "%s is damaged or out of date", path);
    if (status == CRK_OK) status = map_file(run, path, buf_slice(&content), err);
    buf_free(&content);
    return status;
}

static void encode(struct buf *out, const struct timer_run *run, struct timer_stamp stamp) {
    struct run_header header = {0, RUN_FORMAT, (uint32_t)run->timers.count,
                                (uint32_t)run->cancellers.count, stamp};
    buf_add(out, slice_of(&header, sizeof header));
    buf_add(out, slice_of(run->timers.items, run->timers.count * sizeof(struct timer_entry)));
    buf_add(out,
            slice_of(run->cancellers.items, run->cancellers.count * sizeof(struct timer_entry)));
    header.crc = crc_of(buf_slice(out));
    memcpy(out->data, &header, sizeof header);
}

int timer_run_save(struct timer_run *run, const char *path, struct timer_stamp stamp,
                   crk_error *err) {
    struct buf content = {0};
    encode(&content, run, stamp);
    struct file file = {0};
    int status = file_remove(path, err);
    if (status == CRK_OK) status = file_open(&file, path, FILE_CREATE, err);
    if (status == CRK_OK) status = file_write(&file, buf_slice(&content), 0, err);
    file_close(&file);
    if (status == CRK_OK) status = map_file(run, path, buf_slice(&content), err);
    buf_free(&content);
    return status;
}
