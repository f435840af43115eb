/* pacer.h: keeps replays from delaying sends. A turn of a loop that served a batch to every
 * consumer of a backlog would be many times as long as a send, so while the log grows such pulls
 * are spread over turns, with a look at the connections after each. None waits for long, so that
 * consumers also catch up on a loop that is never idle.
 * Thread: each loop has its own. */
#ifndef CROCKET_BROKER_PULL_PACER_H
#define CROCKET_BROKER_PULL_PACER_H

#include "common/base/list.h"
#include "common/net/loop.h"

enum {
    PACED_MAX = 1024,
    PACED_WAIT_MS = 2,    /* After this a pull is served in the next turn, with others or not. */
    PACER_QUIET_MS = 100, /* Pacing ends once the log has not grown for so long. */
    /* For each so many bytes that the log has grown since the last pull, one goes at once. Heavy
     * sends make turns long anyway, and must not outrun their consumers. */
    PACER_BYTES_PER_PASS = 4 * KIB,
};

/* Embedded in its pull, which stays valid until `run` is called. */
struct paced {
    void (*run)(struct paced *paced);
    /* Private: */
    struct list link;
    uint64_t due_ms;
};

struct pacer { /* Private. */
    struct loop *loop;
    struct task task;
    struct list waiting; /* Oldest first. */
    size_t count;
    bool posted, resting;
    int64_t log_end, passes;
    uint64_t quiet_at_ms;
};

void pacer_init(struct pacer *pacer);
/* Whether a pull of a backlog should go through pacer_add rather than be served at once. */
bool pacer_applies(struct pacer *pacer, int64_t log_end, uint64_t now_ms);
void pacer_add(struct pacer *pacer, struct loop *loop, struct paced *paced);

#endif
