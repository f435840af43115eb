/* fence.h: protects one queue's reset offset from a consumer that is still at its old position.
 * Until the consumer has been told, its commits are ignored and its pulls are sent to the target.
 * It may go on committing what it had fetched before, so for a while afterwards a commit near the
 * old position counts only if the consumer has since been served that far.
 * Does no I/O, reads no clock and takes no lock. A zeroed struct is no fence. */
#ifndef CROCKET_BROKER_OFFSETS_FENCE_H
#define CROCKET_BROKER_OFFSETS_FENCE_H

#include <stdbool.h>
#include <stdint.h>

enum {
    /* A connection that is told for this long and still pulls elsewhere keeps its own position. */
    FENCE_INSIST_MS = 60 * 1000,
    FENCE_GUARD_MS = 5 * 60 * 1000,
};

enum fence_state { FENCE_NONE, FENCE_PENDING, FENCE_TOLD, FENCE_FOLLOWED };

struct offset_range {
    int64_t low, high; /* Both included. */
};

struct fence {
    enum fence_state state;
    int64_t target;
    struct offset_range stale;  /* Where the consumer may have been before the reset. */
    struct offset_range served; /* What it has pulled since. */
    uint64_t conn, since_ms;    /* Who was told or has followed, and when. */
};

struct fence_pull {
    uint64_t conn, now_ms;
    int64_t offset;
    bool has_waited; /* So it says nothing of where the consumer is now. */
};

/* `committed` is the offset that the target replaces, or negative if that is unknown. */
void fence_raise(struct fence *fence, int64_t committed, int64_t target);
/* Whether the reset has yet to be followed, and so must be remembered across a restart. */
bool fence_is_waiting(const struct fence *fence);

bool fence_admits_commit(struct fence *fence, int64_t offset, uint64_t now_ms);
bool fence_admits_pull(struct fence *fence, const struct fence_pull *pull);
void fence_note_served(struct fence *fence, int64_t from, int64_t next);

#endif
