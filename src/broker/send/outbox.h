/* outbox.h: one loop's accepted sends, on their way to the log and then to their replies.
 * The sends of a turn form a round, which is appended as one and then waits as one, for the disk
 * and for slaves. While the store pushes back, rounds are held in order, within the bounds below.
 * Thread: its loop. Rounds are reused, so in the steady state nothing is allocated. */
#ifndef CROCKET_BROKER_SEND_OUTBOX_H
#define CROCKET_BROKER_SEND_OUTBOX_H

#include "broker/send/round.h"
#include "broker/wakeup.h"

enum {
    OUTBOX_HELD_BYTES_MAX = 64 * MIB,
    OUTBOX_HELD_MS_MAX =
        2000, /* Within the 3 s that clients wait, so that they can go elsewhere. */
};

struct outbox {
    struct loop *loop;
    const struct send_needs *needs;
    struct wakeup *wakeup;          /* Signals the store's progress, for outbox_resume. */
    struct commit_wait *slave_wait; /* Or NULL. */
    struct round *open;
    struct list held, spares;
    size_t held_sends, held_bytes, spare_bytes;
    bool deferred;
    struct task turn_end;
    struct timer timer;
    struct stop_hook stop_hook;
};

void outbox_init(struct outbox *outbox, struct loop *loop, const struct send_needs *needs,
                 struct wakeup *wakeup, struct commit_wait *slave_wait);
void outbox_destroy(struct outbox *outbox); /* After loops_free. */

/* The round to add one send to. It is appended before the turn ends, if the store allows. */
struct round *outbox_round(struct outbox *outbox);
/* Appends the rounds that are held, as far as the store allows. */
void outbox_resume(struct outbox *outbox);

#endif
