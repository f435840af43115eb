/* hold.h: keeps the segments of pending delayed messages from expiring, and reports those that a
 * shortage of space deletes nevertheless. Goes by the stored cursors, as a restart would.
 * Thread: retention's. */
#ifndef CROCKET_BROKER_DELAY_HOLD_H
#define CROCKET_BROKER_DELAY_HOLD_H

#include "broker/delay/cursors.h"
#include "store/retention/retention.h"

struct delay_hold {
    struct store *store;
    const struct delay_cursors *cursors;
};

/* `hold` must outlive retention. */
struct retention_holder delay_hold_holder(struct delay_hold *hold);

#endif
