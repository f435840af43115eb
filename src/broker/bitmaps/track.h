/* track.h: one filter's bits for a run of one queue's offsets; a set bit is a rejected message.
 * Does no I/O and takes no lock. A zeroed struct covers nothing. */
#ifndef CROCKET_BROKER_BITMAPS_TRACK_H
#define CROCKET_BROKER_BITMAPS_TRACK_H

#include <limits.h>

#include "common/base/buf.h"

/* The last message that was evaluated. The log only ever loses its ends, so if a queue still has
 * this very record, whatever it has at earlier offsets is also what was evaluated. */
struct anchor {
    int64_t queue_offset, log_offset;
    uint32_t crc; /* Of the whole record. */
};

struct track {
    struct queue *queue; /* NULL until the track has begun. */
    uint64_t generation; /* The queue's. The bits mean nothing in any other. */
    int64_t first, end;  /* `first` is a multiple of 8, and bit 0 of the first byte. */
    struct anchor anchor;
    struct buf bits;
};

enum { WINDOW_BYTES = 512, WINDOW_ENTRIES = WINDOW_BYTES * CHAR_BIT };

/* The bits of WINDOW_ENTRIES offsets, which is how they enter and leave a track. */
struct window {
    int64_t first; /* A multiple of 8. */
    uint8_t bits[WINDOW_BYTES];
};

void window_clear(struct window *w, int64_t offset); /* Moves it to cover `offset` onwards. */

static inline bool window_covers(const struct window *w, int64_t offset) {
    return offset >= w->first && offset - w->first < WINDOW_ENTRIES;
}

static inline bool window_get(const struct window *w, int64_t offset) {
    return (w->bits[(offset - w->first) / CHAR_BIT] >> (offset % CHAR_BIT) & 1) != 0;
}

static inline void window_set(struct window *w, int64_t offset) {
    CRK_ASSERT(window_covers(w, offset));
    w->bits[(offset - w->first) / CHAR_BIT] |= (uint8_t)(1U << (offset % CHAR_BIT));
}

/* Forgets every bit, and goes on from `offset`. */
void track_restart(struct track *t, int64_t offset);
/* Moves the end to `end`, with the bits of a window that was cleared at the old end. */
void track_extend(struct track *t, const struct window *w, int64_t end);
/* A copy without the whole bytes before `offset`. The caller frees the bits of both. */
struct track track_from(const struct track *t, int64_t offset);
/* Fills a cleared window with the bits that the track has for it. */
void track_copy(const struct track *t, struct window *w);

void track_encode(const struct track *t, struct buf *out);
/* Into a zeroed track, without its queue and generation. Bad bytes fail the cursor. */
void track_decode(struct track *t, struct cursor *c);

#endif
