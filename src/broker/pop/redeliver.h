/* redeliver.h: the retries that an expired checkpoint's unacknowledged messages become.
 * Thread: one that may block. */
#ifndef CROCKET_BROKER_POP_REDELIVER_H
#define CROCKET_BROKER_POP_REDELIVER_H

#include "broker/pop/in_flight.h"

/* Adds the copies to the journal's relay, and then their ack. A failure adds nothing. */
int redeliver(const struct pop_needs *needs, struct store_reader *reader, struct journal *journal,
              const struct flight *flight, crk_error *err);

#endif
