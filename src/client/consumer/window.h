/* window.h: a queue's messages from the first unfinished one to the last that was pulled. They are
 * taken in order, by rising tickets, and finished in any. Zeroed, it is empty. Takes no lock. */
#ifndef CROCKET_CLIENT_CONSUMER_WINDOW_H
#define CROCKET_CLIENT_CONSUMER_WINDOW_H

#include "common/base/core.h"
#include "crocket/crocket.h"

struct window_slot {
    crk_message *message; /* NULL once taken. */
    int64_t offset;
    uint32_t size;
    bool finished;
};

struct window {
    struct window_slot *slots; /* A ring, by ticket. */
    size_t capacity;
    uint64_t first, taken, end; /* Tickets. */
    size_t count, bytes;        /* Of the unfinished messages. */
};

static inline struct window_slot *window_at(const struct window *w, uint64_t ticket) {
    return &w->slots[ticket & (w->capacity - 1)];
}

void window_add(struct window *w, struct window_slot slot); /* Takes over the message. */
crk_message *window_take(struct window *w);                 /* That of the ticket `taken`. */
void window_finish(struct window *w, uint64_t ticket);
/* Frees the messages that were not taken. They stay unfinished. */
void window_discard(struct window *w);
void window_free(struct window *w);

#endif
