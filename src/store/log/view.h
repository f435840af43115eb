/* view.h: one thread's window on the mapped log. It pins the segments that it lends bytes from, and
 * can tell that reading them would wait for the disk.
 * Thread: one for each view. */
#ifndef CROCKET_STORE_LOG_VIEW_H
#define CROCKET_STORE_LOG_VIEW_H

#include "store/log/segments.h"

enum { LOG_VIEW_PINS_MAX = 8, LOG_VIEW_CHUNKS = 256 };

/* Set the first two fields and zero the rest. */
struct log_view {
    struct segments *segments;
    bool may_block;
    struct segment *pins[LOG_VIEW_PINS_MAX];
    size_t pin_count;
    /* Parts of the log that were wholly in memory a moment ago, which saves asking for each read.
     */
    int64_t resident_chunks[LOG_VIEW_CHUNKS];
    uint64_t resident_since_ms;
};

/* Lends `size` bytes at `offset`, until log_view_release; fewer if their segment ends first.
 * `log_end` is the end of what has been written. CRK_ENOTFOUND without a segment, CRK_ELIMIT if too
 * many are pinned, and CRK_EBUSY if the disk is needed and the view may not block. */
int log_view_get(struct log_view *view, int64_t offset, size_t size, int64_t log_end,
                 struct slice *bytes, crk_error *err);
/* A hint that these bytes are next. A queue's records lie apart, so the processor cannot guess. */
void log_view_prefetch(const struct log_view *view, int64_t offset, size_t size);
void log_view_release(struct log_view *view);

#endif
