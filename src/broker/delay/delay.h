/* delay.h: delivers the messages of the schedule topic as they fall due, each level in the order of
 * its queue. Runs on a thread of its own, which sleeps until the next is due or one arrives.
 * Thread: the one that made the loops, unless a function says otherwise. */
#ifndef CROCKET_BROKER_DELAY_DELAY_H
#define CROCKET_BROKER_DELAY_DELAY_H

#include "broker/relay/relay.h"

struct broker_config;
struct delay;
struct delay_cursors;
struct expiry;

struct delay *delay_create(const struct broker_config *config, const struct relay_needs *needs,
                           struct expiry *expiry);
/* After the import and before any send. Goes on from the stored cursors. */
void delay_start(struct delay *delay);
/* Afterwards the stored cursors cover all that was delivered. It can be started again. */
void delay_stop(struct delay *delay);
void delay_free(struct delay *delay); /* After expiry_stop. Takes NULL too. */

/* Any thread. For the store observer's `progress`. */
void delay_progress(struct delay *delay);

struct delay_cursors *delay_cursors(struct delay *delay);

#endif
