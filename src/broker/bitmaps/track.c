#include "broker/bitmaps/track.h"

static int64_t byte_start(int64_t offset) {
    return offset - offset % CHAR_BIT;
}

static size_t bytes_for(int64_t entries) {
    return (size_t)(entries / CHAR_BIT) + (entries % CHAR_BIT != 0);
}

void window_clear(struct window *w, int64_t offset) {
    *w = (struct window){.first = byte_start(offset)};
}

void track_restart(struct track *t, int64_t offset) {
    buf_free(&t->bits);
    t->first = byte_start(offset);
    t->end = offset;
    t->anchor = (struct anchor){.queue_offset = -1};
    if (t->end > t->first) buf_add_u8(&t->bits, 0);
}

void track_extend(struct track *t, const struct window *w, int64_t end) {
    CRK_ASSERT(w->first == byte_start(t->end) && end >= t->end && end - w->first <= WINDOW_ENTRIES);
    struct slice added = slice_of(w->bits, bytes_for(end - w->first));
    if (t->end > w->first) { /* The last byte is partly filled. */
        t->bits.data[t->bits.size - 1] |= added.data[0];
        added = slice_skip(added, 1);
    }
    buf_add(&t->bits, added);
    t->end = end;
}

struct track track_from(const struct track *t, int64_t offset) {
    struct track rest = *t;
    rest.first = MAX(byte_start(MIN(offset, t->end)), t->first);
    rest.bits = (struct buf){0};
    buf_add(&rest.bits, slice_skip(buf_slice(&t->bits), bytes_for(rest.first - t->first)));
    return rest;
}

void track_copy(const struct track *t, struct window *w) {
    int64_t from = MAX(t->first, w->first), to = MIN(t->end, w->first + WINDOW_ENTRIES);
    if (from >= to) return;
    memcpy(w->bits + bytes_for(from - w->first), t->bits.data + bytes_for(from - t->first),
           bytes_for(to - from));
}

void track_encode(const struct track *t, struct buf *out) {
    buf_add_be64(out, (uint64_t)t->first);
    buf_add_be64(out, (uint64_t)t->end);
    buf_add_be64(out, (uint64_t)t->anchor.queue_offset);
    buf_add_be64(out, (uint64_t)t->anchor.log_offset);
    buf_add_be32(out, t->anchor.crc);
    buf_add(out, buf_slice(&t->bits));
}

void track_decode(struct track *t, struct cursor *c) {
    int64_t first = (int64_t)cursor_be64(c);
    int64_t end = (int64_t)cursor_be64(c);
    t->anchor.queue_offset = (int64_t)cursor_be64(c);
    t->anchor.log_offset = (int64_t)cursor_be64(c);
    t->anchor.crc = cursor_be32(c);
    if (first < 0 || first % CHAR_BIT != 0 || end < first) c->failed = true;
    if (c->failed) return;
    buf_add(&t->bits, cursor_take(c, bytes_for(end - first)));
    if (c->failed) return;
    t->first = first;
    t->end = end;
}
