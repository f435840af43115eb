/* slave_wait.h: what a SYNC_MASTER's sends wait for once they are readable: enough slaves that hold
 * them. A send waits only while enough are connected and in sync. */
#ifndef CROCKET_BROKER_SEND_SLAVE_WAIT_H
#define CROCKET_BROKER_SEND_SLAVE_WAIT_H

#include "broker/commit_wait.h"
#include "broker/send/send.h"

/* NULL if sends wait for no slave. Besides the usual failures, a waiter may be given
 * RESULT_SLAVE_NOT_AVAILABLE. Borrows `needs`, and becomes the observer of its replicas. */
struct commit_wait *slave_wait_create(struct loops *loops, struct send_needs *needs);

#endif
