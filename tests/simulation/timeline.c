#include "timeline.h"

#include <stdlib.h>

struct appointment {
    uint64_t order; /* The time, then the number of the adding. */
    struct event *event;
};

enum { TIME_SHIFT = 32 };

void timeline_add(struct timeline *t, struct event *event, uint64_t at_ms) {
    ARRAY_RESERVE(t->heap, t->capacity, t->count + 1);
    uint64_t order = MAX(at_ms, t->now_ms) << TIME_SHIFT | t->added++;
    size_t at = t->count++;
    for (; at > 0 && t->heap[(at - 1) / 2].order > order; at = (at - 1) / 2)
        t->heap[at] = t->heap[(at - 1) / 2];
    t->heap[at] = (struct appointment){order, event};
}

static struct appointment take_first(struct timeline *t) {
    struct appointment first = t->heap[0], last = t->heap[--t->count];
    size_t at = 0;
    for (size_t child = 1; child < t->count; at = child, child = 2 * at + 1) {
        child += t->heap[child + 1].order < t->heap[child].order; /* At worst, that is `last`. */
        if (last.order <= t->heap[child].order) break;
        t->heap[at] = t->heap[child];
    }
    t->heap[at] = last;
    return first;
}

bool timeline_step(struct timeline *t, uint64_t limit_ms) {
    if (t->count == 0 || t->heap[0].order >> TIME_SHIFT > limit_ms) {
        t->now_ms = limit_ms;
        return false;
    }
    struct appointment first = take_first(t);
    t->now_ms = first.order >> TIME_SHIFT;
    first.event->happen(first.event);
    return true;
}

void timeline_free(struct timeline *t) {
    for (size_t i = 0; i < t->count; i++)
        if (t->heap[i].event->discard != NULL) t->heap[i].event->discard(t->heap[i].event);
    free(t->heap);
}

uint64_t random_next(struct timeline *t) { /* SplitMix64. */
    uint64_t z = t->chance += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

int random_between(struct timeline *t, int low, int high) {
    return low + (int)((random_next(t) >> 32) * (uint64_t)(high - low + 1) >> 32);
}

bool random_percent(struct timeline *t, int percent) {
    return percent > 0 && random_between(t, 0, 99) < percent;
}
