/* broker.h: the wiring: creates the store, the loops and the features, and ends them in order.
 * Thread: the main one. */
#ifndef CROCKET_BROKER_BROKER_H
#define CROCKET_BROKER_BROKER_H

#include "common/base/daemon.h"

extern const struct daemon broker_daemon;

#endif
