#include "store/log/view.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/clock.h"

enum {
    CHUNK_SIZE = 256 * KIB,
    READ_AHEAD_SIZE = 2 * MIB,
    PAGE_SIZE_MIN = 4 * KIB,
    FRESH_BYTES = 16 * MIB, /* So near the end that it is taken to be in memory. */
    RESIDENT_TRUST_MS = 1000,
    CACHE_LINE_SIZE = 64,
    PREFETCH_SIZE_MAX = 2 * KIB,
};

void log_view_release(struct log_view *view) {
    while (view->pin_count > 0) segments_unpin(view->segments, view->pins[--view->pin_count]);
}

void log_view_prefetch(const struct log_view *view, int64_t offset, size_t size) {
    const struct segment *segment = view->pin_count > 0 ? view->pins[view->pin_count - 1] : NULL;
    if (segment == NULL || offset < segment->base) return;
    size_t position = (size_t)(offset - segment->base);
    size_t end = MIN(position + MIN(size, PREFETCH_SIZE_MAX), (size_t)view->segments->size);
    for (; position < end; position += CACHE_LINE_SIZE) __builtin_prefetch(segment->map + position);
}

static int pin(struct log_view *view, int64_t offset, struct segment **segment, crk_error *err) {
    for (size_t i = view->pin_count; i-- > 0;) {
        *segment = view->pins[i];
        if (offset >= (*segment)->base && offset - (*segment)->base < view->segments->size)
            return CRK_OK;
    }
    if (view->pin_count == LOG_VIEW_PINS_MAX)
        return crk_fail(err, CRK_ELIMIT, "one read spans too many segments");
    int status = segments_pin(view->segments, offset, view->may_block, segment, err);
    if (status != CRK_OK) return status;
    view->pins[view->pin_count++] = *segment;
    uint64_t now_ms = clock_monotonic_ms();
    if (now_ms - view->resident_since_ms > RESIDENT_TRUST_MS) {
        memset(view->resident_chunks, 0, sizeof view->resident_chunks);
        view->resident_since_ms = now_ms;
    }
    return CRK_OK;
}

/* Whether bytes from..to - 1 of the chunk at `start` in the segment are in memory. */
static bool chunk_is_resident(struct log_view *view, const struct segment *segment, size_t start,
                              size_t from, size_t to) {
    int64_t name = segment->base + (int64_t)start + 1; /* Never 0, which marks a free slot. */
    int64_t *slot = &view->resident_chunks[name / CHUNK_SIZE % LOG_VIEW_CHUNKS];
    if (*slot == name) return true;
    uint8_t pages[CHUNK_SIZE / PAGE_SIZE_MIN];
    size_t page_size = (size_t)getpagesize(),
           size = MIN(CHUNK_SIZE, (size_t)view->segments->size - start);
    if (mincore(segment->map + start, size, pages) != 0) return false;
    bool whole = true;
    for (size_t at = 0; at < size; at += page_size) {
        if (pages[at / page_size] & 1) continue;
        if (at < to && at + page_size > from) return false;
        whole = false;
    }
    if (whole) *slot = name;
    return true;
}

static bool is_resident(struct log_view *view, const struct segment *segment, size_t position,
                        size_t size) {
    for (size_t start = position - position % CHUNK_SIZE; start < position + size;
         start += CHUNK_SIZE)
        if (!chunk_is_resident(view, segment, start, position - MIN(start, position),
                               position + size - start))
            return false;
    return true;
}

/* Reading the pages this way turns a disk error into a result, where touching them would be fatal.
 * Kernels before 5.14 refuse the request, and the pages are then read when touched. */
static int load(const struct segment *segment, size_t position, size_t size, crk_error *err) {
    size_t start = position - position % (size_t)getpagesize();
    if (madvise(segment->map + start, position + size - start, MADV_POPULATE_READ) == 0 ||
        errno != EFAULT)
        return CRK_OK;
    return crk_fail(err, CRK_EIO, "cannot read %s at byte %zu", segment->path, position);
}

/* A miss straight after a stretch that is in memory is a replay moving through the log. Any other
 * is a look-up or a sparse queue, for which the kernel's own small window wastes less. */
static void read_ahead(struct log_view *view, const struct segment *segment, size_t position) {
    size_t start = position - position % (size_t)getpagesize();
    if (start < CHUNK_SIZE || !is_resident(view, segment, start - CHUNK_SIZE, CHUNK_SIZE)) return;
    size_t end = MIN(start + READ_AHEAD_SIZE, (size_t)view->segments->size);
    /* In pieces, since the kernel cuts each request down to what the device takes at once. */
    for (; start < end; start += CHUNK_SIZE)
        (void)madvise(segment->map + start, MIN(CHUNK_SIZE, end - start), MADV_WILLNEED);
}

int log_view_get(struct log_view *view, int64_t offset, size_t size, int64_t log_end,
                 struct slice *bytes, crk_error *err) {
    struct segment *segment;
    int status = pin(view, offset, &segment, err);
    if (status != CRK_OK) return status;
    size_t position = (size_t)(offset - segment->base);
    size = MIN(size, (size_t)view->segments->size - position);
    *bytes = slice_of(segment->map + position, size);
    if (log_end - offset < FRESH_BYTES || is_resident(view, segment, position, size)) return CRK_OK;
    if (!view->may_block) return crk_fail(err, CRK_EBUSY, "the messages are not in memory");
    read_ahead(view, segment, position);
    return load(segment, position, size, err);
}
