/* backoff.h: the delay level of a retry whose consumer leaves the choice to the broker.
 * Does no I/O. */
#ifndef CROCKET_BROKER_RETRY_BACKOFF_H
#define CROCKET_BROKER_RETRY_BACKOFF_H

#include "broker/delay/levels.h"
#include "common/protocol/json.h"

/* A level of the table, for a message that has been retried `retries` times. `policy` is the
 * group's groupRetryPolicy, or NULL. Unless that states its delays, each retry is one level up. */
int32_t backoff_level(const struct json *policy, const struct delay_levels *levels,
                      int32_t retries);

#endif
