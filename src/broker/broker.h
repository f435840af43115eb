/* broker.h: the wiring: creates the store, the loops and the features, and ends them in order.
 * Thread: the main one. */
#ifndef CROCKET_BROKER_BROKER_H
#define CROCKET_BROKER_BROKER_H

#include "common/base/daemon.h"

struct broker_config;

extern const struct daemon broker_daemon;

/* A start and a clean stop, with no port opened and no NameServer told. See hand_back.h. */
int broker_start_and_stop(const struct broker_config *config, crk_error *err);

#endif
