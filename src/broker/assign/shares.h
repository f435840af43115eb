/* shares.h: which of a topic's queues a consumer gets. Brokers of either make answer the members
 * of one group, so the results are exactly those of Apache's strategies. Does no I/O. */
#ifndef CROCKET_BROKER_ASSIGN_SHARES_H
#define CROCKET_BROKER_ASSIGN_SHARES_H

#include "common/base/core.h"

enum strategy { STRATEGY_AVG, STRATEGY_AVG_BY_CIRCLE };

/* Queues are numbered by broker name and id, and consumers by client id. */
struct share {
    enum strategy strategy;
    size_t queues, consumers;
    size_t rank;       /* Of this consumer; below `consumers`. */
    size_t neighbours; /* It also gets the queues of so many of the next consumers. */
};

bool share_includes(const struct share *share, size_t queue);

#endif
