/* rates.h: how many messages enter a topic, and how many a group takes from it.
 * Thread: any but the client's loop; every call that takes a remoting blocks. */
#ifndef CROCKET_ADMIN_RATES_H
#define CROCKET_ADMIN_RATES_H

#include "client/route.h"

struct message_rate {
    double tps;     /* Over the last minute. */
    int64_t in_day; /* Over the longest period that has a count, up to 24 hours. */
};

/* The sum over `brokers` of what was sent to `topic` or, unless `group` is SLICE_NONE, of what that
 * group read from it. No traffic gives zeros. It goes on after a broker fails, and then fails,
 * naming it, with the sum of the others. */
int admin_rate_fetch(struct remoting *r, const struct route *brokers, struct slice topic,
                     struct slice group, struct message_rate *rate, crk_error *err);

#endif
