/* rates.h: holds each of many names to one rate. A name that has been quiet for a second may take a
 * second's worth at once. Reads no clock.
 * Ownership: allocates only for a name that it does not remember, and forgets quiet ones.
 * Thread: any. */
#ifndef CROCKET_BROKER_QUOTAS_RATES_H
#define CROCKET_BROKER_QUOTAS_RATES_H

#include "common/base/slice.h"

struct rates;

struct rates *rates_create(int64_t per_second); /* 1..1,000,000,000 */
void rates_free(struct rates *rates);           /* Takes NULL. */

/* Takes all of `count` if there is room for one, so that a batch above the rate can ever pass. The
 * name then waits until it has paid for the rest. A refusal costs the name nothing. */
bool rates_take(struct rates *rates, struct slice name, uint32_t count, uint64_t now_ns);
/* Undoes a take. */
void rates_give_back(struct rates *rates, struct slice name, uint32_t count);
size_t rates_remembered(struct rates *rates);

#endif
