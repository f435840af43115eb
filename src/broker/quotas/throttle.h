/* throttle.h: the limits on how fast a topic takes messages and a user sends them. Reads no clock.
 * Thread: any. */
#ifndef CROCKET_BROKER_QUOTAS_THROTTLE_H
#define CROCKET_BROKER_QUOTAS_THROTTLE_H

#include "common/base/error.h"
#include "common/base/slice.h"

struct throttle;

/* In messages a second, where 0 is no limit. NULL if there is neither. */
struct throttle *throttle_create(int64_t topic_rate, int64_t user_rate);
void throttle_free(struct throttle *throttle); /* Takes NULL. */

/* RESULT_FLOW_CONTROL, which counts against neither limit. An empty `user` has no limit. */
int throttle_admit(struct throttle *throttle, struct slice topic, struct slice user, uint32_t count,
                   uint64_t now_ns, crk_error *err);

#endif
