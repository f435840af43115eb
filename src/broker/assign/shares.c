#include "broker/assign/shares.h"

static size_t owner_of(const struct share *share, size_t queue) {
    if (share->strategy == STRATEGY_AVG_BY_CIRCLE) return queue % share->consumers;
    /* Runs of consecutive queues, of which the first few are longer by one. */
    size_t run = share->queues / share->consumers, longer = share->queues % share->consumers;
    size_t in_longer_runs = longer * (run + 1);
    if (run == 0 || queue < in_longer_runs) return queue / (run + 1);
    return longer + (queue - in_longer_runs) / run;
}

bool share_includes(const struct share *share, size_t queue) {
    CRK_ASSERT(share->rank < share->consumers && queue < share->queues);
    /* Consumers that can share a queue are never left idle. */
    if (share->neighbours > 0 && share->consumers > share->queues)
        return queue == share->rank % share->queues;
    size_t distance = (owner_of(share, queue) + share->consumers - share->rank) % share->consumers;
    return distance <= share->neighbours;
}
