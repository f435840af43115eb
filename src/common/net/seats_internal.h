/* seats_internal.h: between the count of connections and the budgets of memory. */
#ifndef CROCKET_COMMON_NET_SEATS_INTERNAL_H
#define CROCKET_COMMON_NET_SEATS_INTERNAL_H

#include <stdatomic.h>

#include "common/base/table.h"
#include "common/net/seats.h"

#define SEAT_WRITTEN_OFF (-1) /* In place of its bytes, once they have left the budget. */

/* The admitted connections of one IP address. */
struct origin {
    struct list seats; /* Oldest first. */
    int64_t count;
    struct host host;
};

struct seat {
    struct seats *seats;
    struct loop *loop;
    struct stream *stream;
    const char *refusal;
    uint64_t arrived_ms;
    atomic_bool has_spoken;
    struct {
        _Atomic int64_t bytes;
        _Atomic uint64_t since_ms;
    } held[STREAM_SIDES];
    /* Under the lock: */
    struct origin *origin; /* NULL if it was refused or evicted. */
    const char *eviction;  /* The reason. */
    struct list link;      /* In `present`, and then in its loop's `evicted`. */
    struct list in_origin, in_silent;
};

/* Evictions that one loop has yet to carry out. */
struct usher {
    struct seats *seats;
    struct task task;
    atomic_bool has_work;
    bool posted; /* This and the list are under the lock. */
    struct list evicted;
};

struct seats {
    struct connection_limits limits;
    _Atomic int64_t held[STREAM_SIDES];
    atomic_size_t references; /* The server's, and one for each posted task. */
    char full_text[STREAM_REASON_SIZE], address_full_text[STREAM_REASON_SIZE];

    uv_mutex_t lock; /* Guards the rest. */
    struct list present;
    struct list silent; /* Oldest first. Those that have spoken since are dropped when met. */
    struct table origins;
    struct origin *greediest; /* As of `ranked_ms`, or NULL. */
    uint64_t ranked_ms;
    int64_t admitted_count, refused_count, evicted_count;
    struct usher ushers[LOOPS_MAX];
};

/* Under the lock. Frees the seat's share of everything at once; its loop closes it soon. */
void seat_evict(struct seat *seat, const char *reason);
/* Without the lock, on the usher's loop. */
void usher_work(struct usher *usher);
void seat_write_off(struct seat *seat);

#endif
