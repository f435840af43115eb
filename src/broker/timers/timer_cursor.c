#include "broker/timers/timer_cursor.h"

static bool reaches(const struct timer_step *step, int64_t due_ms, int64_t queue_offset) {
    return due_ms != step->due_ms ? due_ms < step->due_ms : queue_offset <= step->queue_offset;
}

bool timer_cursor_covers(const struct timer_cursor *cursor, int64_t due_ms, int64_t queue_offset) {
    for (const struct timer_step *step = cursor->steps; step < cursor->steps + cursor->count;
         step++)
        if (queue_offset < step->queue_end && reaches(step, due_ms, queue_offset)) return true;
    return queue_offset < cursor->floor;
}

void timer_cursor_advance(struct timer_cursor *cursor, struct timer_step step) {
    size_t kept = 0;
    for (size_t i = 0; i < cursor->count; i++) {
        struct timer_step old = cursor->steps[i];
        if (old.queue_end > cursor->floor && !reaches(&step, old.due_ms, old.queue_offset))
            cursor->steps[kept++] = old;
    }
    if (kept == TIMER_STEPS_MAX) memmove(cursor->steps, cursor->steps + 1, --kept * sizeof step);
    cursor->steps[kept] = step;
    cursor->count = kept + 1;
}

bool timer_cursor_clamp(struct timer_cursor *cursor, int64_t queue_end) {
    bool beyond = cursor->floor > queue_end;
    cursor->floor = MIN(cursor->floor, queue_end);
    for (struct timer_step *step = cursor->steps; step < cursor->steps + cursor->count; step++) {
        beyond |= step->queue_end > queue_end;
        step->queue_end = MIN(step->queue_end, queue_end);
    }
    return beyond;
}

void timer_cursor_put(const struct timer_cursor *cursor, struct meta_batch *batch) {
    struct buf value = {0};
    buf_add_be64(&value, (uint64_t)cursor->floor);
    for (size_t i = 0; i < cursor->count; i++) {
        buf_add_be64(&value, (uint64_t)cursor->steps[i].queue_end);
        buf_add_be64(&value, (uint64_t)cursor->steps[i].due_ms);
        buf_add_be64(&value, (uint64_t)cursor->steps[i].queue_offset);
    }
    meta_batch_add(batch, META_PUT, META_TIMER_CURSOR, SLICE("timers"), buf_slice(&value));
    buf_free(&value);
}

bool timer_cursor_decode(struct slice value, struct timer_cursor *cursor) {
    struct cursor in = {.rest = value};
    *cursor = (struct timer_cursor){.floor = (int64_t)cursor_be64(&in)};
    while (!in.failed && in.rest.size > 0 && cursor->count < TIMER_STEPS_MAX) {
        struct timer_step *step = &cursor->steps[cursor->count++];
        step->queue_end = (int64_t)cursor_be64(&in);
        step->due_ms = (int64_t)cursor_be64(&in);
        step->queue_offset = (int64_t)cursor_be64(&in);
    }
    return !in.failed && in.rest.size == 0 && cursor->floor >= 0;
}
