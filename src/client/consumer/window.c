#include "client/consumer/window.h"

#include <stdlib.h>

enum { CAPACITY_FIRST = 32 };

static void grow(struct window *w) {
    struct window old = *w;
    w->capacity = MAX(old.capacity * 2, (size_t)CAPACITY_FIRST);
    w->slots = mem_resize(NULL, w->capacity, sizeof *w->slots);
    for (uint64_t t = w->first; t < w->end; t++) *window_at(w, t) = *window_at(&old, t);
    free(old.slots);
}

void window_add(struct window *w, struct window_slot slot) {
    if (w->end - w->first == w->capacity) grow(w);
    *window_at(w, w->end++) = slot;
    w->count++;
    w->bytes += slot.size;
}

crk_message *window_take(struct window *w) {
    CRK_ASSERT(w->taken < w->end);
    struct window_slot *slot = window_at(w, w->taken++);
    crk_message *message = slot->message;
    slot->message = NULL;
    return message;
}

void window_finish(struct window *w, uint64_t ticket) {
    CRK_ASSERT(ticket >= w->first && ticket < w->taken);
    struct window_slot *slot = window_at(w, ticket);
    CRK_ASSERT(!slot->finished);
    slot->finished = true;
    w->count--;
    w->bytes -= slot->size;
    while (w->first < w->taken && window_at(w, w->first)->finished) w->first++;
}

void window_discard(struct window *w) {
    while (w->taken < w->end) crk_message_free(window_take(w));
}

void window_free(struct window *w) {
    window_discard(w);
    free(w->slots);
    *w = (struct window){0};
}
